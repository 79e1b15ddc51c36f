"""Several continuations of one prompt, a token at a time, as whole characters."""

import codecs
from collections.abc import Iterator

import numpy as np
import torch

from engine.model.cache import Cache
from engine.writing import healing
from engine.writing.copies import CopyDetector
from engine.writing.corpus_index import CorpusIndex
from engine.writing.memory import CHUNK, Memory
from engine.writing.repeats import Repeats
from engine.writing.sampling import Logits, Sampler


class _Row:
    def __init__(
        self,
        tokens: list[int],
        way: healing.Way | None,
        spellings: list[bytes],
        penalty: float,
        guard: CopyDetector | None,
    ) -> None:
        self.tokens, self._way, self._spellings, self._guard = list(tokens), way, spellings, guard
        self._replayed = list(way.replayed) if way else []
        self._repeats = Repeats(tokens, spellings, penalty) if penalty > 1 else None
        self._decoder = codecs.getincrementaldecoder("utf-8")("ignore")

    def steer(self, logits: Logits) -> None:
        if self._way:
            allowed = self._replayed[:1] or self._way.fitting
            scores, logits[:] = logits[allowed], -np.inf
            logits[allowed] = scores
        elif self._repeats:
            self._repeats.penalise(logits)

    def refuses(self, token: int, has_refused: bool) -> bool:
        """Whether it would copy or, in place of a token that would have, only put that off."""
        if self._guard is None or self._way:
            return False
        more = self._decoder.getstate()[0] + self._spellings[token]
        return (has_refused and self._guard.is_padding(more)) or self._guard.would_copy(more)

    def add(self, token: int) -> str:
        self.tokens.append(token)
        if self._repeats:
            self._repeats.add(token)
        spelling = self._spellings[token]
        if self._replayed:
            del self._replayed[0]
            return ""
        if self._way:  # Its stem may be the end of a character whose start is in the prompt.
            spelling, self._way = spelling[len(self._way.stem) :], None
        piece = self._decoder.decode(spelling)
        if self._guard:
            self._guard.add(piece)
        return piece


class Stream:
    """With `avoided`, no row ever completes a passage that stands there."""

    def __init__(
        self,
        memory: Memory,
        prompt: str,
        rows: int,
        sample: Sampler,
        avoided: CorpusIndex | None = None,
    ) -> None:
        self._memory, self._sample, self._avoided = memory, sample, avoided
        self._repeatable = sample.settings.seed is not None
        self._steps = self._run(prompt)
        self._rows: list[_Row] = []
        self._read: list[int] = []
        self._cache: Cache | None = None
        self.rows = list(range(rows))  # Those that are still being written.
        self.tokens = 0

    @torch.inference_mode()
    def advance(self) -> dict[int, str]:
        """The next characters of each row. There are none while it reads, or inside a character."""
        return next(self._steps)

    @torch.inference_mode()
    def finish(self, rows: set[int]) -> None:
        kept = [place for place, row in enumerate(self.rows) if row not in rows]
        if self._cache and kept and len(kept) < len(self.rows):
            self._cache.keep_rows(kept)
        self.rows = [self.rows[place] for place in kept]

    def remember(self) -> None:
        """Leave what was written in the memory, unless that has gone on to something else."""
        is_current = self._memory.tokens is self._read and not self._repeatable
        if self._cache and len(self._rows) == 1 and is_current:
            self._memory.keep(self._rows[0].tokens, self._cache)

    def _run(self, prompt: str) -> Iterator[dict[int, str]]:
        memory, sample, count = self._memory, self._sample, len(self.rows)
        tokens, ways = healing.take_back(memory, memory.window(prompt, self._repeatable))
        for _ in memory.read(tokens[:-1], self._repeatable):
            yield {}
        chosen = healing.choose(memory, tokens[-1], ways, count, sample) if ways else [None] * count
        spellings, penalty = memory.tokenizer.spellings, sample.settings.repetition_penalty
        self._rows = [
            _Row(
                tokens,
                way,
                spellings,
                penalty,
                CopyDetector(self._avoided) if self._avoided else None,
            )
            for way in chosen
        ]
        self._cache = cache = memory.cache.forked(count)
        self._read = memory.tokens
        while True:
            if cache.length == memory.model.config.context:
                yield from self._slide(cache)
            yield self._step(cache)

    def _slide(self, cache: Cache) -> Iterator[dict[int, str]]:
        model, kept = self._memory.model, self._memory.kept
        for row in self._rows:
            del row.tokens[:-kept]
        for start in range(0, kept - 1, CHUNK):
            cache.length = start
            ids = [
                self._rows[row].tokens[start : min(start + CHUNK, kept - 1)] for row in self.rows
            ]
            model.read(torch.tensor(ids, device=model.device), cache)
            yield {}
        cache.length = kept - 1

    def _step(self, cache: Cache) -> dict[int, str]:
        rows = [self._rows[row] for row in self.rows]
        logits = self._memory.logits([row.tokens[-1] for row in rows], cache)
        for row, scores in zip(rows, logits, strict=True):
            row.steer(scores)
        pieces, tokens = {}, self._sample(logits)
        for number, row, token, scores in zip(self.rows, rows, tokens, logits, strict=True):
            has_refused = False
            while row.refuses(token, has_refused) and np.isfinite(scores).sum() > 1:
                has_refused = True
                scores[token] = -np.inf
                [token] = self._sample(scores[None])
            pieces[number] = row.add(token)
        self.tokens += len(rows)
        return pieces
