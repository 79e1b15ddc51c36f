"""Which files of a folder make a base, and the identity that they give it. It needs no torch."""

import hashlib
import json
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from engine.bases.catalogue import (
    CONFIG_FILE,
    INDEX_FILE,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
    fingerprint,
    is_identity,
)
from engine.errors import UnderstudyError
from engine.files import atomic_write_bytes, data_directory

_HASH_CHUNK = 1 << 24


class _Index(msgspec.Struct):
    weight_map: dict[str, str]


@dataclass(frozen=True)
class KnownFolder:
    identity: str
    title: str


def shard_names(index: bytes) -> list[str]:
    """List the files that an index names. ValueError means that it is not a proper one."""
    names = sorted(set(msgspec.json.decode(index, type=_Index).weight_map.values()))
    if not names or not all(re.fullmatch(r"[\w .+-]+\.safetensors", name) for name in names):
        raise ValueError("a shard is not a file beside the index")
    return names


def model_files(folder: Path) -> list[Path]:
    """List the config, the tokenizer, and then the weights."""
    shards = [WEIGHTS_FILE]
    if (folder / INDEX_FILE).is_file() and not (folder / WEIGHTS_FILE).exists():
        try:
            with _reading(folder / INDEX_FILE):
                shards = shard_names((folder / INDEX_FILE).read_bytes())
        except ValueError as error:
            message = f"“{folder}” cannot be a base, because its {INDEX_FILE} is damaged."
            raise UnderstudyError(message) from error
    files = [folder / name for name in (CONFIG_FILE, TOKENIZER_FILE, *shards)]
    for path in files:
        if not path.is_file():
            raise UnderstudyError(f"“{folder}” cannot be a base, because it has no {path.name}.")
    return files


def hash_file(path: Path, digest: hashlib._Hash) -> Iterator[int]:
    """Add a file to a digest, and yield how many bytes have been read."""
    with path.open("rb") as file:
        while chunk := file.read(_HASH_CHUNK):
            digest.update(chunk)
            yield file.tell()


def remembered_identity(folder: Path) -> str | None:
    """Return the identity of a folder that has not changed since it was hashed."""
    known = _read_memo(_memo_path(folder))
    return known.identity if known else None


def hash_folder(folder: Path) -> Generator[float, None, str]:
    """Return a folder's identity, and remember it. It yields the share that is done."""
    memo = _memo_path(folder)  # Before hashing, so that a change meanwhile outdates it.
    sizes = {path: path.stat().st_size for path in model_files(folder)}
    hashes = []
    done = 0
    for path, size in sizes.items():
        digest = hashlib.sha256()
        with _reading(path):
            for read in hash_file(path, digest):
                yield (done + read) / sum(sizes.values())
        hashes.append(digest.hexdigest())
        done += size
    known = KnownFolder(fingerprint(hashes), folder.resolve().name)
    with suppress(UnderstudyError):  # It only saves time.
        atomic_write_bytes(memo, json.dumps(asdict(known)).encode())
    return known.identity


def known_folders() -> list[KnownFolder]:
    return [known for path in sorted(_memos().glob("*.json")) if (known := _read_memo(path))]


def _memos() -> Path:
    return data_directory() / "base-folders"


def _memo_path(folder: Path) -> Path:
    """Name a memo by the state of the files. ctime shows a change that kept the mtime."""
    versions = []
    for path in model_files(folder):
        with _reading(path):
            status = path.stat()
        version = str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns
        versions.append(ascii(version))
    return _memos() / f"{fingerprint(versions)}.json"


def _read_memo(path: Path) -> KnownFolder | None:
    try:
        known = KnownFolder(**json.loads(path.read_bytes()))
        return known if is_identity(known.identity) else None
    except OSError, TypeError, ValueError:
        return None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnderstudyError(f"Could not read “{path}”: {error.strerror or error}.") from error
