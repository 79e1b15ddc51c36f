"""A quantised GPT, compiled for ONNX Runtime. It decodes on the CPU, with no Python between layers.

It is built in stages of a few layers each, as their tensors arrive. So loading can report its
progress, use every core, and never hold much of a model twice.
"""

import math
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import batched
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from engine.device import CPU
from engine.model.architectures import StateDict
from engine.model.config import GPTConfig
from engine.model.gpt import GPT, rope_angles
from engine.model.kv_cache import KVCache, UnifiedKVCache
from engine.model.onnx_graph import Tracer, sets_in_layer
from engine.model.quantisation import NamedTensor, quantise_weights, quantised_names, skeleton
from engine.model.weights import load_weights
from engine.onnx_runtime import Binding, Session
from engine.steps import run_to_end

_STAGE_WEIGHTS = 70_000_000
_MAX_PACKING_THREADS = 4
_NO_ADAPTERS: Sequence[StateDict] = ({},)


def can_compile(config: GPTConfig) -> bool:
    sizes = config.hidden_size, config.attention_size, config.intermediate_size
    return config.head_dim % 8 == 0 and all(size % 2 == 0 for size in sizes)


class CompiledGPT:
    """Decodes as a GPT does. It returns the logits of B rows for each set of adapters in turn."""

    device = CPU
    batch_copies = 1

    def __init__(
        self, embedding: GPT, stages: dict[range, Session], head: Session, sets: list[int]
    ) -> None:
        self.config = embedding.config
        self._embedding = embedding
        self._angles = rope_angles(self.config).numpy()
        self._stages = stages
        self._head = head
        self._sets = sets  # For each layer.
        self._bindings: WeakKeyDictionary[KVCache, tuple[int, list[Binding]]] = WeakKeyDictionary()

    def new_cache(self) -> UnifiedKVCache:
        heads = [2 * sets * self.config.num_kv_heads for sets in self._sets]
        return UnifiedKVCache.empty(heads, self.config.head_dim)

    def __call__(self, ids: Tensor, cache: KVCache) -> Tensor:
        return self._logits(self._hidden_states(ids, cache)).unflatten(0, (-1, ids.shape[1]))

    def prefill(self, ids: Tensor, cache: KVCache) -> None:
        self._hidden_states(ids, cache)

    def next_logits(self, ids: Tensor, cache: KVCache) -> Tensor:
        seq_len = ids.shape[1]
        return self._logits(self._hidden_states(ids, cache)[seq_len - 1 :: seq_len])

    def _hidden_states(self, ids: Tensor, cache: KVCache) -> np.ndarray:
        """Return (B * T, sets, C)."""
        assert isinstance(cache, UnifiedKVCache)
        positions, mask = cache.reserve(ids.shape[1])
        x = self._embedding.embed_tokens(ids, positions).numpy()[:, None]
        cells = mask.shape[1]
        angles = np.tile(self._angles[positions], (1, len(ids), 1))
        inputs = {
            "last_cell": np.array([cells - 1], np.int32),
            "cells": np.array(cells, np.int32),
            "cos": np.cos(angles),
            "sin": np.sin(angles),
            "mask": mask[None, None],
        }
        for binding in self._bind(cache):
            x = binding.run(inputs | {"x": x})
        return x

    def _logits(self, hidden_states: np.ndarray) -> Tensor:
        logits = self._head.run({"x": hidden_states})
        return torch.from_numpy(logits.swapaxes(0, 1).reshape(-1, logits.shape[2]))

    def _bind(self, cache: UnifiedKVCache) -> list[Binding]:
        """Have attention update the cache in place. Its memory moves only when it grows."""
        capacity, bindings = self._bindings.get(cache, (0, []))
        if capacity != cache.capacity:
            bindings = [
                session.bind(_cache_arrays(cache, layers))
                for layers, session in self._stages.items()
            ]
            self._bindings[cache] = cache.capacity, bindings
        return bindings


type AnyGPT = GPT | CompiledGPT


def _cache_arrays(cache: UnifiedKVCache, layers: range) -> dict[str, np.ndarray]:
    return {
        f"{name}.{layer}": half.numpy()[None]
        for layer in layers
        for name, half in zip(("keys", "values"), cache.layers[layer].chunk(2), strict=True)
    }


def quantise(
    model: GPT, calibration_tokens: Tensor, adapters: Sequence[StateDict] = _NO_ADAPTERS
) -> CompiledGPT:
    """Return an int8 copy of a model."""
    weights = quantise_weights(model.config, model.state_dict().__getitem__, calibration_tokens)
    return run_to_end(compile_gpt(model.config, weights, adapters))


def compile_gpt(
    config: GPTConfig, tensors: Iterable[NamedTensor], adapters: Sequence[StateDict] = _NO_ADAPTERS
) -> Generator[float, None, CompiledGPT]:
    """Build a model from what `quantise_weights` gave, in any order. Yields the share done."""
    model = skeleton(config)
    stage_size = math.ceil(_STAGE_WEIGHTS / config.block_weights)
    groups = batched(range(config.num_layers), stage_size, strict=False)
    stages = [range(group[0], group[-1] + 1) for group in groups]
    waiting: dict[range | None, set[str]] = {None: quantised_names(model, ["final_norm", "head"])}
    for layers in stages:
        waiting[layers] = quantised_names(model, [f"blocks.{layer}" for layer in layers])
    threads = min(torch.get_num_threads(), _MAX_PACKING_THREADS)
    sessions: dict[range | None, Future[Session]] = {}
    packing: deque[Future[Session]] = deque()
    arrived: StateDict = {}
    done = 0
    with ThreadPoolExecutor(threads) as pool:
        for name, tensor in tensors:
            arrived[name] = tensor
            for stage in [each for each, names in waiting.items() if names <= arrived.keys()]:
                own = {name: arrived.pop(name) for name in waiting.pop(stage)}
                sessions[stage] = pool.submit(_build, Tracer(model, own, adapters), own, stage)
                packing.append(sessions[stage])
            if len(packing) > threads:  # Or the matrices would pile up in memory.
                packing.popleft().result()
            if tensor.dtype == torch.int8:
                done += tensor.numel()
                yield done / config.active_weights
    built = {layers: sessions[layers].result() for layers in stages}
    del model.blocks, model.final_norm, model.head
    load_weights(model, arrived)
    sets = [sets_in_layer(layer, adapters) for layer in range(config.num_layers)]
    return CompiledGPT(model, built, sessions[None].result(), sets)


def _build(tracer: Tracer, tensors: StateDict, layers: range | None) -> Session:
    graph = tracer.blocks(layers) if layers else tracer.head()
    session = Session(graph.serialise(), graph.external)
    # The traced modules keep both of these alive.
    graph.external.clear()
    tensors.clear()
    return session
