"""The KV cache: the attention keys and values of the tokens read so far."""

import torch
from torch import Tensor

from engine.model.config import GPTConfig

# One layer's views of the cache: where its new keys and values go, all its keys, all its values.
Slot = tuple[Tensor, Tensor, Tensor]


class KVCache:
    """A preallocated KV cache for a batch of rows, which all hold `length` tokens.

    It takes its type and device from `like`. A row holds `max_length` tokens, or the whole context.
    """

    def __init__(
        self, config: GPTConfig, rows: int, like: Tensor, max_length: int | None = None
    ) -> None:
        self._config = config
        self.length = 0
        max_length = max_length or config.context_length
        # (layers, rows, key heads and then value heads, tokens, head_dim)
        self._allocated = like.new_empty(
            config.num_layers, rows, 2 * config.num_kv_heads, max_length, config.head_dim
        )
        self._active = self._allocated  # The rows that are in use.

    def extend(self, count: int) -> list[Slot]:
        """Make room for `count` more tokens, and return each layer's slot.

        Making the views for all layers at once is much quicker than a layer at a time.
        """
        # (layers, rows, count, heads, head_dim), as attention computes them.
        new = self._active.narrow(3, self.length, count).transpose(2, 3)
        self.length += count
        keys, values = self._active.narrow(3, 0, self.length).chunk(2, dim=2)
        return list(zip(new.unbind(), keys.unbind(), values.unbind(), strict=True))

    def truncate(self, length: int) -> None:
        """Forget all but the first `length` tokens."""
        if not 0 <= length <= self.length:
            raise ValueError(f"cannot truncate {self.length} tokens to {length}")
        self.length = length

    def repeat_rows(self, rows: int, max_length: int | None = None) -> "KVCache":
        """Return a new cache whose rows are all copies of this one's first."""
        fork = KVCache(self._config, rows, self._active, max_length)
        fork.length = self.length
        fork._active[..., : self.length, :] = self._active[:, :1, :, : self.length]
        return fork

    def keep_rows(self, rows: list[int], shared: int = 0) -> None:
        """Keep these rows, in this order. A row may be named twice.

        The first `shared` tokens are the same in every row, and so need not be moved.
        """
        moving = self._allocated[..., shared : self.length, :]
        moving[:, : len(rows)] = moving[:, torch.tensor(rows, device=moving.device)]
        self._active = self._allocated[:, : len(rows)]
