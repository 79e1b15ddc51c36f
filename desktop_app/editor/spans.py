"""Stretches of a document. Qt counts UTF-16 units, so an emoji is two places there and one here."""

import re

from PySide6.QtGui import QTextCursor, QTextDocument

Span = tuple[int, int]

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def in_units(text: str) -> str:
    """`text` with surrogate pairs, so that an index into it is a position to Qt."""
    return text if units(text) == len(text) else _ASTRAL.sub(_pair, text)


def select(document: QTextDocument, start: int, end: int) -> QTextCursor:
    """Qt's own reports of a change can reach past the end, so the span is cut to fit."""
    last = document.characterCount() - 1
    cursor = QTextCursor(document)
    cursor.setPosition(min(max(start, 0), last))
    cursor.setPosition(min(end, last), QTextCursor.MoveMode.KeepAnchor)
    return cursor


def text_between(document: QTextDocument, start: int, end: int) -> str:
    return select(document, start, end).selectedText().replace("\u2029", "\n")


def _pair(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)
