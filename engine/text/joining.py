"""What belongs between two lines of one paragraph: a space, nothing, or one hyphen fewer."""

import re
from functools import cached_property
from itertools import islice

from engine.text.signs import WIDE

_BROKEN_WORD = re.compile(r"-(?<=[^\W\d]-)\n *(\w+)")
_LAST_WORD = re.compile(r"\w*$")
_FIRST_WORD = re.compile(r"\w*")


class Joiner:
    """Learns from a text whether a hyphen at the end of a line is part of the word."""

    def __init__(self, text: str, *, typeset: bool = False) -> None:
        self._text = text
        self._typeset = typeset

    def lead_in(self, line: str, following: str) -> str:
        """`line`, changed so that `following` can be put straight after it."""
        last = line[-1]
        if last == "-" and line[-2:-1].isalnum():
            return line[:-1] if self._splits_word(line, following) else line
        if last in "-—" and line.rstrip("-—")[-1:].strip() and following[0].isalpha():
            return line
        if following.startswith("--") and following[2:3].strip("- ") and last.isalnum():
            return line
        if max(last, following[0]) > "\u2000" and _is_wide(line[-2:] + following[:2]):
            return line
        return line + " "

    def _splits_word(self, line: str, following: str) -> bool:
        if not (line[-2].isalpha() and following[0].islower() and self._hyphenates):
            return False
        halves = _find(_LAST_WORD, line[-30:-1]), _find(_FIRST_WORD, following)
        return "-".join(halves).lower() not in self._compounds

    @cached_property
    def _hyphenates(self) -> bool:
        """Whether the words broken at the ends of lines are written solid elsewhere."""
        votes = 0
        for match in islice(_BROKEN_WORD.finditer(self._text), 12):
            head = _find(_LAST_WORD, self._text[max(0, match.start() - 30) : match.start()])
            votes += (head + match[1] in self._text) - (f"{head}-{match[1]}" in self._text)
        return votes >= 0 if self._typeset else votes >= 2

    @cached_property
    def _compounds(self) -> set[str]:
        return set(re.findall(r"\b\w+-\w+", self._text.lower()))


def _find(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.search(text)
    return match[0] if match else ""


def _is_wide(text: str) -> bool:
    return WIDE.search(text) is not None
