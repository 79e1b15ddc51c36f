"""Tensors and a little text in one safetensors file, with a format version and a checksum."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from engine.device import CPU, require_memory
from engine.files import atomic_write
from engine.storage.header import FORMAT_KEY, FORMAT_VERSION, ID_KEY, Metadata, read_metadata

_DATA_START = 1 << 18  # Leaves room for the header of about 2,500 tensors.
_DTYPE_NAMES = {
    torch.float64: "F64",
    torch.float32: "F32",
    torch.float16: "F16",
    torch.bfloat16: "BF16",
    torch.int8: "I8",
    torch.uint8: "U8",
    torch.int32: "I32",
    torch.int64: "I64",
    torch.bool: "BOOL",
}
_DTYPES = {name: dtype for dtype, name in _DTYPE_NAMES.items()}


def tensor_bytes(tensor: Tensor) -> memoryview:
    return tensor.reshape(-1).view(torch.uint8).numpy().data


def json_to_tensor(value: object) -> Tensor:
    """Encode large JSON as a tensor, so that the header stays quick to read."""
    return torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)


def tensor_to_json[T](tensor: Tensor, kind: type[T]) -> T:
    return msgspec.json.decode(tensor_bytes(tensor), type=kind)


def write_tensors(path: Path, tensors: dict[str, Tensor], metadata: Metadata) -> None:
    """Replace `path` atomically."""
    with atomic_write(path) as temporary:
        dump_tensors(temporary, tensors, metadata)


def dump_tensors(path: Path, tensors: dict[str, Tensor], metadata: Metadata) -> None:
    """Write straight to `path`. The caller makes that atomic."""
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {FORMAT_KEY: str(FORMAT_VERSION), **metadata}
    checksum = _Checksum(metadata)
    for name in sorted(tensors):
        checksum.add(tensor_bytes(tensors[name]))
    save_safetensors(path, tensors, {**metadata, "checksum": str(checksum)})


def save_safetensors(path: Path, tensors: dict[str, Tensor], metadata: Metadata) -> None:
    """Write a plain safetensors file, and raise OSError for a fault such as a full disk."""
    try:
        safetensors.torch.save_file(tensors, path, metadata)
    except SafetensorError as error:
        raise OSError(str(error).rpartition(": ")[2].partition(" (os error")[0]) from error


class TensorFileWriter:
    """Writes what `dump_tensors` would, a tensor at a time, so that they need not all be in memory.

    safetensors cannot do that. Its header comes first, so room is left for it until `finish`.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._entries: dict[str, dict[str, Any]] = {}
        file.seek(_DATA_START)

    def add(self, name: str, tensor: Tensor) -> None:
        start = self._file.tell() - _DATA_START
        size = self._file.write(tensor_bytes(tensor.contiguous()))
        self._entries[name] = {
            "dtype": _DTYPE_NAMES[tensor.dtype],
            "shape": tensor.shape,
            "data_offsets": (start, start + size),
        }

    def flush(self) -> None:
        """Wait for the disk now, so that the wait for a large file does not come all at once."""
        self._file.flush()
        os.fsync(self._file.fileno())

    def finish(self, metadata: Metadata) -> Iterator[None]:
        """Write the header. Its checksum reads the tensors back, with a pause after each."""
        metadata = {FORMAT_KEY: str(FORMAT_VERSION), **metadata}
        checksum = _Checksum(metadata)
        for name in sorted(self._entries):
            start, end = self._entries[name]["data_offsets"]
            self._file.seek(_DATA_START + start)
            checksum.add(self._file.read(end - start))
            yield
        entries = {"__metadata__": {**metadata, "checksum": str(checksum)}, **self._entries}
        room = _DATA_START - 8
        header = json.dumps(entries, separators=(",", ":")).encode().ljust(room)
        if len(header) > room:
            raise OSError("it has too many tensors")
        self._file.seek(0)
        self._file.write(room.to_bytes(8, "little") + header)


class TensorFileReader:
    """Reads copies of a file's tensors, with no check of their values.

    The file is not mapped: that would count as memory in use, and Windows could not replace it.
    safetensors checks the header, but its own reading holds the GIL, and so freezes the window.
    """

    def __init__(self, path: Path) -> None:
        with safe_open(path, "pt", backend="pread") as checked:
            self.names = sorted(checked.keys())
        self._file = path.open("rb")
        size = int.from_bytes(self._file.read(8), "little")
        self._entries = json.loads(self._file.read(size))
        self._data_start = 8 + size

    def read(self, name: str) -> Tensor:
        entry = self._entries[name]
        tensor = torch.empty(entry["shape"], dtype=_DTYPES[entry["dtype"]])
        self._file.seek(self._data_start + entry["data_offsets"][0])
        if self._file.readinto(tensor_bytes(tensor)) != tensor.nbytes:
            raise ValueError("the file is cut short")
        return tensor

    def close(self) -> None:
        self._file.close()


def open_tensors(path: Path) -> closing[TensorFileReader]:
    return closing(TensorFileReader(path))


def stream_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    """Read the tensors in order of name. After the last, ValueError means that some are damaged."""
    metadata = read_metadata(path)
    expected = metadata.pop("checksum")
    checksum = _Checksum(metadata)
    with open_tensors(path) as file:
        for name in file.names:
            tensor = file.read(name)
            checksum.add(tensor_bytes(tensor))
            yield name, tensor
    if str(checksum) != expected:
        raise ValueError("the checksum is wrong")


def read_tensors(path: Path) -> tuple[dict[str, Tensor], Metadata]:
    metadata = read_metadata(path)  # A later format is refused before it can be called damaged.
    require_memory(path.stat().st_size, CPU, f"“{path}”")
    del metadata["checksum"]
    return dict(stream_tensors(path)), metadata


class _Checksum:
    """A CRC-32. Any bytes make valid weights, so damage would otherwise go unnoticed."""

    def __init__(self, metadata: Metadata) -> None:
        text = "".join(metadata[name] for name in sorted(metadata) if name != ID_KEY)
        self._total = zlib.crc32(text.encode())

    def add(self, data: bytes | memoryview) -> None:
        """Take the next tensor, in order of name."""
        self._total = zlib.crc32(data, self._total)

    def __str__(self) -> str:
        return f"{self._total:08x}"
