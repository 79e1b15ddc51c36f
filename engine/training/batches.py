"""Batches that depend only on the seed and the position in the run, so that resuming is exact."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engine.text.tokenizer import Tokenizer, Tokens
from engine.training.material import Material
from engine.training.plan import Plan


@dataclass(frozen=True)
class Batch:
    rows: Tensor  # (rows, length + 1): each row's inputs and, one place on, its targets.
    visible: Tensor | None
    bytes_per_token: float

    @property
    def length(self) -> int:
        return self.rows.shape[1] - 1


class Batches:
    """Each pass reads all the tokens once, in a new order. A list's items are shuffled too."""

    def __init__(self, material: Material, tokenizer: Tokenizer, plan: Plan, span: int) -> None:
        self._tokens, self._plan, self._span = material.tokens, plan, span
        self._halves, self._sizes = tokenizer.halves(), tokenizer.sizes
        self._end = tokenizer.end if material.is_list else None
        self._spans_a_pass = max(1, len(self._tokens) // span)
        self._pass_number = -1
        self._stream, self._starts = self._tokens, np.empty(0, np.int64)

    def at(self, step: int, length: int) -> Batch:
        """Short rows are cut from the same spans of text as long ones would be."""
        count = self._plan.batch // self._span
        spans = np.stack([self._read(number) for number in range(step * count, (step + 1) * count)])
        places = np.arange(0, self._span - length + 1, length)[:, None] + np.arange(length + 1)
        rows = spans[:, places].reshape(-1, length + 1)
        random = np.random.default_rng([self._plan.seed, 1, step])
        if self._plan.splitting:
            rows = self._split(rows, random)
        visible = None
        if self._plan.blanking:
            visible = torch.from_numpy(random.random((len(rows), length)) >= self._plan.blanking)
        size = float(self._sizes[rows[:, 1:]].mean())
        return Batch(torch.from_numpy(rows.astype(np.int64)), visible, size)

    def _read(self, number: int) -> Tokens:
        pass_number, index = divmod(number, self._spans_a_pass)
        if pass_number != self._pass_number:
            random = np.random.default_rng([self._plan.seed, 0, pass_number])
            self._pass_number = pass_number
            self._stream = self._tokens if self._end is None else self._shuffled_items(random)
            offset = random.integers(len(self._tokens))
            self._starts = random.permutation(self._spans_a_pass) * self._span + offset
        start = self._starts[index] % len(self._stream)
        return self._stream.take(np.arange(start, start + self._span + 1), mode="wrap")

    def _shuffled_items(self, random: np.random.Generator) -> Tokens:
        ends = np.flatnonzero(self._tokens == self._end) + 1
        order = random.permutation(len(ends))
        sizes = np.diff(ends, prepend=0)[order]
        shifts = np.repeat(ends[order] - sizes.cumsum(), sizes)
        return self._tokens[np.arange(len(shifts)) + shifts]

    def _split(self, rows: Tokens, random: np.random.Generator) -> Tokens:
        """BPE dropout: break some tokens in two, and some of those halves again."""
        tokens, width = rows.ravel(), rows.shape[1]
        starts = np.arange(len(rows)) * width
        breakable = np.ones(len(tokens), bool)
        for _ in range(3):
            broken = breakable & (self._halves[tokens, 0] >= 0)
            broken &= random.random(len(tokens)) < self._plan.splitting
            counts = 1 + broken
            places = counts.cumsum() - counts
            halves = self._halves[tokens[broken]]
            tokens, breakable, starts = tokens.repeat(counts), broken.repeat(counts), places[starts]
            tokens[places[broken]], tokens[places[broken] + 1] = halves.T
        return tokens[starts[:, None] + np.arange(width)]
