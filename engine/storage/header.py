"""A stored file's metadata and format version. Reading them needs no torch."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec
from safetensors import SafetensorError, safe_open

from engine.errors import UnderstudyError

FORMAT_VERSION = 2
FORMAT_KEY = "understudy_format"
ID_KEY = "id"  # The checksum leaves it out, so that a copy can get another without being read.

Metadata = dict[str, str]

_LONGEST_HEADER = 100_000_000  # safetensors' own limit.


class DamagedFileError(UnderstudyError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"“{path}” is damaged, or is not an Understudy model.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read or parse a stored file into a message that names it."""
    try:
        path.open("rb").close()  # safetensors reports every failure to open as a missing file.
        yield
    except OSError as error:
        raise UnderstudyError(f"Could not read “{path}”: {error.strerror or error}.") from error
    except (SafetensorError, LookupError, ValueError) as error:
        raise DamagedFileError(path) from error


def read_metadata(path: Path) -> Metadata:
    with safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
    if format_version(metadata) > FORMAT_VERSION:
        raise UnderstudyError(f"“{path}” needs a newer version of Understudy.")
    return metadata


def format_version(metadata: Metadata) -> int:
    return int(metadata.get(FORMAT_KEY, 1))  # In format 1, only a model says so.


def new_model_id() -> str:
    return secrets.token_hex(16)


def header_with_new_id(file: BinaryIO) -> bytes:
    """Read a model's header, and return it with another id. A damaged one is returned as it is."""
    prefix = file.read(8)
    header = file.read(min(int.from_bytes(prefix, "little"), _LONGEST_HEADER))
    try:
        entries = msgspec.json.decode(header, type=dict[str, dict[str, object]])
        entries["__metadata__"][ID_KEY] = new_model_id()
    except KeyError, ValueError:
        return prefix + header
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)  # The tensors after it must stay aligned.
    return len(header).to_bytes(8, "little") + header
