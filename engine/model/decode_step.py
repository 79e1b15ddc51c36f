"""One step of decoding. On a GPU its shapes stay fixed, so that it can be replayed as a graph."""

from functools import partial

import torch
from torch import Tensor

from engine.cuda_graph import GraphRunner
from engine.model.compiled import AnyGPT
from engine.model.gpt import GPT
from engine.model.kv_cache import KVCache, PaddedKVCache, StaticKVCache


class DecodeStep:
    """Appends ids (B, 1) to a KV cache, and returns the next token's logits (B, V)."""

    def __init__(self, gpt: AnyGPT, cache: KVCache) -> None:
        self._gpt = gpt
        self._cache = cache
        self._device = gpt.device
        self._runner = GraphRunner(gpt.device)

    def __call__(self, ids: Tensor) -> Tensor:
        if self._device.type != "cpu" and isinstance(self._cache, StaticKVCache):
            return self._padded(ids)
        with torch.inference_mode():
            return self._gpt.next_logits(ids.to(self._device), self._cache)

    def _padded(self, ids: Tensor) -> Tensor:
        assert isinstance(self._gpt, GPT) and isinstance(self._cache, StaticKVCache)
        position = torch.tensor([self._cache.length])
        cells = self._cache.extend_padded()
        step = partial(_padded_step, self._gpt, cells)
        return self._runner.run(step, ids, position, key=cells.shape)


@torch.inference_mode()
def _padded_step(gpt: GPT, cells: Tensor, ids: Tensor, position: Tensor) -> Tensor:
    cache = PaddedKVCache(cells, position)
    logits = gpt.next_logits(ids, cache)
    cache.commit()
    return logits.float()
