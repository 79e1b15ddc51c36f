"""Find the poems, recipes or posts in one text."""

import re
from collections import Counter
from collections.abc import Callable

from engine.text.signs import columns, ends_clause, ends_sentence, percentile, share

Splitter = Callable[[str], list[str]]

LONGEST_ITEM = 4000  # Characters. Anything longer reads as a chapter.

_RULE = re.compile(r"\n[ \t]*(?:(?:[-=*_~#•—] ?){3,}|%%?|⁂|<\|endoftext\|>)(?=\n|$)")
_WIDE_GAP = re.compile(r"\n{4,}")
_GAP = re.compile(r"\n{3,}")
_BLANK_LINE = re.compile(r"\n\s*\n")
_TITLE = re.compile(r"\s*(.{1,60})(?:\n[-=~]{3,})?")
_SPEAKER = re.compile(r"[^:.：\n]{1,30}(?=[:.：\n])")
_CHAPTER = re.compile(
    r"(?i)\W*(\d+\W*)?((chapter|chap|ch|part|scene|act|canto|book|kapitel|chapitre|cap[ií]t[uo]lo"
    r"|глава|часть)[\W_]*(\d|(?:[ivxlc]+|one|two|three|four|five|six)\b)|第.{1,6}[章回])"
)


def find_splitter(text: str) -> Splitter | None:
    """The way to cut a text into items, if it is clearly a collection of them."""
    for split in (_at_rules, _at_wide_gaps, _at_gaps, _at_titles):
        items = split(text)
        if _are_items(items) and (is_verse(items) or (split is _at_rules and are_posts(items))):
            return split
    # Single blank lines part stanzas as well, so the blocks must also look complete.
    blocks = at_blank_lines(text)
    complete = share(lambda block: "\n" in block and not ends_clause(block), blocks) > 0.9
    enough = len(blocks) >= 20 or share(_has_title, blocks) > 0.8
    return (
        at_blank_lines if complete and enough and _are_items(blocks) and is_verse(blocks) else None
    )


def split_anyhow(text: str) -> list[str]:
    """Cut at the strongest separator that the text uses throughout: the user asked for items."""
    for split in (_at_rules, _at_gaps, at_blank_lines):
        items = split(text)
        if len(items) > 1 and len(text) / len(items) <= LONGEST_ITEM:
            return items
    return at_line_ends(text)


def at_blank_lines(text: str) -> list[str]:
    return _trimmed(_BLANK_LINE.split(text))


def at_line_ends(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split("\n"))))


def is_verse(items: list[str]) -> bool:
    """Whether most items have several short lines in a row, as poems and recipes do."""

    def has_short_lines(item: str) -> bool:
        lines = item[:LONGEST_ITEM].split("\n")
        short = [line for line in lines if 0 < columns(line) <= 90]
        in_a_row = any("\n" in block for block in at_blank_lines(item[:LONGEST_ITEM]))
        return in_a_row and len(short) >= max(2, 0.6 * sum(map(bool, lines)))

    return share(has_short_lines, items) > 0.7


def are_posts(items: list[str]) -> bool:
    return percentile([columns(item[:LONGEST_ITEM]) for item in items], 0.75) <= 1000


def is_chapter(opening: str) -> bool:
    return _CHAPTER.match(opening[:80]) is not None


def is_play(text: str) -> bool:
    """Whether the same few speakers take turns to open the blocks."""
    blocks = at_blank_lines(text)
    speakers = Counter(match[0] for block in blocks if (match := _SPEAKER.match(block)))
    turns = [count for count in speakers.values() if count > 1]
    # The headings of recipes repeat too, but they open fewer of the blocks.
    return len(turns) > 1 and sum(turns) > 0.7 * len(blocks)


def _are_items(items: list[str]) -> bool:
    lengths = [len(item) for item in items]
    return (
        len(items) >= 4
        and sum(length for length in lengths if length <= LONGEST_ITEM) > 0.6 * sum(lengths)
        and share(is_chapter, items) < 0.3
        # Items that all end in a title were cut at its underline.
        and share(lambda item: "\n\n" in item and _is_title(item.rpartition("\n\n")[2]), items)
        < 0.7
    )


def _at_rules(text: str) -> list[str]:
    return _trimmed(_RULE.split(f"\n{text}"))


def _at_wide_gaps(text: str) -> list[str]:
    return _with_titles(_trimmed(_WIDE_GAP.split(text)))


def _at_gaps(text: str) -> list[str]:
    return _with_titles(_trimmed(_GAP.split(text)))


def _at_titles(text: str) -> list[str]:
    blocks = at_blank_lines(text)
    repeats = Counter(blocks)  # "Ingredients" is a heading, but not a title.
    items: list[list[str]] = []
    for block in blocks:
        if not items or (_is_title(block) and repeats[block] == 1 and len(items[-1]) > 1):
            items.append([])
        items[-1].append(block)
    return ["\n\n".join(item) for item in items]


def _with_titles(pieces: list[str]) -> list[str]:
    """Put a title that stands alone back with what follows it."""
    items: list[str] = []
    for piece in pieces:
        if items and _is_title(items[-1]):
            items[-1] += f"\n\n{piece}"
        else:
            items.append(piece)
    return items


def _is_title(block: str) -> bool:
    title = _TITLE.fullmatch(block)
    if title is None or ends_clause(title[1]):
        return False
    return not ends_sentence(title[1]) or title[1].isupper() or title[1][:-1].isdigit()


def _has_title(block: str) -> bool:
    first, *rest = block.split("\n")
    stands_out = (
        first.isupper() or first.istitle() or any(len(line) > 2 * len(first) for line in rest)
    )
    return stands_out and _is_title(first)


def _trimmed(pieces: list[str]) -> list[str]:
    return [item for piece in pieces if (item := piece.strip("\n").rstrip())]
