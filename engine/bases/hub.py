"""Describes a model on Hugging Face as a base, without fetching its weights. It needs no torch."""

import hashlib
import io
import json
from collections.abc import Generator

import msgspec

from engine.bases.catalogue import (
    CONFIG_FILE,
    INDEX_FILE,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
    BaseInfo,
    RemoteFile,
)
from engine.bases.folder_files import shard_names
from engine.bases.hf_config import (
    UnsupportedError,
    checking_model,
    from_hf_config,
    read_description,
)
from engine.bases.network import DamagedDownloadError, RefusedError, fetch, file_route
from engine.errors import UnderstudyError

_LARGEST_READ = 100_000_000  # Of a file that is read into memory.


class _Repository(msgspec.Struct):
    id: str
    sha: str
    gated: bool | str = False
    tags: list[str] = []


class _LargeFile(msgspec.Struct):
    oid: str  # Its SHA-256.


class _Entry(msgspec.Struct):
    path: str
    oid: str  # Git's hash.
    size: int = 0
    lfs: _LargeFile | None = None


def look_up(name: str) -> Generator[int, None, BaseInfo]:
    """Describe the newest commit of `owner/name`, or refuse it. It yields while it waits."""
    repository = yield from _read_repository(name)
    route = f"api/models/{repository.id}/tree/{repository.sha}"
    commit = _Commit(repository, (yield from _read_json(route, list[_Entry], name)))
    with checking_model(name):
        config_file = yield from commit.read(CONFIG_FILE)
        from_hf_config(json.loads(config_file))  # Most refusals need nothing more.
        names = [CONFIG_FILE, TOKENIZER_FILE, *(yield from commit.weight_files())]
        config, _ = read_description(config_file, (yield from commit.read(TOKENIZER_FILE)))
        files = []
        for file_name in names:
            files.append((yield from commit.describe(file_name)))
    licences = [tag.partition(":")[2] for tag in repository.tags if tag.startswith("license:")]
    return BaseInfo(
        title=repository.id,
        about="From Hugging Face.",
        licence=", ".join(licences) or "not stated",
        repository=repository.id,
        revision=repository.sha,
        files=tuple(files),
        parameters=config.num_parameters,
    )


class _Commit:
    def __init__(self, repository: _Repository, entries: list[_Entry]) -> None:
        self._repository = repository
        self._entries = {entry.path: entry for entry in entries}
        self._hashes = {entry.path: entry.lfs.oid for entry in entries if entry.lfs}

    def weight_files(self) -> Generator[int, None, list[str]]:
        if WEIGHTS_FILE in self._entries or INDEX_FILE not in self._entries:
            return [WEIGHTS_FILE]
        return [INDEX_FILE, *shard_names((yield from self.read(INDEX_FILE)))]

    def describe(self, name: str) -> Generator[int, None, RemoteFile]:
        if name not in self._hashes:  # The hub lists the SHA-256 of only its large files.
            yield from self.read(name)
        return RemoteFile(name, self._entries[name].size, self._hashes[name])

    def read(self, name: str) -> Generator[int, None, bytes]:
        """Fetch a small file, and verify it."""
        entry = self._entries.get(name)
        if entry is None:
            raise UnsupportedError(f"it has no {name}")
        if entry.size > _LARGEST_READ:
            raise UnsupportedError(f"its {name} is too large")
        title = self._repository.id
        data = yield from _read(file_route(title, self._repository.sha, name), entry.size, title)
        sha256 = hashlib.sha256(data).hexdigest()
        git_hash = hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False)
        if not (sha256 == entry.lfs.oid if entry.lfs else git_hash.hexdigest() == entry.oid):
            raise DamagedDownloadError(title)
        self._hashes[name] = sha256
        return data


def _read_repository(name: str) -> Generator[int, None, _Repository]:
    try:
        repository = yield from _read_json(f"api/models/{name}", _Repository, name)
    except RefusedError as error:
        if error.status not in (401, 403, 404):  # It answers 401 for one that does not exist.
            raise
        raise UnderstudyError(
            f"There is no folder called “{name}”, and Hugging Face gives out no model of that name"
            f" (HTTP {error.status})."
        ) from error
    if repository.gated:
        raise UnderstudyError(
            f"“{name}” is given out only to those who sign in and accept its terms. Download it"
            " from Hugging Face yourself, and name its folder."
        )
    return repository


def _read_json[T](route: str, kind: type[T], title: str) -> Generator[int, None, T]:
    data = yield from _read(route, None, title)
    try:
        return msgspec.json.decode(data, type=kind)
    except ValueError as error:  # A hotel's sign-in page, say.
        raise DamagedDownloadError(title) from error


def _read(route: str, size: int | None, title: str) -> Generator[int, None, bytes]:
    output = io.BytesIO()
    yield from fetch(route, output, size, title)
    return output.getvalue()
