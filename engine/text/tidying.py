"""Remove what is an accident of how a text was stored. Tidying twice equals tidying once."""

import io
import re
import unicodedata
from collections.abc import Callable

from engine.text.gutenberg import strip_gutenberg
from engine.text.work import Work, scaled, sections
from engine.text.wrapping import unwrap

JOINED = "Joined wrapped lines"

_BREAKS = {"\v": "\n", "\f": "\n", "\x85": "\n", "\u2028": "\n", "\u2029": "\n\n"}
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u2028\u2029\ufeff\ufffe\uffff]")
_TRAILING_SPACE = re.compile(r"\n(?<=[^\S\n]\n)")  # Looking back from line ends is quickest.
_COLOUR_CODE = re.compile("\x1b\\[[0-9;]*m")


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def tidy(text: str, notes: list[str], *, join_lines: bool = True) -> Work[str]:
    """Return the tidied text, and add to `notes` what was done."""
    text = unify_line_ends(text)
    cleaned = yield from scaled(_rewrite(text, lambda section: clean(section, notes)), 0, 0.4)
    if cleaned is not None:
        del text  # Before decoding, so that a large text is not held twice.
        text = cleaned.decode()
        del cleaned
    text = _strip_book(text, notes)
    left = 0.6
    # Repeat until nothing changes: joining can reveal a passage that has another width.
    while join_lines:
        joined = yield from scaled(_rewrite(text, _unwrap), 1 - left, 1 - left / 5)
        if joined is None:
            break
        del text
        text = _strip_book(joined.decode(), notes)
        note(notes, JOINED)
        left /= 5
    return text


def clean(text: str, notes: list[str]) -> str:
    """The part of tidying that needs to see only one line at a time."""
    if _CONTROL.search(text):
        text = _COLOUR_CODE.sub("", unify_line_ends(text))
        text = _CONTROL.sub(lambda match: _BREAKS.get(match[0], ""), text)
        note(notes, "Removed control characters")
    composed = unicodedata.normalize("NFC", text)
    if composed != text:
        note(notes, "Combined accents with their letters")
    if not _TRAILING_SPACE.search(composed + "\n"):
        return composed
    note(notes, "Removed trailing spaces")
    return "\n".join(map(str.rstrip, composed.split("\n")))


def note(notes: list[str], phrase: str) -> None:
    if phrase not in notes:
        notes.append(phrase)


def _rewrite(text: str, change: Callable[[str], str]) -> Work[bytes | None]:
    """The changed text, as UTF-8 because that is compact, or None if nothing changed."""
    result = io.BytesIO()
    changed = False
    done = 0
    for section in sections(text):
        yield done / (len(text) or 1)
        done += len(section)
        rewritten = change(section)
        changed |= rewritten != section
        result.write(rewritten.encode())
    return result.getvalue() if changed else None


def _strip_book(text: str, notes: list[str]) -> str:
    while len(book := strip_gutenberg(text)) < len(text):
        note(notes, "Removed Project Gutenberg’s header and licence")
        text = book
    return text.strip("\n")


def _unwrap(text: str) -> str:
    joined = unwrap(text)
    return text if joined is text else unicodedata.normalize("NFC", joined)
