"""From logits to tokens. It happens on the CPU, where seeds repeat and MPS cannot go wrong."""

import secrets

import torch
from torch import Tensor

from engine.settings import WritingSettings


class Sampler:
    def __init__(self, settings: WritingSettings) -> None:
        self._temperature, self._top_k = settings.temperature, settings.top_k
        seed = secrets.randbits(63) if settings.seed is None else settings.seed
        self._generator = torch.Generator().manual_seed(seed)

    def __call__(self, logits: Tensor, forbidden: Tensor) -> Tensor:
        """One token for each row of logits, and never a forbidden one."""
        logits = logits.float().cpu().masked_fill(forbidden, -torch.inf)
        if self._temperature < 1e-4:
            return logits.argmax(-1)
        if self._top_k and self._top_k < logits.shape[-1]:
            logits = logits.masked_fill(
                logits < logits.topk(self._top_k).values[:, -1:], -torch.inf
            )
        cumulative = (logits / self._temperature).softmax(-1).cumsum(-1)
        draws = 1 - torch.rand(len(logits), 1, generator=self._generator)  # Never 0.
        return torch.searchsorted(cumulative, draws * cumulative[:, -1:]).squeeze(1)
