"""A constraint for bases, which would otherwise lay text out as they saw it on the web."""

import re
from collections import Counter
from dataclasses import dataclass

_SPACE = re.compile(r"\s+")
_GAP = re.compile(r"(?<=\S)(?! \S)\s+(?=\S)")  # Between two words, unless it is just a space.
_LONG_LINE_END = re.compile(r"\n(?<=[^\n]{45}\n)")  # Shorter ones are headings and greetings.
_WRAP = re.compile(_LONG_LINE_END.pattern + r"(?<=(?:[^\W_]|[,; ])\n)")
_OPENER = re.compile(r"\n([^\w\s\0]|[\d_])")
_OPENER_SHARE = 0.01
_HABIT_SHARE = 0.04  # Of a text's line ends. A rarer gap is an exception, and not its layout.
_WRAPPED_SHARE = 0.2  # Of its long lines.


@dataclass(frozen=True)
class Layout:
    """What an author puts between words, and what their lines may end and start with."""

    gaps: frozenset[str] = frozenset()
    wraps: bool = False  # A long line may end in mid-sentence.
    openers: frozenset[str] = frozenset()  # What a line may start with, besides a letter.

    @classmethod
    def of(cls, text: str) -> Layout:
        counts = Counter(_GAP.findall(text))
        line_ends = sum(count for gap, count in counts.items() if "\n" in gap)
        gaps = {gap for gap, count in counts.items() if count >= _HABIT_SHARE * line_ends}
        exceptions = max(1, _WRAPPED_SHARE * len(_LONG_LINE_END.findall(text)))
        wraps = len(_WRAP.findall(text)) > exceptions
        starts = Counter(map(_kind, _OPENER.findall(text)))
        openers = {kind for kind, count in starts.items() if count >= _OPENER_SHARE * line_ends}
        return cls(frozenset(gaps), wraps, frozenset(openers))

    @property
    def has_lines(self) -> bool:
        return any("\n" in gap for gap in self.gaps)

    def __or__(self, other: Layout) -> Layout:
        wraps = self.wraps or other.wraps
        return Layout(self.gaps | other.gaps, wraps, self.openers | other.openers)

    def allows(self, before: str, added: str) -> bool:
        text = before + added
        if not self.wraps and _WRAP.search(text, len(before)):
            return False
        if any(_kind(each) not in self.openers for each in _OPENER.findall(before[-1:] + added)):
            return False
        for match in _SPACE.finditer(text, len(before.rstrip())):
            gap = match[0]
            if gap == " " or gap in self.gaps:
                continue
            is_started = any(known.startswith(gap) for known in self.gaps)
            may_grow = is_started and match.end() == len(text)
            is_the_prompts = not is_started and match.end() == len(before)
            if not (may_grow or is_the_prompts):
                return False
        return True


USUAL_LAYOUT = Layout(gaps=frozenset(("\n", "\n\n")), openers=frozenset("\"'“‘«—-("))


def _kind(character: str) -> str:
    return "0" if character.isdigit() else character
