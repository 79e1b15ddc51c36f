"""Splits one text into the items of a list, such as poems, recipes or posts."""

import re
from collections import Counter
from collections.abc import Callable

from engine.text.heuristics import display_width, ends_clause, ends_sentence, fraction, quantile

ItemSplitter = Callable[[str], list[str]]

MAX_ITEM_CHARACTERS = 4000  # Anything longer reads as a chapter.

_HORIZONTAL_RULE = re.compile(r"\n[ \t]*(?:(?:[-=*_~#•—] ?){3,}|%%?|⁂|<\|endoftext\|>)(?=\n|$)")
_THREE_BLANK_LINES = re.compile(r"\n{4,}")
_TWO_BLANK_LINES = re.compile(r"\n{3,}")
_BLANK_LINE = re.compile(r"\n\s*\n")
_TITLE = re.compile(r"\s*(.{1,60})(?:\n[-=~]{3,})?")  # With or without an underline.
_SPEAKER = re.compile(r"[^:.：\n]{1,30}(?=[:.：\n])")
_CHAPTER_HEADING = re.compile(
    r"(?i)\W*(\d+\W*)?((chapter|chap|ch|part|scene|act|canto|book|kapitel|chapitre|cap[ií]t[uo]lo"
    r"|глава|часть)[\W_]*(\d|(?:[ivxlc]+|one|two|three|four|five|six)\b)|第.{1,6}[章回])"
)


def find_splitter(text: str) -> ItemSplitter | None:
    """Find the way to split a text into items, if it is clearly a collection of them."""
    items = _split_at_rules(text)
    if _are_items(items) and (are_verse(items) or are_posts(items)):
        return _split_at_rules
    for splitter in (_split_at_three_blank_lines, _split_at_two_blank_lines, _split_at_titles):
        items = splitter(text)
        if _are_items(items) and are_verse(items):
            return splitter
    # Single blank lines part stanzas as well, so the blocks must also look complete.
    blocks = _split_at_blank_lines(text)
    are_complete = fraction(lambda block: "\n" in block and not ends_clause(block), blocks) > 0.9
    are_many_or_titled = len(blocks) >= 20 or fraction(_starts_with_title, blocks) > 0.8
    if are_complete and are_many_or_titled and _are_items(blocks) and are_verse(blocks):
        return _split_at_blank_lines
    return None


def force_split(text: str) -> list[str]:
    """Split at the strongest separator that the text uses throughout: the user asked for items."""
    for splitter in (_split_at_rules, _split_at_two_blank_lines, _split_at_blank_lines):
        items = splitter(text)
        if len(items) > 1 and len(text) / len(items) <= MAX_ITEM_CHARACTERS:
            return items
    return split_lines(text)


def split_lines(text: str) -> list[str]:
    """Split into stripped lines, without the blank ones."""
    return list(filter(None, map(str.strip, text.split("\n"))))


def are_verse(items: list[str]) -> bool:
    """Whether most items have several short lines in a row, as poems and recipes do."""
    return fraction(_has_short_lines, items) > 0.7


def are_posts(items: list[str]) -> bool:
    """Whether most items are no longer than a paragraph or two."""
    return quantile([display_width(item[:MAX_ITEM_CHARACTERS]) for item in items], 0.75) <= 1000


def is_chapter(text: str) -> bool:
    """Whether a text or a file's name starts like "Chapter 3"."""
    return _CHAPTER_HEADING.match(text[:80]) is not None


def is_play(text: str) -> bool:
    """Whether the same few speakers take turns to open the blocks."""
    blocks = _split_at_blank_lines(text)
    speakers = Counter(match[0] for match in map(_SPEAKER.match, blocks) if match)
    speech_counts = [count for count in speakers.values() if count > 1]
    # The headings of recipes repeat too, but they open fewer of the blocks.
    return len(speech_counts) > 1 and sum(speech_counts) > 0.7 * len(blocks)


def _has_short_lines(item: str) -> bool:
    item = item[:MAX_ITEM_CHARACTERS]
    lines = [line for line in item.split("\n") if line]
    short_lines = [line for line in lines if display_width(line) <= 90]
    has_adjacent_lines = any("\n" in block for block in _split_at_blank_lines(item))
    return has_adjacent_lines and len(short_lines) >= max(2, 0.6 * len(lines))


def _are_items(pieces: list[str]) -> bool:
    """Whether a split gave several pieces that are short and stand alone."""
    lengths = [len(piece) for piece in pieces]
    in_short_pieces = sum(length for length in lengths if length <= MAX_ITEM_CHARACTERS)
    return (
        len(pieces) >= 4
        and in_short_pieces > 0.6 * sum(lengths)
        and fraction(is_chapter, pieces) < 0.3
        and fraction(_ends_with_title, pieces) < 0.7  # Or they were cut at the titles' underlines.
    )


def _split_at_rules(text: str) -> list[str]:
    return _strip_all(_HORIZONTAL_RULE.split(f"\n{text}"))


def _split_at_three_blank_lines(text: str) -> list[str]:
    return _attach_titles(_strip_all(_THREE_BLANK_LINES.split(text)))


def _split_at_two_blank_lines(text: str) -> list[str]:
    return _attach_titles(_strip_all(_TWO_BLANK_LINES.split(text)))


def _split_at_blank_lines(text: str) -> list[str]:
    return _strip_all(_BLANK_LINE.split(text))


def _split_at_titles(text: str) -> list[str]:
    blocks = _split_at_blank_lines(text)
    counts = Counter(blocks)  # "Ingredients" is a heading, but it repeats, so it is not a title.
    items: list[list[str]] = []
    for block in blocks:
        is_unique_title = _is_title(block) and counts[block] == 1
        if not items or (is_unique_title and len(items[-1]) > 1):
            items.append([])
        items[-1].append(block)
    return ["\n\n".join(item) for item in items]


def _attach_titles(pieces: list[str]) -> list[str]:
    """Put a title that stands alone back with what follows it."""
    items: list[str] = []
    for piece in pieces:
        if items and _is_title(items[-1]):
            items[-1] += f"\n\n{piece}"
        else:
            items.append(piece)
    return items


def _is_title(block: str) -> bool:
    match = _TITLE.fullmatch(block)
    if match is None:
        return False
    title = match[1]
    if ends_clause(title):
        return False
    return not ends_sentence(title) or title.isupper() or title[:-1].isdigit()


def _starts_with_title(block: str) -> bool:
    first, *rest = block.split("\n")
    is_much_shorter = any(len(line) > 2 * len(first) for line in rest)
    stands_out = first.isupper() or first.istitle() or is_much_shorter
    return stands_out and _is_title(first)


def _ends_with_title(item: str) -> bool:
    return "\n\n" in item and _is_title(item.rpartition("\n\n")[2])


def _strip_all(pieces: list[str]) -> list[str]:
    """Strip each piece, except for its first line's indent, and drop the empty ones."""
    stripped = (piece.strip("\n").rstrip() for piece in pieces)
    return [piece for piece in stripped if piece]
