"""A model as one self-contained safetensors file. docs/architecture.md gives the format."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from safetensors import safe_open
from torch import Tensor

from engine.device import CPU, require_memory
from engine.files import write_atomically
from engine.library.record import Record, read_record, reading
from engine.model.config import Config
from engine.model.gpt import GPT
from engine.text.tokenizer import Tokenizer, restore_tokenizer

_TOKENIZER = "tokenizer"  # A tensor of JSON bytes, so that the header stays quick to list.


@dataclass(frozen=True)
class LoadedModel:
    model: GPT
    tokenizer: Tokenizer
    record: Record


def _checksum(tensors: dict[str, Tensor], metadata: dict[str, str]) -> str:
    """Any bytes make valid weights, so damage to them would otherwise go unnoticed."""
    total = zlib.crc32("".join(metadata[name] for name in sorted(metadata)).encode())
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].numpy().data, total)
    return f"{total:08x}"


def write_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {**metadata, "checksum": _checksum(tensors, metadata)}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Copies, so that nothing keeps the file mapped and it can be replaced on Windows."""
    require_memory(2 * path.stat().st_size, CPU, f"“{path}”")
    with safe_open(path, "pt") as file:
        names, metadata = file.keys(), file.metadata()
        tensors = {name: file.get_tensor(name).clone() for name in names}
    if metadata.pop("checksum") != _checksum(tensors, metadata):
        raise ValueError("the checksum is wrong")
    return tensors, metadata


def save_model(
    path: Path, config: Config, weights: dict[str, Tensor], tokenizer: Tokenizer, record: Record
) -> None:
    state = torch.frombuffer(bytearray(json.dumps(tokenizer.state()).encode()), dtype=torch.uint8)
    metadata = {**record.metadata(), "config": json.dumps(asdict(config))}
    write_tensors(path, {**weights, _TOKENIZER: state}, metadata)


def load_model(path: Path, device: torch.device = CPU) -> LoadedModel:
    record = read_record(path)
    with reading(path):
        weights, metadata = read_tensors(path)
        tokenizer = restore_tokenizer(json.loads(weights.pop(_TOKENIZER).numpy().tobytes()))
        config = msgspec.json.decode(metadata["config"], type=Config)
        stored = sum(tensor.numel() for tensor in weights.values())
        if config.parameters != stored or len(tokenizer) > config.vocabulary:
            raise ValueError("the sizes do not match the weights")
        require_memory(
            4 * (stored + config.context * config.layers * config.width), device, f"“{path}”"
        )
        model = GPT(config)
        if _shapes(weights) != _shapes(model.state_dict()):
            raise ValueError("the weights are not this model's")
    model.load_state_dict(weights)
    return LoadedModel(model.to(device).requires_grad_(False), tokenizer, record)


def _shapes(weights: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in weights.items()}
