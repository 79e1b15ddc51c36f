"""A model as one safetensors file. docs/architecture.md gives the format."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
import torch
from torch import Tensor

from engine.bases.catalogue import is_identity
from engine.bases.store import TOKENIZER_KEY, BaseRef, build_base, ensure_base
from engine.device import CPU, require_memory
from engine.files import atomic_write
from engine.library.record import Record, read_record
from engine.library.vocabulary import decode_tokenizer
from engine.model.architectures import StateDict
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.model.lora import load_lora, merge_lora
from engine.model.weights import from_state_dict
from engine.storage import format_1
from engine.storage.header import reading
from engine.storage.tensor_file import dump_tensors, json_to_tensor, read_tensors, tensor_bytes
from engine.text.corpus import EOS
from engine.text.tokenizer import Tokenizer

_EMBEDDED = "base."


@dataclass(frozen=True)
class ModelFile:
    config: GPTConfig
    tensors: dict[str, Tensor]  # The weights and the tokenizer or, with a base, only the adapters.
    record: Record
    base: BaseRef | None = None

    def write(self, path: Path) -> None:
        """Replace `path` atomically."""
        with atomic_write(path) as temporary:
            self.dump(temporary)

    def dump(self, path: Path) -> None:
        """Write straight to `path`. The caller makes that atomic."""
        metadata = {**self.record.metadata(), "config": json.dumps(asdict(self.config))}
        tensors = dict(self.tensors)
        if self.base:
            metadata["base"] = self.base.identity
            embedded = self.base.embedded or {}
            tensors |= {_EMBEDDED + name: tensor for name, tensor in embedded.items()}
        dump_tensors(path, tensors, metadata)

    @classmethod
    def read(cls, path: Path) -> ModelFile:
        record = read_record(path)
        with reading(path):
            tensors, metadata = format_1.migrate_weights(*read_tensors(path))
            config = msgspec.json.decode(metadata["config"], type=GPTConfig)
            if "base" not in metadata:
                return cls(config, tensors, record)
            if not is_identity(metadata["base"]):  # It becomes a file's name.
                raise ValueError("the base has no proper name")
        names = [name for name in tensors if name.startswith(_EMBEDDED)]
        embedded = {name.removeprefix(_EMBEDDED): tensors.pop(name) for name in names}
        base = BaseRef(metadata["base"], record.base, embedded or None)
        return cls(config, tensors, record, base)


@dataclass(frozen=True)
class LoadedModel:
    model: GPT
    tokenizer: Tokenizer
    record: Record
    base: BaseRef | None


def save_model(
    path: Path,
    config: GPTConfig,
    weights: StateDict,
    tokenizer: Tokenizer,
    record: Record,
    base: BaseRef | None = None,
) -> None:
    own_tokenizer = {} if base else {TOKENIZER_KEY: json_to_tensor(tokenizer.state())}
    ModelFile(config, weights | own_tokenizer, record, base).write(path)


def load_model(path: Path, *, to_train: bool = False) -> LoadedModel:
    """Load a model in float32. Adapters are merged into their base, unless it is `to_train`."""
    file = ModelFile.read(path)
    config = file.config
    with reading(path):
        kv_cache_bytes = 4 * config.context_length * config.num_layers * config.qkv_size
        require_memory(6 * config.num_parameters + kv_cache_bytes, CPU, f"“{path}”")
        if file.base:
            model, tokenizer = _load_tuned(file, file.base, to_train=to_train)
        else:
            tokenizer = decode_tokenizer(tensor_bytes(file.tensors.pop(TOKENIZER_KEY)))
            model = from_state_dict(config, file.tensors).float()
        if len(tokenizer) > config.vocab_size or not any(tokenizer.allowed_tokens()):
            raise ValueError("the tokenizer is not this model's")
    return LoadedModel(model.requires_grad_(False), tokenizer, file.record, file.base)


def _load_tuned(file: ModelFile, base: BaseRef, *, to_train: bool) -> tuple[GPT, Tokenizer]:
    if base.embedded:
        # Merging works in place, on a copy unless the weights are float32 already.
        tensors = {
            name: each.clone() if each.dtype == torch.float32 else each
            for name, each in base.embedded.items()
        }
    else:
        _, tensors = ensure_base(base)
    model, tokenizer = build_base(file.config, tensors)
    del tensors  # So that each weight is freed as it is converted.
    if to_train:
        load_lora(model, file.tensors)
    else:
        merge_lora(model.float(), file.tensors)
    if file.config.item_end_id is not None:
        tokenizer = tokenizer.with_alphabet(EOS.encode())
    return model, tokenizer
