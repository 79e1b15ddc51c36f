"""Remove what is an accident of how a text was stored. Tidying twice equals tidying once."""

import re
import unicodedata
from collections.abc import Callable

from engine.text.gutenberg import strip_gutenberg
from engine.text.work import Work, scaled, sections
from engine.text.wrapping import unwrap

JOINED = "Joined wrapped lines"

_BREAKS = {"\v": "\n", "\f": "\n", "\x85": "\n", "\u2028": "\n", "\u2029": "\n\n"}
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u2028\u2029\ufeff\ufffe\uffff]")
_COLOUR_CODE = re.compile("\x1b\\[[0-9;]*m")


def unify_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def tidy(text: str, notes: list[str], *, join_lines: bool = True) -> Work[str]:
    """Return the tidied text, and add to `notes` what was done."""
    pieces = list(sections(unify_line_ends(text)))
    del text  # Here and below, so that a large text is never held three times.
    yield from scaled(_change(pieces, lambda piece: clean(piece, notes)), 0, 0.4)
    done = 0.4
    while True:  # Joining can reveal a passage that was wrapped at another width.
        text = _strip_book("".join(pieces), notes)
        if not join_lines:
            return text
        pieces.clear()
        pieces += sections(text)
        del text
        rest = (1 - done) * 0.8
        if not (yield from scaled(_change(pieces, _unwrap), done, done + rest)):
            return "".join(pieces)
        note(notes, JOINED)
        done += rest


def clean(text: str, notes: list[str]) -> str:
    """The part of tidying that needs to see only one line at a time."""
    if _CONTROL.search(text):
        text = _COLOUR_CODE.sub("", unify_line_ends(text))
        text = _CONTROL.sub(lambda match: _BREAKS.get(match[0], ""), text)
        note(notes, "Removed control characters")
    composed = unicodedata.normalize("NFC", text)
    if composed != text:
        note(notes, "Combined accents with their letters")
    trimmed = "\n".join(map(str.rstrip, composed.split("\n")))
    if len(trimmed) < len(composed):
        note(notes, "Removed trailing spaces")
    return trimmed


def note(notes: list[str], phrase: str) -> None:
    if phrase not in notes:
        notes.append(phrase)


def _change(pieces: list[str], change: Callable[[str], str]) -> Work[bool]:
    changed = False
    for index, piece in enumerate(pieces):
        yield index / len(pieces)
        pieces[index] = change(piece)
        changed |= pieces[index] != piece
    return changed


def _strip_book(text: str, notes: list[str]) -> str:
    while len(book := strip_gutenberg(text)) < len(text):
        note(notes, "Removed Project Gutenberg’s header and licence")
        text = book
    return text.strip("\n")


def _unwrap(text: str) -> str:
    joined = unwrap(text)
    return text if joined is text else unicodedata.normalize("NFC", joined)
