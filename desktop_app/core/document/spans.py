"""Spans of a QTextDocument. Qt counts UTF-16 units, so an emoji is two positions there."""

import re

from PySide6.QtGui import QTextCursor, QTextDocument

Span = tuple[int, int]

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def with_surrogate_pairs(text: str) -> str:
    """Return `text` in a form whose indices are Qt's positions."""
    return text if utf16_length(text) == len(text) else _ASTRAL.sub(_surrogate_pair, text)


def cursor_over(document: QTextDocument, start: int, end: int) -> QTextCursor:
    """Return a cursor that selects a span, cut to fit: Qt's own reports can reach past the end."""
    last = document.characterCount() - 1
    cursor = QTextCursor(document)
    cursor.setPosition(min(max(start, 0), last))
    cursor.setPosition(min(end, last), QTextCursor.MoveMode.KeepAnchor)
    return cursor


def text_between(document: QTextDocument, start: int, end: int) -> str:
    return cursor_over(document, start, end).selectedText().replace("\u2029", "\n")


def _surrogate_pair(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)
