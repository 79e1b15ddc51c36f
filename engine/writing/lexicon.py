"""A constraint for prose from scratch, which would otherwise spell words that do not exist."""

import bisect
import re
from dataclasses import dataclass

from engine.text.words import LETTER
from engine.writing.constraints import LOOK_BACK

_WORD = re.compile(rf"{LETTER}+(?:['’]{LETTER}+)*")


class Lexicon:
    """The words of a text, whatever their case."""

    def __init__(self, text: str) -> None:
        distinct = " ".join(set(text.split()))  # The pattern is slow, and most words recur.
        words = set(_WORD.findall(_key(distinct)))
        self._words = sorted(word for word in words if len(word) < LOOK_BACK // 2)

    def first_from(self, prefix: str) -> str:
        """Return the first word that does not sort before `prefix`, or "" if there is none."""
        index = bisect.bisect_left(self._words, prefix)
        return self._words[index] if index < len(self._words) else ""


@dataclass(frozen=True)
class KnownWords:
    """Every word must be in one of the lexicons."""

    lexicons: tuple[Lexicon, ...]

    def allows(self, before: str, added: str) -> bool:
        started = _key(before[before.rfind(" ") + 1 :])
        text = started + _key(added)
        for match in _WORD.finditer(text):
            word = match[0]
            rest = text[match.end() :]
            has_ended = match.end() < len(started) - 1
            is_the_prompts = match.end() <= len(started) and not self._is_prefix(word)
            if has_ended or is_the_prompts:
                continue
            may_grow = rest in ("", "'") and self._is_prefix(word + rest)
            if not may_grow and not self._is_word(word):
                return False
        return True

    def _is_word(self, word: str) -> bool:
        return any(lexicon.first_from(word) == word for lexicon in self.lexicons)

    def _is_prefix(self, prefix: str) -> bool:
        return any(lexicon.first_from(prefix).startswith(prefix) for lexicon in self.lexicons)


def _key(text: str) -> str:
    return text.casefold().replace("’", "'")
