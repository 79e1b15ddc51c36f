"""Qt takes every kind of line end for the same, so saving puts the file's own back. No Qt."""

import re
from collections import Counter
from itertools import takewhile
from operator import eq

_OTHER_ENDS = ("\r\n", "\r", "\u2029", "\ufdd0", "\ufdd1")
_LINE_END = re.compile(f"({'|'.join(_OTHER_ENDS)}|\n)")


def unified(stored: str) -> str:
    for end in _OTHER_ENDS:
        if end[0] in stored:
            stored = stored.replace(end, "\n")
    return stored


def with_line_ends_of(stored: str, text: str) -> str:
    """`text`, an edit of `stored`. Each line that is still there keeps its own end."""
    # Counting is many times faster than splitting, and this runs for every draft.
    counts = {end: stored.count(end) if end[0] in stored else 0 for end in ("\n", *_OTHER_ENDS)}
    for half in "\r\n":
        counts[half] -= counts["\r\n"]
    usual = max(("\n", "\r\n", "\r"), key=counts.__getitem__)
    if counts[usual] == sum(counts.values()):
        return text.replace("\n", usual)
    parts = _LINE_END.split(stored)
    old_lines, old_ends = parts[:-1:2], parts[1::2]
    *lines, last = text.split("\n")
    ends = [usual if old is None else old_ends[old] for old in _counterparts(old_lines, lines)]
    for index in range(1, len(lines)):
        if ends[index - 1] + lines[index] + ends[index] == "\r\n":
            ends[index] = "\r\n"  # Or the two ends would be read back as one.
    return "".join(line + end for line, end in zip(lines, ends, strict=True)) + last


def _counterparts(old: list[str], new: list[str]) -> list[int | None]:
    """For each new line, the number of the old line that it stands for, in linear time.

    As in patience diff, lines that occur once in each text anchor the lines that follow them.
    """
    anchors = _unique(old) & _unique(new)
    old_sections = _sections(old, anchors)
    counterparts: list[int | None] = []
    for anchor, section in _sections(new, anchors).items():
        numbers = old_sections[anchor]
        old_part = old[numbers.start : numbers.stop]
        new_part = new[section.start : section.stop]
        head = _shared(old_part, new_part)
        tail = _shared(old_part[head:][::-1], new_part[head:][::-1])
        paired = min(len(old_part), len(new_part)) - tail
        counterparts += numbers[:paired]
        counterparts += [None] * (len(new_part) - paired - tail)
        counterparts += numbers[len(numbers) - tail :]
    return counterparts


def _unique(lines: list[str]) -> set[str]:
    return {line for line, count in Counter(lines).items() if count == 1}


def _sections(lines: list[str], anchors: set[str]) -> dict[str | None, range]:
    """The line numbers from each anchor up to the next. Those before the first are under None."""
    starts = [number for number, line in enumerate(lines) if line in anchors]
    keys = [None, *(lines[start] for start in starts)]
    return dict(zip(keys, map(range, [0, *starts], [*starts, len(lines)]), strict=True))


def _shared(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))
