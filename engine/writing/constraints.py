"""Constrained decoding: rules that every prefix of a text must keep, and their logit processor."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from engine.writing.processors import LogitProcessor
from engine.writing.vocabulary import Detokenizer, split_utf8

LOOK_BACK = 80  # Characters before a token that a constraint is shown.


class Constraint(Protocol):
    def allows(self, before: str, added: str) -> bool:
        """Say whether a text that ends in `before` may go on with `added`, and more after that."""


@dataclass(frozen=True)
class Grammar:
    """All that a text must keep to. With no alphabet, it may have any character."""

    constraints: Sequence[Constraint] = ()
    alphabet: str = ""  # The characters beyond ASCII, sorted.

    def __bool__(self) -> bool:
        return bool(self.constraints or self.alphabet)

    def allows(self, before: str, data: bytes) -> bool:
        """Judge UTF-8 bytes, which may end inside a character."""
        added, unfinished = split_utf8(data)
        if self.alphabet and not data.isascii():
            is_utf8 = added.encode() + unfinished == data
            if not (is_utf8 and all(each.isascii() or each in self.alphabet for each in added)):
                return False
            if unfinished:
                endings = self._characters_starting_with(unfinished)
                return any(self._allows_text(before, added + each) for each in endings)
        return self._allows_text(before, added)

    def _allows_text(self, before: str, added: str) -> bool:
        return not added or all(each.allows(before, added) for each in self.constraints)

    def _characters_starting_with(self, data: bytes) -> Iterator[str]:
        index = bisect.bisect_left(self.alphabet, data, key=str.encode)
        while index < len(self.alphabet) and self.alphabet[index].encode().startswith(data):
            yield self.alphabet[index]
            index += 1


class GrammarGuard(LogitProcessor):
    """Rejects a token that would break a grammar. The first `skip_bytes` are the prompt's own."""

    def __init__(
        self, grammar: Grammar, prompt: str, token_bytes: list[bytes], skip_bytes: int = 0
    ) -> None:
        self._grammar = grammar
        self._tail = prompt[-LOOK_BACK:]
        self._detokenizer = Detokenizer(token_bytes, skip_bytes)

    def rejects(self, token: int, instead_of: int | None = None) -> bool:
        return not self._grammar.allows(self._tail, self._detokenizer.peek(token))

    def advance(self, token: int) -> None:
        self._tail = (self._tail + self._detokenizer.advance(token))[-LOOK_BACK:]

    def snapshot(self) -> tuple[str, tuple[int, bytes]]:
        return self._tail, self._detokenizer.snapshot()

    def rollback(self, snapshot: tuple[str, tuple[int, bytes]]) -> None:
        self._tail, detokenizer = snapshot
        self._detokenizer.rollback(detokenizer)
