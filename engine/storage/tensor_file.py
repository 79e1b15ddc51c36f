"""Tensors and a little text in one safetensors file, with a format version and a checksum."""

import json
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from engine.device import CPU, require_memory
from engine.files import atomic_write
from engine.storage.header import FORMAT_KEY, FORMAT_VERSION, ID_KEY, Metadata, read_metadata

T = TypeVar("T")


def tensor_bytes(tensor: Tensor) -> memoryview:
    return tensor.reshape(-1).view(torch.uint8).numpy().data


def json_to_tensor(value: object) -> Tensor:
    """Encode large JSON as a tensor, so that the header stays quick to read."""
    return torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)


def tensor_to_json(tensor: Tensor, kind: type[T]) -> T:
    return msgspec.json.decode(tensor_bytes(tensor), type=kind)


def write_tensors(path: Path, tensors: dict[str, Tensor], metadata: Metadata) -> None:
    """Replace `path` atomically."""
    with atomic_write(path) as temporary:
        dump_tensors(temporary, tensors, metadata)


def dump_tensors(path: Path, tensors: dict[str, Tensor], metadata: Metadata) -> None:
    """Write straight to `path`. The caller makes that atomic."""
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {FORMAT_KEY: str(FORMAT_VERSION), **metadata}
    save_safetensors(path, tensors, {**metadata, "checksum": _checksum(tensors, metadata)})


def save_safetensors(path: Path, tensors: dict[str, Tensor], metadata: Metadata) -> None:
    """Write a plain safetensors file, and raise OSError for a fault such as a full disk."""
    try:
        safetensors.torch.save_file(tensors, path, metadata)
    except SafetensorError as error:
        raise OSError(str(error).rpartition(": ")[2].partition(" (os error")[0]) from error


def read_tensors(path: Path) -> tuple[dict[str, Tensor], Metadata]:
    """Read copies, so that nothing keeps the file mapped and Windows can replace it."""
    read_metadata(path)  # A later format is refused before it can be called damaged.
    require_memory(2 * path.stat().st_size, CPU, f"“{path}”")
    with safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
        names = file.keys()
        tensors = {name: file.get_tensor(name).clone() for name in names}
    if metadata.pop("checksum") != _checksum(tensors, metadata):
        raise ValueError("the checksum is wrong")
    return tensors, metadata


def _checksum(tensors: dict[str, Tensor], metadata: Metadata) -> str:
    """Compute a CRC-32. Any bytes make valid weights, so damage would otherwise go unnoticed."""
    text = "".join(metadata[name] for name in sorted(metadata) if name != ID_KEY)
    total = zlib.crc32(text.encode())
    for name in sorted(tensors):
        total = zlib.crc32(tensor_bytes(tensors[name]), total)
    return f"{total:08x}"
