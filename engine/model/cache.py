"""The keys and values of the tokens read so far."""

import torch
from torch import Tensor

from engine.model.config import Config


class Cache:
    def __init__(self, config: Config, rows: int, like: Tensor) -> None:
        shape = rows, config.heads, config.context, config.head_width
        self._keys = [like.new_empty(shape) for _ in range(config.layers)]
        self._values = [like.new_empty(shape) for _ in range(config.layers)]
        self.length = 0

    def extend(self, layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Store a layer's new entries and return all of them. The model then advances `length`."""
        count = keys.shape[2]
        self._keys[layer].narrow(2, self.length, count).copy_(keys)
        self._values[layer].narrow(2, self.length, count).copy_(values)
        end = self.length + count
        return self._keys[layer].narrow(2, 0, end), self._values[layer].narrow(2, 0, end)

    def keep_rows(self, rows: list[int]) -> None:
        index = torch.tensor(rows, device=self._keys[0].device)
        for stores in self._keys, self._values:
            for layer, store in enumerate(stores):
                store[: len(rows), :, : self.length] = store[index, :, : self.length]
                stores[layer] = store[: len(rows)]
