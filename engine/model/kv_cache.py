"""The KV cache: the attention keys and values of the tokens read so far."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from engine.model.config import GPTConfig, round_up

# One layer's views of the cache: where its new keys and values go, all its keys, all its values.
Slot = tuple[Tensor, Tensor, Tensor]

# A fork that would copy or reserve more than this for repeated rows is a unified cache instead.
_MAX_COPIED_BYTES = 32e6
_MAX_RESERVED_BYTES = 600e6
_GROWTH = 128  # Cells.


class KVCache(ABC):
    """The keys and values of a batch of rows, which all hold `length` tokens."""

    length: int

    @abstractmethod
    def extend(self, count: int) -> tuple[list[Slot], Tensor | None]:
        """Make room for `count` more tokens a row.

        Returns each layer's slot, and the scores to add in attention unless it is just causal.
        """

    def truncate(self, length: int) -> None:
        """Forget all but the first `length` tokens."""
        if not 0 <= length <= self.length:
            raise ValueError(f"cannot truncate {self.length} tokens to {length}")
        self.length = length

    @abstractmethod
    def fork(self, rows: list[int], max_length: int | None = None) -> "KVCache":
        """Return an independent cache of these rows, with room for `max_length` tokens in each."""

    @abstractmethod
    def keep_rows(self, rows: list[int], shared: int = 0) -> None:
        """Keep these rows, in this order. A row may be named twice.

        The first `shared` tokens are the same in every row, and so need not be moved.
        """


class StaticKVCache(KVCache):
    """Preallocated, with a row for each of the batch. It takes its type and device from `like`."""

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

    def extend(self, count: int) -> tuple[list[Slot], None]:
        # Making the views for all layers at once is much quicker than a layer at a time.
        new = self._active.narrow(3, self.length, count).transpose(2, 3)
        self.length += count
        keys, values = self._active.narrow(3, 0, self.length).chunk(2, dim=2)
        return list(zip(new.unbind(), keys.unbind(), values.unbind(), strict=True)), None

    def fork(self, rows: list[int], max_length: int | None = None) -> KVCache:
        held = self._active[..., : self.length, :]
        token_bytes = (len(rows) - len(set(rows))) * self._allocated[:, 0, :, 0].nbytes
        copied = token_bytes * self.length
        reserved = token_bytes * (max_length or self._config.context_length)
        if copied > _MAX_COPIED_BYTES or reserved > _MAX_RESERVED_BYTES:
            return UnifiedKVCache.from_rows(held, rows)
        fork = StaticKVCache(self._config, len(rows), held, max_length)
        fork.length = self.length
        for source in set(rows):
            copies = [row for row, each in enumerate(rows) if each == source]
            fork._active[:, copies, :, : self.length] = held[:, source, None]
        return fork

    def keep_rows(self, rows: list[int], shared: int = 0) -> None:
        moving = self._allocated[..., shared : self.length, :]
        moving[:, : len(rows)] = moving[:, torch.tensor(rows, device=moving.device)]
        self._active = self._allocated[:, : len(rows)]


class UnifiedKVCache(KVCache):
    """One run of cells for the whole batch, as in llama.cpp. A mask says which a row can see.

    So a prompt is stored and read once, however many rows go on from it.
    """

    def __init__(self, layers: list[Tensor], positions: Tensor, visible: Tensor) -> None:
        self.length = int(visible[0].sum())
        self._layers = layers  # Each (key heads and then value heads, capacity, head_dim).
        self._positions = positions  # (cells,)
        self._visible = visible  # (rows, cells)

    @classmethod
    def from_rows(cls, held: Tensor, rows: list[int]) -> "UnifiedKVCache":
        """Copy rows out of (layers, rows, heads, tokens, head_dim), each of them once."""
        sources = sorted(set(rows))
        length = held.shape[3]
        capacity = len(sources) * length + _GROWTH
        layers = [_joined([layer[row] for row in sources], capacity) for layer in held]
        owners = torch.tensor(sources).repeat_interleave(length)
        positions = torch.arange(length).repeat(len(sources))
        return cls(layers, positions, owners == torch.tensor(rows)[:, None])

    def extend(self, count: int) -> tuple[list[Slot], Tensor]:
        rows, start = self._visible.shape
        end = start + rows * count
        owners = torch.arange(rows).repeat_interleave(count)
        positions = torch.arange(self.length, self.length + count).repeat(rows)
        self._visible = torch.cat([self._visible, owners == torch.arange(rows)[:, None]], 1)
        self._positions = torch.cat([self._positions, positions])
        self.length += count
        slots = []
        for index, layer in enumerate(self._layers):
            if layer.shape[1] < end:  # A layer at a time, so the cache is never there twice.
                layer = self._layers[index] = _joined([layer[:, :start]], round_up(end, _GROWTH))
            new = layer[:, start:end].transpose(0, 1).unflatten(0, (rows, count))
            keys, values = layer[None, :, :end].chunk(2, dim=1)
            slots.append((new, keys, values))
        is_seen = self._visible[owners] & (self._positions <= positions[:, None])
        return slots, torch.where(is_seen, 0, -torch.inf).to(self._layers[0])

    def truncate(self, length: int) -> None:
        super().truncate(length)
        is_kept = self._positions < length
        cells = int(is_kept.nonzero().max()) + 1 if length else 0
        self._visible = (self._visible & is_kept)[:, :cells]
        self._positions = self._positions[:cells]

    def fork(self, rows: list[int], max_length: int | None = None) -> KVCache:
        cells = len(self._positions)
        layers = [_joined([layer[:, :cells]], cells + _GROWTH) for layer in self._layers]
        return UnifiedKVCache(layers, self._positions, self._visible[rows])

    def keep_rows(self, rows: list[int], shared: int = 0) -> None:
        self._visible = self._visible[rows]


def _joined(parts: list[Tensor], capacity: int) -> Tensor:
    """Put runs of cells (heads, cells, head_dim) one after another, with room for more."""
    heads, _, head_dim = parts[0].shape
    joined = parts[0].new_empty(heads, capacity, head_dim)
    start = 0
    for part in parts:
        joined[:, start : start + part.shape[1]] = part
        start += part.shape[1]
    return joined
