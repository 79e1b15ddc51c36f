"""Loads a base for writing. For the CPU it is quantised once, and then loaded as it was stored."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from engine.bases.catalogue import quantised_path, stored_path
from engine.bases.locks import hold_base
from engine.bases.store import (
    TOKENIZER_KEY,
    BaseRef,
    build_base,
    open_base,
    store_base,
    unconverted_download,
)
from engine.device import CPU, release_free_memory, require_memory
from engine.errors import UnderstudyError
from engine.events import Loading
from engine.files import atomic_write
from engine.model.architectures import StateDict
from engine.model.compiled import AnyGPT, CompiledGPT, compile_gpt
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.model.multi_lora import with_adapters
from engine.model.quantisation import NamedTensor, quantise_weights
from engine.model.weights import from_state_dict, untied_head
from engine.steps import map_steps
from engine.storage.header import DamagedFileError, reading
from engine.storage.tensor_file import TensorFileWriter, stream_tensors
from engine.text.pretrained_tokenizer import PretrainedTokenizer
from engine.writing.precision import (
    LARGE_PARAMETERS,
    calibration_tokens,
    gpu_precision,
    prefers_int8,
    to_gpu,
)

# Roughly how far a base's first use has come at the end of each stage. Quantising is the rest.
_STORED = 0.2
_VERIFIED = 0.25
_LARGE_CONTEXT = 768  # Each token of the 1.7B's takes 0.4 MB, in the prompt cache and in its fork.


# Writers share an untouched base for as long as any of them holds it.
_in_memory: WeakValueDictionary[tuple[Path, torch.device], AnyGPT] = WeakValueDictionary()


def bases_in_memory() -> list[AnyGPT]:
    return list(_in_memory.values())


@dataclass
class Base:
    """A base that is ready to be loaded."""

    ref: BaseRef
    config: GPTConfig
    tokenizer: PretrainedTokenizer
    _untouched: AnyGPT | None = None  # Held, so that other writers can share it.

    def load(
        self, device: torch.device, adapters: list[StateDict]
    ) -> Generator[Loading, None, AnyGPT]:
        """Return the model with these sets of adapters. An empty set is the base itself."""
        if device == CPU and any(adapters) and prefers_int8(self.config):
            return (yield from self._compile(adapters))
        key = quantised_path(self.ref.identity), device
        if self.ref.embedded:  # It may not be what it claims to be.
            model = yield from self._load_untouched(device)
        else:
            model = _in_memory.get(key) or (yield from self._load_untouched(device))
            self._untouched = _in_memory[key] = model
        return with_adapters(model, adapters) if isinstance(model, GPT) else model

    def _load_untouched(self, device: torch.device) -> Generator[Loading, None, AnyGPT]:
        yield Loading("loading", 0)
        if device == CPU and prefers_int8(self.config):
            return (yield from self._compile([{}]))
        dtype = torch.float32 if device == CPU else gpu_precision(device).dtype
        require_memory(dtype.itemsize * self.config.num_parameters, device, self.ref.title)
        weights: StateDict = {}
        size = 0
        for name, tensor in self._tensors():  # One at a time, as they may not all fit twice.
            if name != TOKENIZER_KEY:
                weights[name] = tensor.to(device, dtype)
                size += tensor.numel()
                yield Loading("loading", size / self.config.num_parameters)
        model = from_state_dict(self.config, weights)
        model.head = untied_head(model)
        return model if device == CPU else to_gpu(model, device)

    def _tensors(self) -> Iterator[NamedTensor]:
        if self.ref.embedded:
            yield from self.ref.embedded.items()
            return
        with open_base(self.ref.identity, self.ref.title) as stored:
            yield from stored.stream()

    def _compile(self, adapters: list[StateDict]) -> Generator[Loading, None, CompiledGPT]:
        config = self.config
        require_memory(2 * config.num_parameters, CPU, self.ref.title)
        path = quantised_path(self.ref.identity)
        if not self.ref.embedded and path.exists():
            with suppress(DamagedFileError):  # Then it is made again.
                return (yield from _read_quantised(path, config, adapters))
        if not self.ref.embedded and (yield from self._try_to_store(path)):
            return (yield from _read_quantised(path, config, adapters))
        tensors = _quantised(config, dict(self._tensors()).__getitem__, self.tokenizer)
        return (yield from _compiled(config, tensors, adapters))

    def _try_to_store(self, path: Path) -> Generator[Loading, None, bool]:
        """Store the int8 form. A small base can do without, as when the disk is full."""
        try:
            yield from map_steps(_write_quantised(self.ref, path), partial(Loading, "converting"))
        except UnderstudyError:
            is_damaged = not stored_path(self.ref.identity).exists()
            if is_damaged or self.config.num_parameters > LARGE_PARAMETERS:
                raise
            return False
        return True


def find_base(ref: BaseRef, config: GPTConfig | None) -> Generator[Loading, None, Base]:
    """Find a stored base, or one that is embedded in a model's file and has this `config`."""
    if ref.embedded and config:
        model, tokenizer = build_base(replace(config, item_end_id=None), ref.embedded)
        return Base(ref, model.config, tokenizer)
    if known := unconverted_download(ref.identity):
        yield from convert_base(known.repository)
    with open_base(ref.identity, ref.title) as stored:
        config = stored.config
        tokenizer = stored.tokenizer
    if config.num_parameters > LARGE_PARAMETERS and config.position_type == "rope":
        config = replace(config, context_length=min(config.context_length, _LARGE_CONTEXT))
    return Base(ref, config, tokenizer)


def convert_base(name: str) -> Generator[Loading, None, BaseRef]:
    """Store a download or a folder as a base, unless that has been done."""
    steps = store_base(name)
    return map_steps(steps, lambda each: Loading("converting", _STORED * each.done / each.total))


def _quantised(
    config: GPTConfig, read: Callable[[str], Tensor], tokenizer: PretrainedTokenizer
) -> Iterator[NamedTensor]:
    return quantise_weights(config, read, calibration_tokens(tokenizer)[: config.context_length])


def _write_quantised(base: BaseRef, path: Path) -> Generator[float]:
    """Store a base's int8 form, and yield the share that is done."""
    with hold_base(base.identity, base.title), open_base(base.identity, base.title) as stored:
        for share in stored.verify():
            yield _STORED + (_VERIFIED - _STORED) * share
        config = stored.config
        with atomic_write(path) as temporary, temporary.open("r+b") as file:
            writer = TensorFileWriter(file)
            done = 0
            for name, tensor in _quantised(config, stored.tensor, stored.tokenizer):
                writer.add(name, tensor)
                if tensor.dtype == torch.int8:
                    writer.flush()
                    done += tensor.numel()
                    yield _VERIFIED + (1 - _VERIFIED) * done / config.active_weights
            for _ in writer.finish({}):
                yield 1


def _read_quantised(
    path: Path, config: GPTConfig, adapters: list[StateDict]
) -> Generator[Loading, None, CompiledGPT]:
    with reading(path):
        return (yield from _compiled(config, stream_tensors(path), adapters))


def _compiled(
    config: GPTConfig, tensors: Iterator[NamedTensor], adapters: list[StateDict]
) -> Generator[Loading, None, CompiledGPT]:
    release_free_memory()
    model = yield from map_steps(
        compile_gpt(config, tensors, adapters), partial(Loading, "loading")
    )
    release_free_memory()
    return model
