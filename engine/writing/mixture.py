"""Proxy-tuning (Liu et al., 2024): a large base writes in the voice of a small, tuned one.

The logits are `large + strength * (tuned - untouched)`. A blend takes the mean of its voices.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.writing.fallback import SingleModel
from engine.writing.few_shot import FewShotListModel
from engine.writing.sampling import Logits


@dataclass(frozen=True)
class Expert:
    """A base with its sets of adapters. Its batch is the mixture's rows, once for each set.

    A set's logits count `weight + strength * slope` times.
    """

    model: SingleModel | FewShotListModel
    weights: list[float]
    slopes: list[float]

    def __len__(self) -> int:
        return len(self.weights)


class Mixture:
    """A weighted sum of several models' logits, as a `LanguageModel`."""

    def __init__(self, experts: list[Expert], strength: float = 1.0, rows: int = 1) -> None:
        self.strength = strength  # What has been read does not depend on it.
        self._experts = experts
        self._rows = rows
        self.vocab_size = min(expert.model.vocab_size for expert in experts)
        self.context_length = min(expert.model.context_length for expert in experts)
        self.row_bytes = sum(len(expert) * expert.model.row_bytes for expert in experts)

    @property
    def length(self) -> int:
        return self._experts[0].model.length

    def prefill(self, tokens: list[list[int]]) -> None:
        for expert in self._experts:
            expert.model.prefill(tokens * len(expert))

    def step(self, tokens: list[int]) -> Logits:
        return self._mix([expert.model.step(tokens * len(expert)) for expert in self._experts])

    def forward(self, tokens: list[list[int]]) -> Logits:
        return self._mix([expert.model.forward(tokens * len(expert)) for expert in self._experts])

    def truncate(self, length: int) -> None:
        for expert in self._experts:
            expert.model.truncate(length)

    def fork(self, rows: int, max_length: int | None = None) -> Mixture:
        forks = []
        for expert in self._experts:
            model = expert.model.fork_rows(self._rows_of(expert, [0] * rows), max_length)
            forks.append(replace(expert, model=model))
        return Mixture(forks, self.strength, rows)

    def keep_rows(self, rows: list[int], shared_length: int = 0) -> None:
        for expert in self._experts:
            shared = shared_length if len(expert) == 1 else 0  # Each set has its own keys.
            expert.model.keep_rows(self._rows_of(expert, rows), shared)
        self._rows = len(rows)

    def _rows_of(self, expert: Expert, rows: list[int]) -> list[int]:
        return [adapters * self._rows + row for adapters in range(len(expert)) for row in rows]

    def _mix(self, outputs: list[Logits]) -> Logits:
        """Add logits up. They stand for log-probabilities, from which they differ by constants."""
        total = np.zeros((self._rows, *outputs[0].shape[1:-1], self.vocab_size), np.float32)
        for expert, output in zip(self._experts, outputs, strict=True):
            sets = np.split(output[..., : self.vocab_size], len(expert))
            for logits, weight, slope in zip(sets, expert.weights, expert.slopes, strict=True):
                total += (weight + self.strength * slope) * logits
        return total
