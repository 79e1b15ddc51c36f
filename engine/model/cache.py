"""The keys and values of the tokens read so far."""

import torch
from torch import Tensor

from engine.model.config import Config

Slot = tuple[Tensor, Tensor, Tensor]


class Cache:
    def __init__(self, config: Config, rows: int, like: Tensor, room: int | None = None) -> None:
        self._config, self.length = config, 0
        self._store = self._all_rows = like.new_empty(
            config.layers, rows, 2 * config.key_heads, room or config.context, config.head_width
        )

    def extend(self, count: int) -> list[Slot]:
        """For each layer: where the new keys and values go, and then all its keys and values.

        Making the views for all layers at once is much quicker than a layer at a time.
        """
        new = self._store.narrow(3, self.length, count).transpose(2, 3)
        self.length += count
        keys, values = self._store.narrow(3, 0, self.length).chunk(2, 2)
        return list(zip(new.unbind(), keys.unbind(), values.unbind(), strict=True))

    def forked(self, rows: int, room: int | None = None) -> "Cache":
        """Copies of the first row, to go on from separately."""
        fork = Cache(self._config, rows, self._store, room)
        fork.length = self.length
        fork._store[..., : self.length, :] = self._store[:, :1, :, : self.length]
        return fork

    def keep_rows(self, rows: list[int], shared: int = 0) -> None:
        """A row may be named twice. The first `shared` tokens, being the same in all, stay put."""
        moving = self._all_rows[..., shared : self.length, :]
        moving[:, : len(rows)] = moving[:, torch.tensor(rows, device=moving.device)]
        self._store = self._all_rows[:, : len(rows)]
