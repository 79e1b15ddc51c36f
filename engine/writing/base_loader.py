"""Loads a base for writing. For the CPU it is quantised once, and then loaded as it was stored."""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

import torch

from engine.bases.catalogue import quantised_path
from engine.bases.locks import hold_base
from engine.bases.store import (
    TOKENIZER_KEY,
    BaseRef,
    build_base,
    ensure_base,
    open_base,
    store_base,
    unconverted_download,
)
from engine.device import CPU, release_free_memory, require_memory
from engine.events import Loading
from engine.files import atomic_write
from engine.model.architectures import StateDict
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.model.quantisation import Kernel, load_quantised, quantise_weights
from engine.model.weights import from_state_dict, untied_head
from engine.steps import map_steps
from engine.storage.header import DamagedFileError, reading
from engine.storage.tensor_file import TensorFileWriter, stream_tensors
from engine.text.pretrained_tokenizer import PretrainedTokenizer
from engine.writing.precision import (
    LARGE_PARAMETERS,
    calibration_tokens,
    choose_kernel,
    for_decoding,
    gpu_precision,
    to_gpu,
)

# Roughly how far a base's first use has come at the end of each stage. Quantising is the rest.
_STORED = 0.2
_VERIFIED = 0.25
_LARGE_CONTEXT = 768  # Each token of the 1.7B's takes 0.4 MB, in the prompt cache and in its fork.


# Writers share a base for as long as any of them holds it.
_in_memory: WeakValueDictionary[tuple[Path, torch.device], GPT] = WeakValueDictionary()


def bases_in_memory() -> list[GPT]:
    return list(_in_memory.values())


@dataclass
class Base:
    """A base that is ready to be loaded."""

    ref: BaseRef
    config: GPTConfig
    tokenizer: PretrainedTokenizer
    _loaded: GPT | None = None  # Held, so that other writers can share it.

    def load(self, device: torch.device) -> Generator[Loading, None, GPT]:
        """Return the model, with a head of its own."""
        if self.ref.embedded:
            model, _ = build_base(self.config, self.ref.embedded)
            return _with_own_head(for_decoding(model.float(), self.tokenizer, device))
        key = quantised_path(self.ref.identity), device
        steps = self._load_on_cpu() if device == CPU else self._load_on_gpu(device)
        self._loaded = _in_memory[key] = _in_memory.get(key) or (yield from steps)
        return self._loaded

    def _load_on_cpu(self) -> Generator[Loading, None, GPT]:
        config = self.config
        yield Loading("loading", 0)
        kernel = choose_kernel(config)
        if kernel is None:
            require_memory(6 * config.num_parameters, CPU, self.ref.title)
            model, _ = build_base(*ensure_base(self.ref))
            return _with_own_head(model.float())
        require_memory(2 * config.num_parameters, CPU, self.ref.title)
        path = quantised_path(self.ref.identity)
        if path.exists():
            with suppress(DamagedFileError):  # Then it is made again.
                return (yield from _read_quantised(path, config, kernel))
        yield from map_steps(_write_quantised(self.ref, path), partial(Loading, "converting"))
        return (yield from _read_quantised(path, config, kernel))

    def _load_on_gpu(self, device: torch.device) -> Generator[Loading, None, GPT]:
        """Send it a tensor at a time, so that the computer's own memory never holds it all."""
        dtype = gpu_precision(device).dtype
        require_memory(dtype.itemsize * self.config.num_parameters, device, self.ref.title)
        weights: StateDict = {}
        with open_base(self.ref.identity, self.ref.title) as stored:
            for name, tensor in stored.stream():
                if name != TOKENIZER_KEY:
                    weights[name] = tensor.to(device, dtype)
                yield Loading("loading", len(weights) / len(stored.names))
        return _with_own_head(to_gpu(from_state_dict(self.config, weights), device))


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


def _with_own_head(model: GPT) -> GPT:
    model.head = untied_head(model)
    return model


def _write_quantised(base: BaseRef, path: Path) -> Generator[float]:
    """Store a base's int8 form, and yield the share that is done."""
    with hold_base(base.identity, base.title), open_base(base.identity, base.title) as stored:
        for share in stored.verify():
            yield _STORED + (_VERIFIED - _STORED) * share
        config = stored.config
        tokens = calibration_tokens(stored.tokenizer)[: config.context_length]
        with atomic_write(path) as temporary, temporary.open("r+b") as file:
            writer = TensorFileWriter(file)
            done = 0
            for name, tensor in quantise_weights(config, stored.tensor, tokens):
                writer.add(name, tensor)
                if tensor.dtype == torch.int8:
                    writer.flush()
                    done += tensor.numel()
                    yield _VERIFIED + (1 - _VERIFIED) * done / config.active_weights
            for _ in writer.finish({}):
                yield 1


def _read_quantised(path: Path, config: GPTConfig, kernel: Kernel) -> Generator[Loading, None, GPT]:
    release_free_memory()
    with reading(path):
        steps = load_quantised(config, stream_tensors(path), kernel)
        model = yield from map_steps(steps, partial(Loading, "loading"))
    release_free_memory()
    return model
