"""Proxy-tuning (Liu et al., 2024): a large base writes in the voice of a small, tuned one.

The logits are `large + strength * (tuned - untouched)`. A blend takes the mean of its voices.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from engine.writing.language_model import LanguageModel
from engine.writing.opening import opening_logits
from engine.writing.sampling import Logits


@dataclass(frozen=True)
class Expert:
    """A base with its sets of adapters. A set's logits count `weight + strength * slope` times."""

    model: LanguageModel  # It returns the logits of all the rows for each set in turn.
    weights: list[float]
    slopes: list[float]

    def __len__(self) -> int:
        return len(self.weights)


class Mixture:
    """A weighted sum of several models' logits, as a `LanguageModel`.

    If it `is_lent`, it is a far larger base and then the small ones that lend it a voice for prose.
    If it `can_draft`, the small ones should guess the large one's tokens ahead.
    """

    def __init__(
        self,
        experts: list[Expert],
        strength: float = 1.0,
        *,
        is_lent: bool = False,
        can_draft: bool = False,
    ) -> None:
        self.experts = experts
        self.strength = strength  # What has been read does not depend on it.
        self.is_lent = is_lent
        self.can_draft = can_draft
        self.vocab_size = min(expert.model.vocab_size for expert in experts)
        self.context_length = min(expert.model.context_length for expert in experts)
        self.row_bytes = self.context_length * sum(
            len(each) * each.model.row_bytes // each.model.context_length for each in experts
        )

    @property
    def length(self) -> int:
        return self.experts[0].model.length

    def prefill(self, tokens: list[list[int]]) -> None:
        for expert in self.experts:
            expert.model.prefill(tokens)

    def step(self, tokens: list[int], *, is_opening: bool = False) -> Logits:
        outputs = [expert.model.step(tokens) for expert in self.experts]
        return self.mix(outputs, is_opening=is_opening)

    def forward(self, tokens: list[list[int]]) -> Logits:
        return self.mix([expert.model.forward(tokens) for expert in self.experts])

    def truncate(self, length: int) -> None:
        for expert in self.experts:
            expert.model.truncate(length)

    def fork(self, rows: int, max_length: int | None = None) -> Mixture:
        forks = [replace(each, model=each.model.fork(rows, max_length)) for each in self.experts]
        return Mixture(forks, self.strength, is_lent=self.is_lent, can_draft=self.can_draft)

    def keep_rows(self, rows: list[int], shared_length: int = 0) -> None:
        for expert in self.experts:
            expert.model.keep_rows(rows, shared_length)

    def mix(self, outputs: list[Logits], *, is_opening: bool = False) -> Logits:
        """Add logits up. They stand for log-probabilities, from which they differ by constants."""
        terms = []
        for expert, output in zip(self.experts, outputs, strict=True):
            sets = output.reshape(len(expert), -1, *output.shape[1:])[..., : self.vocab_size]
            for logits, weight, slope in zip(sets, expert.weights, expert.slopes, strict=True):
                terms.append((weight + self.strength * slope) * logits)
        mixed = reduce(np.add, terms)
        if not (is_opening and self.is_lent):
            return mixed
        large, small = (output[: len(mixed), : self.vocab_size] for output in outputs[:2])
        return opening_logits(mixed, large, small)
