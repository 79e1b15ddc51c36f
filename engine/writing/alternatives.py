"""The whole words that a model considers at one place, found by a beam search over tokens."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from engine.events import Alternatives
from engine.text.corpus import END
from engine.text.words import LETTER
from engine.writing.healing import log_softmax
from engine.writing.memory import Memory

_SHOWN = 8
_LONGEST = 20  # Tokens.
_IN_A_WORD = re.compile(rf"{LETTER}|['’]{LETTER}|\ufffd")
_OPEN = re.compile(rf"(?:{LETTER}|^\s*[\"“‘(«_]?|\ufffd)\Z")


class WordSearch:
    def __init__(self, memory: Memory) -> None:
        self._memory, self._spellings = memory, memory.tokenizer.spellings
        self._joins = np.zeros(len(memory.bans), bool)  # Which tokens carry a word on.
        self._joins[: len(self._spellings)] = [
            bool(_IN_A_WORD.match(each.decode(errors="replace"))) for each in self._spellings
        ]

    @torch.inference_mode()
    def run(self, prompt: str, written: str, temperature: float) -> Iterator[Alternatives | None]:
        memory = self._memory
        tokens = memory.window(prompt)
        yield from memory.read(tokens[:-1])
        shared = memory.cache.length
        room = min(shared + _LONGEST, memory.model.config.context)
        cache = memory.cache.forked(_SHOWN + 1, room)
        cache.keep_rows([0], shared)
        found: dict[str, float] = defaultdict(float)
        script, beams = memory.encode(written), [([tokens[-1]], 1.0)]
        while beams and cache.length < room:
            logits = memory.logits([path[-1] for path, _ in beams], cache)
            chances = np.exp(log_softmax(logits / temperature))
            options = []
            for row, (path, chance) in enumerate(beams):
                for token, share in self._next(path[1:], chance * chances[row], script, found):
                    options.append((row, [*path, token], share))
            bar = sorted([0.0] * _SHOWN + list(found.values()))[-_SHOWN]
            options.sort(key=lambda option: -option[2])
            options = [
                (row, path, share)
                for rank, (row, path, share) in enumerate(options)
                if (rank < _SHOWN and share > bar) or path[1:] == script[: len(path) - 1]
            ]
            beams = [(path, share) for _, path, share in options]
            if beams:
                cache.keep_rows([row for row, _, _ in options], shared)
            yield None
        if written:
            found.setdefault(written, 0.0)
        ranked = enumerate(sorted(found.items(), key=lambda each: -each[1]))
        yield Alternatives(tuple(each for n, each in ranked if n < _SHOWN or each[0] == written))

    def _next(
        self,
        path: list[int],
        chances: NDArray[np.float32],
        script: list[int],
        found: dict[str, float],
    ) -> Iterator[tuple[int, float]]:
        """The tokens that are worth following. Words that end here are added to `found`."""
        scripted = script[len(path) : len(path) + 1] if path == script[: len(path)] else []
        word, options = self._spell(path), chances
        if re.search(LETTER, word) and not word.endswith("\ufffd"):
            found[word] += float(chances[~self._joins].sum())
            options = chances * self._joins
        likeliest = np.argpartition(options, -min(2 * _SHOWN, len(options)))[-2 * _SHOWN :]
        for token in {*likeliest[options[likeliest] > 0].tolist(), *scripted}:
            longer = self._spell([*path, token])
            is_unfinished = token in scripted and len(path) + 1 < len(script)
            if _OPEN.search(longer) or is_unfinished:
                yield token, float(chances[token])
            elif END not in longer and "\ufffd" not in longer:
                found[longer] += float(chances[token])

    def _spell(self, path: list[int]) -> str:
        return b"".join(self._spellings[token] for token in path).decode(errors="replace")
