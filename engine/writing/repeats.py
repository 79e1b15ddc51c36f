"""The repetition penalty. It falls on phrases, so common words and names stay free."""

import math
from collections import defaultdict

from engine.writing.sampling import Logits

_FREE_BYTES = 5
_BYTES_A_WORD = 5
_RECALLED = 100  # Of each token's latest places.
_RECENT = 300  # Tokens.
_LEAD = 24  # How many of a prompt's last tokens may be part of a repeat.


class Repeats:
    """A token that would go on repeating an earlier phrase is penalised for each word so far."""

    def __init__(self, prompt: list[int], spellings: list[bytes], penalty: float) -> None:
        self._spellings, self._cost = spellings, math.log(penalty) / _BYTES_A_WORD
        self._tokens = prompt[:-_LEAD]
        self._followers: dict[int, list[int]] = defaultdict(list)
        self._runs: dict[int, int] = {}  # For each place, the bytes before it that match the end.
        for place, token in enumerate(self._tokens, 1):
            self._followers[token].append(place)
        for token in prompt[-_LEAD:]:
            self.add(token)

    def add(self, token: int) -> None:
        size, followers, runs = len(self._spellings[token]), self._followers[token], self._runs
        self._runs = {place: runs.get(place - 1, 0) + size for place in followers[-_RECALLED:]}
        self._tokens.append(token)
        followers.append(len(self._tokens))

    def penalise(self, logits: Logits) -> None:
        repeated: dict[int, int] = {}
        recent = len(self._tokens) - _RECENT
        starts_a_line = self._spellings[self._tokens[-1]].endswith(b"\n")
        for place, run in self._runs.items():
            before = repeated.get(token := self._tokens[place], 0)
            # Short phrases add up, but never inside a word, which would then be misspelled.
            adds_up = place > recent and (starts_a_line or self._spellings[token][:1] == b" ")
            repeated[token] = before + run if adds_up else max(before, run)
        for token, size in repeated.items():
            if size > _FREE_BYTES:
                logits[token] -= self._cost * (size - _FREE_BYTES)
