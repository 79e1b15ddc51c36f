"""Batches that depend only on the seed and the position in the run, so that resuming is exact."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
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

    def __init__(self, material: Material, tokenizer: Tokenizer, plan: Plan) -> None:
        self._tokens, self._plan, self._span = material.tokens, plan, plan.span
        self._halves, self._sizes = tokenizer.halves(), tokenizer.sizes
        self._end = tokenizer.end if material.is_list else None
        self._spans_a_pass = max(1, len(self._tokens) // plan.span)
        self._pass = lru_cache(maxsize=2)(self._draw_pass)

    def at(self, step: int, length: int) -> Batch:
        """Short rows come from more places: a few steps share their spans and take a part each."""
        count, parts = self._plan.batch // self._span, self._span // length
        group, part = divmod(step, parts)
        rows = self._read(group * parts * count + np.arange(parts * count), part * length, length)
        random = np.random.default_rng([self._plan.seed, 1, step])
        if self._plan.splitting:
            rows = self._split(rows, random)
        visible = None
        if self._plan.blanking:
            visible = torch.from_numpy(random.random((len(rows), length)) >= self._plan.blanking)
        size = float(self._sizes[rows[:, 1:]].mean())
        return Batch(torch.from_numpy(rows.astype(np.int64)), visible, size)

    def _read(self, spans: NDArray[np.int_], offset: int, length: int) -> Tokens:
        passes, indices = np.divmod(spans, self._spans_a_pass)
        rows = []
        for number in range(passes[0], passes[-1] + 1):
            stream, starts = self._pass(number)
            places = starts[indices[passes == number], None] + offset + np.arange(length + 1)
            rows.append(stream[places % len(stream)])
        return np.concatenate(rows)

    def _draw_pass(self, number: int) -> tuple[Tokens, NDArray[np.int_]]:
        random = np.random.default_rng([self._plan.seed, 0, number])
        stream = self._tokens if self._end is None else self._shuffled_items(random)
        offset = random.integers(len(stream))
        return stream, random.permutation(self._spans_a_pass) * self._span + offset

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
