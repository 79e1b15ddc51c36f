"""Puts a file's own line endings back on saving, because Qt takes every kind for the same."""

import re
from collections import Counter
from itertools import takewhile
from operator import eq

_OTHER_ENDS = ("\r\n", "\r", "\u2029", "\ufdd0", "\ufdd1")
_LINE_END = re.compile(f"({'|'.join(_OTHER_ENDS)}|\n)")


def normalise_line_endings(raw_text: str) -> str:
    for end in _OTHER_ENDS:
        if end[0] in raw_text:
            raw_text = raw_text.replace(end, "\n")
    return raw_text


def restore_line_endings(raw_text: str, text: str) -> str:
    """Give each line of `text` the ending that it had in `raw_text`, of which it is an edit."""
    # Counting is many times faster than splitting, and this runs for every draft.
    counts = {end: raw_text.count(end) if end[0] in raw_text else 0 for end in ("\n", *_OTHER_ENDS)}
    for half in "\r\n":
        counts[half] -= counts["\r\n"]
    usual = max(("\n", "\r\n", "\r"), key=counts.__getitem__)
    if counts[usual] == sum(counts.values()):
        return text.replace("\n", usual)
    parts = _LINE_END.split(raw_text)
    old_lines = parts[:-1:2]
    old_ends = parts[1::2]
    *lines, last = text.split("\n")
    ends = [usual if old is None else old_ends[old] for old in _align_lines(old_lines, lines)]
    for index in range(1, len(lines)):
        if ends[index - 1] + lines[index] + ends[index] == "\r\n":
            ends[index] = "\r\n"  # Or the two ends would be read back as one.
    return "".join(line + end for line, end in zip(lines, ends, strict=True)) + last


def _align_lines(old: list[str], new: list[str]) -> list[int | None]:
    """Find, for each new line, the number of the old line that it stands for, in linear time.

    As in patience diff, lines that occur once in each text anchor the lines that follow them.
    """
    anchors = _unique_lines(old) & _unique_lines(new)
    old_sections = _sections(old, anchors)
    counterparts: list[int | None] = []
    for anchor, section in _sections(new, anchors).items():
        numbers = old_sections[anchor]
        old_part = old[numbers.start : numbers.stop]
        new_part = new[section.start : section.stop]
        head = _common_prefix_length(old_part, new_part)
        tail = _common_prefix_length(old_part[head:][::-1], new_part[head:][::-1])
        paired = min(len(old_part), len(new_part)) - tail
        counterparts += numbers[:paired]
        counterparts += [None] * (len(new_part) - paired - tail)
        counterparts += numbers[len(numbers) - tail :]
    return counterparts


def _unique_lines(lines: list[str]) -> set[str]:
    return {line for line, count in Counter(lines).items() if count == 1}


def _sections(lines: list[str], anchors: set[str]) -> dict[str | None, range]:
    """Map each anchor to its line numbers up to the next. None has those before the first."""
    starts = [number for number, line in enumerate(lines) if line in anchors]
    keys = [None, *(lines[start] for start in starts)]
    ranges = map(range, [0, *starts], [*starts, len(lines)], strict=True)
    return dict(zip(keys, ranges, strict=True))


def _common_prefix_length(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new, strict=False)))
