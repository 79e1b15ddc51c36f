"""Each base is kept once, in the GPT's own layout, for all the models that were tuned from it."""

import hashlib
import json
import shutil
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path

import msgspec
from torch import Tensor

from engine.bases.catalogue import BaseInfo, damaged_path, download_folder, fingerprint, stored_path
from engine.bases.folder import read_folder
from engine.bases.folder_files import hash_folder, remembered_identity
from engine.bases.locks import hold_base, is_base_held
from engine.bases.names import known_base, resolve
from engine.errors import UnderstudyError
from engine.events import Transfer
from engine.files import atomic_write
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.model.weights import from_state_dict
from engine.steps import map_steps, run_to_end
from engine.storage import format_1
from engine.storage.header import DamagedFileError, Metadata, read_metadata, reading
from engine.storage.tensor_file import (
    TensorFileWriter,
    dump_tensors,
    json_to_tensor,
    open_tensors,
    read_tensors,
    stream_tensors,
    tensor_bytes,
    tensor_to_json,
)
from engine.text.pretrained_tokenizer import PretrainedTokenizer

TOKENIZER_KEY = "tokenizer"

_HOW_TO_RESTORE = "Start training a model from it to get it back."
# Roughly the shares of the time that each stage takes.
_HASHING_SHARE = 0.25
_WRITING_SHARE = 0.8  # Of the conversion. The rest is its checksum.


@dataclass(frozen=True)
class BaseRef:
    """What a tuned model knows of its base."""

    identity: str
    title: str
    embedded: Mapping[str, Tensor] | None = None  # The base itself, in an exported file.


class _StoredTokenizer(msgspec.Struct):
    definition: str
    end: int | None


def store_base(name_or_folder: str) -> Generator[Transfer, None, BaseRef]:
    """Store a downloaded base or a local folder, unless it is stored already."""
    source = resolve(name_or_folder)
    start = 0.0
    if source is None:
        raise UnderstudyError(f"There is no folder or downloaded base called “{name_or_folder}”.")
    if isinstance(source, BaseInfo):
        base = BaseRef(source.identity, source.title)
        folder = source.folder
        if not source.is_downloaded:
            raise UnderstudyError(f"{base.title} has not been downloaded yet.")
    else:
        folder = source
        identity = remembered_identity(folder)
        if identity is None:
            start = _HASHING_SHARE
            identity = yield from map_steps(hash_folder(folder), partial(_progress, 0, start))
        known = known_base(identity)
        base = BaseRef(identity, known.title if known else folder.resolve().name)
    path = stored_path(base.identity)
    while not path.exists() and is_base_held(base.identity):  # Another job is making it.
        time.sleep(0.05)
        yield _progress(start, 1, 0)
    if not path.exists():
        yield from map_steps(_convert(folder, base), partial(_progress, start, 1))
    if folder == download_folder(base.identity):  # A crash may have left it behind.
        shutil.rmtree(folder, ignore_errors=True)
    return base


def _progress(start: float, end: float, share: float) -> Transfer:
    """Report a share of the stage that lies between these shares of the whole."""
    return Transfer(round(1000 * (start + share * (end - start))), 1000)


def _convert(folder: Path, base: BaseRef) -> Generator[float]:
    """Write the stored copy a tensor at a time, and yield the share that is done."""
    with hold_base(base.identity, base.title):
        yield 0
        config, weights, tokenizer = read_folder(folder)
        with atomic_write(stored_path(base.identity)) as temporary, temporary.open("r+b") as file:
            writer = TensorFileWriter(file)
            for number, name in enumerate(weights):
                share = _WRITING_SHARE * number / len(weights)
                yield share
                tensor = weights[name]
                yield share
                writer.add(name, tensor)
                del tensor
                yield share
                writer.flush()
            writer.add(TOKENIZER_KEY, json_to_tensor(tokenizer.state()))
            for number, _ in enumerate(writer.finish(_metadata(config))):
                yield _WRITING_SHARE + (1 - _WRITING_SHARE) * number / (len(weights) + 1)
        shutil.rmtree(download_folder(base.identity), ignore_errors=True)
        with suppress(OSError):
            damaged_path(base.identity).unlink()
    yield 1


def read_config(path: Path) -> GPTConfig:
    """Read the shape of a base or a model, without its weights."""
    with reading(path):
        _, metadata = format_1.migrate_weights({}, read_metadata(path))
        return msgspec.json.decode(metadata["config"], type=GPTConfig)


