"""Dropout that costs one multiplication: drawing fresh masks on a CPU would cost far more."""

import random

import torch
from torch import Tensor

_SPARE = 1 << 18  # How many different masks a pool holds.


class Dropout:
    """Slices each mask out of one pool, at an offset that `reseed` makes repeatable."""

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self._offsets = random.Random(0)
        generator = torch.Generator().manual_seed(0)
        self._pattern = (torch.rand(_SPARE, generator=generator) >= rate) / (1 - rate)
        self._pool = torch.empty(0)

    def reseed(self, seed: int) -> None:
        self._offsets.seed(seed)

    def __call__(self, x: Tensor) -> Tensor:
        return x * self.mask(x)

    def mask(self, x: Tensor) -> Tensor:
        if len(self._pool) < x.numel() + _SPARE:
            self._pool = self._pattern.to(x).repeat(x.numel() // _SPARE + 2)
        start = self._offsets.randrange(_SPARE)
        return self._pool[start : start + x.numel()].view(x.shape)
