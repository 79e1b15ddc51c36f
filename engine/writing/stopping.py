"""Stop conditions, and the buffer that applies them to a continuation's text."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from engine.settings import WritingSettings

_LOOK_BACK = 12  # Characters of released text that a condition can still see.

_CLOSERS = r"[\"'”’»)_]*"
_NO_TITLE = "".join(rf"(?<!\b{title})" for title in ("Mr", "Mrs", "Ms", "Dr", "St", "[A-HJ-Z]"))
_SENTENCE_END = re.compile(
    rf"(?:{_NO_TITLE}\.|[!?…।]){_CLOSERS}(?=\s+[^\sa-zа-я])"
    r"|[。！？][”’」』]*(?=[^”’」』])"
    r"|(?<=\S)(?=[ \t]*\n)"  # A line of verse.
)
_PARAGRAPH_END = re.compile(r"(?<=\S)(?=[ \t]*\n\s*\n)")
_SENTENCE_AND_LINE_END = re.compile(rf"[.!?…।。！？][」』]*{_CLOSERS}(?=[ \t]*\n)")
_WORD_END = re.compile(r"(?<=\S)(?=\s)")
_ANYWHERE = re.compile("")


class StopCondition(Protocol):
    """Finds where a text ends.

    It keeps no state but reads the buffer's, so rows can share it, and it rolls back with that.
    """

    def find_end(self, output: OutputBuffer) -> int | None:
        """Return the index in `output.tail` to end at, from `output.start` on, if there is one."""

    def holdback(self, tail: str) -> int:
        """Return how many last characters may yet prove to lie past the end. By default none."""
        return 0


class OutputBuffer:
    """Releases a continuation's text, up to the earliest end that any of its conditions finds."""

    def __init__(self, conditions: Sequence[StopCondition]) -> None:
        self._conditions = conditions
        self.tail = ""  # A little of the released text, and then all that is held back.
        self.start = 0  # Where in `tail` the held text starts.
        self.offset = 0  # How many characters came before `tail`.
        self.silent_tokens = 0  # How many in a row have released nothing.
        self.stopped_by: StopCondition | None = None

    def advance(self, text: str) -> str:
        """Take one token's text, and return what is now certain to lie before the end."""
        self.tail += text
        end = None
        for condition in self._conditions:
            found = condition.find_end(self)
            if found is not None and (end is None or found < end):
                end = found
                self.stopped_by = condition
        if end is None:
            end = self._certain_end()
        released = self.tail[self.start : end]
        self.silent_tokens = 0 if released else self.silent_tokens + 1
        self.start = end
        if end > _LOOK_BACK:
            self.tail = self.tail[end - _LOOK_BACK :]
            self.offset += end - _LOOK_BACK
            self.start = _LOOK_BACK
        return released

    def snapshot(self) -> tuple[str, int, int, int, StopCondition | None]:
        return self.tail, self.start, self.offset, self.silent_tokens, self.stopped_by

    def rollback(self, snapshot: tuple[str, int, int, int, StopCondition | None]) -> None:
        self.tail, self.start, self.offset, self.silent_tokens, self.stopped_by = snapshot

    def _certain_end(self) -> int:
        tail = self.tail
        held = 0
        if tail[-1:].isspace():  # Only what follows shows whether a sentence ended before it.
            held = min(len(tail) - len(tail.rstrip()), _LOOK_BACK)
        for condition in self._conditions:
            wanted = condition.holdback(tail)
            if wanted > held:
                held = wanted
        return max(self.start, len(tail) - held) if held else len(tail)


@dataclass(frozen=True)
class StopString(StopCondition):
    """Ends just before this text."""

    text: str

    def find_end(self, output: OutputBuffer) -> int | None:
        if self.text not in output.tail:
            return None
        index = output.tail.find(self.text, output.start)
        return index if index >= 0 else None

    def holdback(self, tail: str) -> int:
        size = len(self.text) - 1
        while size and not tail.endswith(self.text[:size]):
            size -= 1
        return size


@dataclass(frozen=True)
class Boundary(StopCondition):
    """Ends after the first match of a pattern that leaves at least `min_length` characters."""

    pattern: re.Pattern[str]
    min_length: int

    def find_end(self, output: OutputBuffer) -> int | None:
        earliest = self.min_length - output.offset
        if earliest > len(output.tail):
            return None
        for match in self.pattern.finditer(output.tail):
            if match.end() >= max(earliest, output.start):
                return match.end()
        return None


@dataclass(frozen=True)
class MaxLength(StopCondition):
    """Ends after the token that takes the text past this many characters."""

    characters: int

    def find_end(self, output: OutputBuffer) -> int | None:
        end = len(output.tail)
        return end if output.offset + end > self.characters else None


@dataclass(frozen=True)
class MaxSilence(StopCondition):
    """Gives up when this many tokens in a row release nothing.

    An untrained model can write bytes that never make a character.
    """

    tokens: int = 500

    def find_end(self, output: OutputBuffer) -> int | None:
        return output.start if output.silent_tokens >= self.tokens else None


def prose_conditions(settings: WritingSettings) -> list[StopCondition]:
    """Return the conditions that end prose where the settings ask."""
    conditions = [*_boundaries(settings), MaxSilence()]
    if settings.stop:
        conditions.append(StopString(settings.stop))
    return conditions


def longest_text(settings: WritingSettings) -> float:
    """Return the number of characters after which prose ends at the next word."""
    limits = {"endless": math.inf, "sentence": 600, "paragraph": 1600}
    return limits.get(settings.extent, settings.length + min(settings.length // 2, 250))


def _boundaries(settings: WritingSettings) -> list[StopCondition]:
    """Return the places to end at. The longer the text runs, the worse a place will do."""
    match settings.extent:
        case "endless":
            return []
        case "sentence":
            preferred = [Boundary(_SENTENCE_END, min_length=12)]
        case "paragraph":
            preferred = [
                Boundary(_PARAGRAPH_END, min_length=40),
                Boundary(_SENTENCE_AND_LINE_END, min_length=200),
                Boundary(_SENTENCE_END, min_length=1200),
            ]
        case _:
            preferred = [Boundary(_SENTENCE_END, min_length=settings.length)]
    limit = round(longest_text(settings))
    return [
        *preferred,
        Boundary(_WORD_END, min_length=limit),
        Boundary(_ANYWHERE, min_length=limit + 16),
    ]