def _metadata(config: GPTConfig) -> Metadata:
    return {"config": json.dumps(asdict(config))}


def dump_base(path: Path, config: GPTConfig, tensors: Mapping[str, Tensor]) -> None:
    dump_tensors(path, dict(tensors), _metadata(config))


class BaseReader:
    """A stored base, read as it is asked for. One that proves damaged is set aside."""

    def __init__(self, identity: str, title: str) -> None:
        self._identity = identity
        self._title = title
        self._path = stored_path(identity)
        self._open_file = ExitStack()
        if not self._path.exists():
            raise UnderstudyError(f"The base {title} is not on this computer. {_HOW_TO_RESTORE}")
        with self._reading():
            # A base's tensors have the same names in format 1. Only its config differs.
            self.config = read_config(self._path)
            self._file = self._open_file.enter_context(open_tensors(self._path))
        self.names = sorted(set(self._file.names) - {TOKENIZER_KEY})  # Of its weights.

    @cached_property
    def tokenizer(self) -> PretrainedTokenizer:
        with self._reading():
            return _decode_tokenizer(self._file.read(TOKENIZER_KEY))

    def tensor(self, name: str) -> Tensor:
        """Read one weight. Only `verify` tells whether it is damaged."""
        if name not in self.names:
            raise KeyError(name)
        with self._reading():
            return self._file.read(name)

    def verify(self) -> Iterator[float]:
        """Check the whole file, and yield the share that is done after each tensor."""
        for number, _ in enumerate(self.stream()):
            yield number / len(self.names)

    def stream(self) -> Iterator[tuple[str, Tensor]]:
        """Read every tensor in turn, the tokenizer's included. The check comes after the last."""
        with self._reading():
            yield from stream_tensors(self._path)

    def read_all(self) -> dict[str, Tensor]:
        """Read and check every tensor, the tokenizer's included."""
        with self._reading():
            tensors, _ = read_tensors(self._path)
        return tensors

    def close(self) -> None:
        self._open_file.close()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with reading(self._path):
                yield
        except DamagedFileError as error:
            self.close()
            with suppress(OSError):  # Another reader may have moved it, or have it open.
                self._path.replace(damaged_path(self._identity))  # Or it could not be made again.
            message = f"The base {self._title} is damaged. {_HOW_TO_RESTORE}"
            raise UnderstudyError(message) from error


def open_base(identity: str, title: str = "") -> AbstractContextManager[BaseReader]:
    """Open a stored base, in a `with`. `title` names one from a folder in messages."""
    known = known_base(identity)
    return closing(BaseReader(identity, title or (known.title if known else identity)))


def unconverted_download(identity: str) -> BaseInfo | None:
    """Return the base, if it has been downloaded and is yet to be stored."""
    known = known_base(identity)
    return known if known and known.is_downloaded and not stored_path(identity).exists() else None


def ensure_base(base: BaseRef) -> tuple[GPTConfig, dict[str, Tensor]]:
    """Read a base, and mend the store: convert a waiting download, or set a damaged file aside."""
    if known := unconverted_download(base.identity):
        run_to_end(_convert(known.folder, base))
    with open_base(base.identity, base.title) as reader:
        return reader.config, reader.read_all()


def build_base(config: GPTConfig, tensors: Mapping[str, Tensor]) -> tuple[GPT, PretrainedTokenizer]:
    weights = {name: tensor for name, tensor in tensors.items() if name != TOKENIZER_KEY}
    return from_state_dict(config, weights), _decode_tokenizer(tensors[TOKENIZER_KEY])


def _decode_tokenizer(tensor: Tensor) -> PretrainedTokenizer:
    state = tensor_to_json(tensor, _StoredTokenizer)
    return PretrainedTokenizer(state.definition, state.end)


def embedded_identity(base: BaseRef) -> str:
    """Name an embedded base by what it holds, since its own claim may be untrue."""
    identity = _digest((base.embedded or {}).items())
    if stored_path(base.identity).exists():
        with open_base(base.identity, base.title) as stored:
            if _digest(stored.stream()) == identity:
                return base.identity
    return identity


def _digest(tensors: Iterable[tuple[str, Tensor]]) -> str:
    return fingerprint(
        name + hashlib.sha256(tensor_bytes(tensor)).hexdigest() for name, tensor in tensors
    )
