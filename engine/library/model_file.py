"""A model as one safetensors file. docs/architecture.md gives the format."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
import torch
from torch import Tensor

from engine.bases.store import TOKENIZER, Origin, open_base, read_base
from engine.device import CPU, require_memory
from engine.files import replacing
from engine.library.record import Record, read_record, reading
from engine.library.tensor_file import dump_tensors, from_json, read_tensors, to_json
from engine.model import adapters
from engine.model.config import Config
from engine.model.gpt import GPT, assemble, fill
from engine.text.corpus import END
from engine.text.tokenizer import Tokenizer, restore_tokenizer

_CARRIED = "base."


@dataclass(frozen=True)
class ModelFile:
    config: Config
    tensors: dict[str, Tensor]  # The weights and the tokenizer or, with a base, only what changed.
    record: Record
    base: Origin | None = None

    def write(self, path: Path) -> None:
        with replacing(path) as temporary:
            self.dump(temporary)

    def dump(self, path: Path) -> None:
        """Write straight to `path`. The caller makes that atomic."""
        metadata = {**self.record.metadata(), "config": json.dumps(asdict(self.config))}
        tensors = dict(self.tensors)
        if self.base:
            metadata["base"] = self.base.identity
            tensors |= {_CARRIED + name: each for name, each in (self.base.carried or {}).items()}
        dump_tensors(path, tensors, metadata)

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        record = read_record(path)
        with reading(path):
            tensors, metadata = read_tensors(path)
            config = msgspec.json.decode(metadata["config"], type=Config)
            if "base" not in metadata:
                return cls(config, tensors, record)
            if not re.fullmatch("[0-9a-f]{24}", metadata["base"]):  # It becomes a file's name.
                raise ValueError("the base has no proper name")
        names = [name for name in tensors if name.startswith(_CARRIED)]
        carried = {name.removeprefix(_CARRIED): tensors.pop(name) for name in names}
        return cls(config, tensors, record, Origin(metadata["base"], record.base, carried or None))


@dataclass(frozen=True)
class LoadedModel:
    model: GPT
    tokenizer: Tokenizer
    record: Record
    base: Origin | None


def save_model(
    path: Path,
    config: Config,
    weights: dict[str, Tensor],
    tokenizer: Tokenizer,
    record: Record,
    base: Origin | None = None,
) -> None:
    own = {} if base else {TOKENIZER: from_json(tokenizer.state())}
    ModelFile(config, weights | own, record, base).write(path)


def load_model(path: Path, device: torch.device = CPU, to_train: bool = False) -> LoadedModel:
    """In float32. A tuned model's adapters are merged into its base unless it is `to_train`."""
    file = ModelFile.read(path)
    config = file.config
    with reading(path):
        reach = config.context * config.layers * config.qkv_width
        require_memory(6 * config.parameters + 4 * reach, device, f"“{path}”")
        if file.base:
            model, tokenizer = _tuned(file, file.base, to_train)
        else:
            tokenizer = restore_tokenizer(to_json(file.tensors.pop(TOKENIZER)))
            model = assemble(config, file.tensors).float()
        if len(tokenizer) > config.vocabulary or not any(tokenizer.writable()):
            raise ValueError("the tokenizer is not this model's")
    return LoadedModel(model.to(device).requires_grad_(False), tokenizer, file.record, file.base)


def _tuned(file: ModelFile, base: Origin, to_train: bool) -> tuple[GPT, Tokenizer]:
    if base.carried:
        tensors = {name: tensor.clone() for name, tensor in base.carried.items()}
    else:
        _, tensors = read_base(base)
    model, tokenizer = open_base(file.config, tensors)
    del tensors  # So that each weight is freed as it is converted.
    if to_train:
        adapters.adapt(model, *adapters.adapter_sizes(file.tensors), seed=0)
        fill(model, file.tensors)
    else:
        adapters.merge(model.float(), file.tensors)
    return model, tokenizer if file.config.item_end is None else tokenizer.extended(END.encode())
