"""Tensors and a little text in one safetensors file, with a checksum."""

import json
import zlib
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from engine.device import CPU, require_memory
from engine.files import replacing


def raw(tensor: Tensor) -> memoryview:
    return tensor.reshape(-1).view(torch.uint8).numpy().data


def from_json(value: Any) -> Tensor:
    """Large JSON goes in a tensor, so that the header stays quick to list."""
    return torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)


def to_json(tensor: Tensor) -> Any:
    return json.loads(bytes(raw(tensor)))


def _checksum(tensors: dict[str, Tensor], metadata: dict[str, str]) -> str:
    """Any bytes make valid weights, so damage to them would otherwise go unnoticed."""
    total = zlib.crc32("".join(metadata[name] for name in sorted(metadata)).encode())
    for name in sorted(tensors):
        total = zlib.crc32(raw(tensors[name]), total)
    return f"{total:08x}"


def save_plainly(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    try:
        safetensors.torch.save_file(tensors, path, metadata)
    except SafetensorError as error:  # Such as a full disk.
        raise OSError(str(error).rpartition(": ")[2].partition(" (os error")[0]) from error


def write_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    with replacing(path) as temporary:
        dump_tensors(temporary, tensors, metadata)


def dump_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    """Write with a checksum, straight to `path`. The caller makes that atomic."""
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    save_plainly(path, tensors, {**metadata, "checksum": _checksum(tensors, metadata)})


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Copies, so that nothing keeps the file mapped and it can be replaced on Windows."""
    require_memory(2 * path.stat().st_size, CPU, f"“{path}”")
    with safe_open(path, "pt") as file:
        names, metadata = file.keys(), file.metadata()
        tensors = {name: file.get_tensor(name).clone() for name in names}
    if metadata.pop("checksum") != _checksum(tensors, metadata):
        raise ValueError("the checksum is wrong")
    return tensors, metadata
