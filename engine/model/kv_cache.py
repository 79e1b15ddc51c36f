"""The KV cache: the attention keys and values of the tokens read so far."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from engine.model.config import GPTConfig, round_up

# One layer's views of the cache: where its new keys and values go, all its keys, all its values.
Slot = tuple[Tensor, Tensor, Tensor]

# A fork that would copy or reserve more than this for repeated rows is a unified cache instead.
_MAX_COPIED_BYTES = 32e6
_MAX_RESERVED_BYTES = 600e6
_GROWTH = 128  # Cells.
_MIN_PADDED_LENGTH = 512


class Extension(NamedTuple):
    """The room that a cache has made for new tokens."""

    positions: slice | Tensor
    slots: list[Slot]  # One for each layer.
    mask: Tensor | None  # The scores to add in attention, unless it is just causal.


class Extensible(Protocol):
    """All that a forward pass needs of a cache."""

    def extend(self, count: int) -> Extension: ...


class KVCache(ABC):
    """The keys and values of a batch of rows, which all hold `length` tokens."""

    length: int

    @abstractmethod
    def extend(self, count: int) -> Extension:
        """Make room for `count` more tokens a row."""

    def truncate(self, length: int) -> None:
        """Forget all but the first `length` tokens."""
        if not 0 <= length <= self.length:
            raise ValueError(f"cannot truncate {self.length} tokens to {length}")
        self.length = length

    @abstractmethod
    def fork(self, rows: list[int], max_length: int | None = None) -> KVCache:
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
        if not like.is_cpu:  # Its steps are padded, and no mask can hide a NaN.
            self._allocated.zero_()
        self._active = self._allocated  # The rows that are in use.

    def extend(self, count: int) -> Extension:
        self.length += count
        slots = _slots(self._active.narrow(3, 0, self.length), count)
        return Extension(slice(self.length - count, self.length), slots, None)

    def extend_padded(self) -> Tensor:
        """Make room for one token. Returns the cells, padded to a size that seldom changes."""
        padded = max(_MIN_PADDED_LENGTH, 1 << self.length.bit_length())
        self.length += 1
        return self._active[..., :padded, :]

    def fork(self, rows: list[int], max_length: int | None = None) -> KVCache:
        held = self._active[..., : self.length, :]
        token_bytes = (len(rows) - len(set(rows))) * self._allocated[:, 0, :, 0].nbytes
        copied = token_bytes * self.length
        reserved = token_bytes * (max_length or self._config.context_length)
        if (held.is_cpu and copied > _MAX_COPIED_BYTES) or reserved > _MAX_RESERVED_BYTES:
            return self.unified(rows)
        fork = StaticKVCache(self._config, len(rows), held, max_length)
        fork.length = self.length
        for source in set(rows):
            copies = [row for row, each in enumerate(rows) if each == source]
            fork._active[:, copies, :, : self.length] = held[:, source, None]
        return fork

    def unified(self, rows: list[int]) -> UnifiedKVCache:
        return UnifiedKVCache.from_rows(self._active[..., : self.length, :], rows)

    def keep_rows(self, rows: list[int], shared: int = 0) -> None:
        moving = self._allocated[..., shared : self.length, :]
        moving[:, : len(rows)] = moving[:, torch.tensor(rows, device=moving.device)]
        self._active = self._allocated[:, : len(rows)]


class PaddedKVCache:
    """A static cache as one step of decoding sees it, with its length in a tensor.

    The new token takes the last cell, whatever its position, until `commit` moves it.
    """

    def __init__(self, cells: Tensor, position: Tensor) -> None:
        self._cells = cells
        self._position = position  # (1,)

    def extend(self, count: int) -> Extension:
        indices = torch.arange(self._cells.shape[3], device=self._cells.device)
        is_padding = (indices >= self._position) & (indices < len(indices) - count)
        mask = self._cells.new_zeros(1, len(indices)).masked_fill_(is_padding, -torch.inf)
        return Extension(self._position, _slots(self._cells, count), mask)

    def commit(self) -> None:
        self._cells.index_copy_(3, self._position, self._cells[..., -1:, :].clone())


def _slots(cells: Tensor, count: int) -> list[Slot]:
    """Make the views of all layers at once, which is much quicker. The last cells are new."""
    new = cells[..., -count:, :].transpose(2, 3)
    keys, values = cells.chunk(2, dim=2)
    return list(zip(new.unbind(), keys.unbind(), values.unbind(), strict=True))


class UnifiedKVCache(KVCache):
    """One run of cells for the whole batch, as in llama.cpp. A mask says which a row can see.

    So a prompt is stored and read once, however many rows go on from it.
    """

    def __init__(self, layers: list[Tensor], positions: np.ndarray, visible: np.ndarray) -> None:
        self.length = int(visible[0].sum())
        self.layers = layers  # Each (key heads and then value heads, capacity, head_dim).
        self._positions = positions  # (cells,)
        self._visible = visible  # (rows, cells)

    @classmethod
    def empty(cls, heads: list[int], head_dim: int) -> UnifiedKVCache:
        """Make a cache of one row, with so many heads in each layer."""
        layers = [torch.empty(count, 0, head_dim) for count in heads]
        return cls(layers, np.zeros(0, int), np.zeros((1, 0), bool))

    @classmethod
    def from_rows(cls, held: Tensor, rows: list[int]) -> UnifiedKVCache:
        """Copy rows out of (layers, rows, heads, tokens, head_dim), each of them once."""
        sources = sorted(set(rows))
        length = held.shape[3]
        capacity = len(sources) * length + _GROWTH
        layers = [_joined([layer[row] for row in sources], capacity) for layer in held]
        owners = np.repeat(sources, length)
        positions = np.tile(np.arange(length), len(sources))
        return cls(layers, positions, owners == np.array(rows)[:, None])

    @property
    def capacity(self) -> int:
        return self.layers[0].shape[1]

    def reserve(self, count: int) -> tuple[slice, np.ndarray]:
        """Append `count` cells for each row in turn. Returns their positions, and the mask."""
        rows, start = self._visible.shape
        owners = np.arange(rows).repeat(count)
        positions = np.tile(np.arange(self.length, self.length + count), rows)
        self._visible = np.hstack([self._visible, owners == np.arange(rows)[:, None]])
        self._positions = np.concatenate([self._positions, positions])
        self.length += count
        if self.capacity < len(self._positions):
            capacity = round_up(len(self._positions), _GROWTH)
            for index, layer in enumerate(self.layers):  # So that it is never there twice.
                self.layers[index] = _joined([layer[:, :start]], capacity)
        is_seen = self._visible[owners] & (self._positions <= positions[:, None])
        mask = np.where(is_seen, np.float32(0), np.float32(-np.inf))
        return slice(self.length - count, self.length), mask

    def extend(self, count: int) -> Extension:
        positions, mask = self.reserve(count)
        new_cells, cells = mask.shape
        slots = []
        for layer in self.layers:
            new = layer[:, cells - new_cells : cells].transpose(0, 1).unflatten(0, (-1, count))
            keys, values = layer[None, :, :cells].chunk(2, dim=1)
            slots.append((new, keys, values))
        return Extension(positions, slots, torch.from_numpy(mask).to(self.layers[0]))

    def truncate(self, length: int) -> None:
        super().truncate(length)
        is_kept = self._positions < length
        cells = is_kept.nonzero()[0].max() + 1 if length else 0
        self._visible = (self._visible & is_kept)[:, :cells]
        self._positions = self._positions[:cells]

    def fork(self, rows: list[int], max_length: int | None = None) -> KVCache:
        cells = len(self._positions)
        layers = [_joined([layer[:, :cells]], cells + _GROWTH) for layer in self.layers]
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
