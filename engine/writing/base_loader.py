"""Loads a base for writing on the CPU. It is quantised once, and then loaded as it was stored."""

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
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.model.quantisation import Kernel, load_quantised, quantise_weights
from engine.model.weights import untied_head
from engine.steps import map_steps
from engine.storage.header import DamagedFileError, reading
from engine.storage.tensor_file import TensorFileWriter, stream_tensors
from engine.text.pretrained_tokenizer import PretrainedTokenizer
from engine.writing.precision import (
    LARGE_PARAMETERS,
    calibration_tokens,
    choose_kernel,
    quantise_if_faster,
)

# Roughly how far a base's first use has come at the end of each stage. Quantising is the rest.
_STORED = 0.2
_VERIFIED = 0.25
_LARGE_CONTEXT = 768  # Each token of the 1.7B's takes 0.4 MB, in the prompt cache and in its fork.


@dataclass(frozen=True)
class LoadedBase:
    model: GPT  # With a head of its own.
    tokenizer: PretrainedTokenizer


# Writers share a base for as long as any of them holds it.
_in_memory: WeakValueDictionary[Path, LoadedBase] = WeakValueDictionary()


def bases_in_memory() -> list[LoadedBase]:
    return list(_in_memory.values())


def load_base(base: BaseRef, config: GPTConfig | None) -> Generator[Loading, None, LoadedBase]:
    """Load a stored base, or one that is embedded in a model's file and has this `config`."""
    if base.embedded and config:
        model, tokenizer = build_base(replace(config, item_end_id=None), base.embedded)
        return _with_own_head(quantise_if_faster(model, tokenizer), tokenizer)
    path = quantised_path(base.identity)
    loaded = _in_memory.get(path) or (yield from _load_stored(base))
    _in_memory[path] = loaded
    return loaded


def convert_base(name: str) -> Generator[Loading, None, BaseRef]:
    """Store a download or a folder as a base, unless that has been done."""
    steps = store_base(name)
    return map_steps(steps, lambda each: Loading("converting", _STORED * each.done / each.total))


def _load_stored(base: BaseRef) -> Generator[Loading, None, LoadedBase]:
    if known := unconverted_download(base.identity):
        yield from convert_base(known.repository)
    with open_base(base.identity, base.title) as stored:
        config = stored.config
        tokenizer = stored.tokenizer
    if config.num_parameters > LARGE_PARAMETERS and config.position_type == "rope":
        config = replace(config, context_length=min(config.context_length, _LARGE_CONTEXT))
    yield Loading("loading", 0)
    kernel = choose_kernel(config)
    if kernel is None:
        require_memory(6 * config.num_parameters, CPU, base.title)
        return _with_own_head(*build_base(*ensure_base(base)))
    require_memory(2 * config.num_parameters, CPU, base.title)
    path = quantised_path(base.identity)
    if path.exists():
        with suppress(DamagedFileError):  # Then it is made again.
            return LoadedBase((yield from _read_quantised(path, config, kernel)), tokenizer)
    yield from map_steps(_write_quantised(base, path), partial(Loading, "converting"))
    return LoadedBase((yield from _read_quantised(path, config, kernel)), tokenizer)


def _with_own_head(model: GPT, tokenizer: PretrainedTokenizer) -> LoadedBase:
    model.head = untied_head(model.float())
    return LoadedBase(model, tokenizer)


def _write_quantised(base: BaseRef, path: Path) -> Generator[float, None, None]:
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
