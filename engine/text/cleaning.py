"""Removes the accidents of how a text was stored. The manual calls this tidying.

Cleaning is idempotent: doing it twice equals doing it once.
"""

import io
import re
import unicodedata
from collections.abc import Callable
from functools import partial

from engine.text.charsets import normalise_line_ends
from engine.text.documents import add_note
from engine.text.progress import WithProgress, scale_progress, split_sections
from engine.text.unwrapping import UNWRAPPED_NOTE, unwrap

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u2028\u2029\ufeff\ufffe\uffff]")
_AS_NEWLINES = {"\v": "\n", "\f": "\n", "\x85": "\n", "\u2028": "\n", "\u2029": "\n\n"}
_TRAILING_SPACE = re.compile(r"\n(?<=[^\S\n]\n)")  # Looking back from line ends is quickest.
_ANSI_COLOUR = re.compile("\x1b\\[[0-9;]*m")

_GUTENBERG_MARKER = re.compile(
    r"\*(?:\*\* ?(?P<edge>START|END) OF TH(?:E|IS) (?:COPYRIGHTED )?PROJECT\sGUTENBERG"
    r"(?:[^*]{0,300}\*\*\*|.*)|END\* ?THE SMALL PRINT.*)"
)
_GUTENBERG_NAME = re.compile(r"(?i)project\sgutenberg")
_GUTENBERG_CREDIT = re.compile(
    r"\s*(?:Produced by|E-?text prepared by|Transcribed from) (?:.+\n){1,6}\n"
)
_GUTENBERG_SIGN_OFF = re.compile(r"(?im)^ *End of (?:th(?:e|is) )?Project Gutenberg")
_MAX_BOILERPLATE_GAP = 2000  # It never goes this many characters without naming the project.


def clean_text(text: str, notes: list[str], *, unwrap_lines: bool = True) -> WithProgress[str]:
    """Return the cleaned text, and add to `notes` what was done."""
    text = normalise_line_ends(text)
    steps = _map_sections(partial(clean_characters, notes=notes), text)
    cleaned = yield from scale_progress(steps, 0, 0.4)
    if cleaned is not None:
        del text  # Before decoding, so that a large text is not held twice.
        text = cleaned.decode()
        del cleaned
    text = _remove_boilerplate(text, notes)
    if not unwrap_lines:
        return text

    # Repeat until nothing changes: unwrapping can reveal a passage that has another width.
    progress_left = 0.6
    while True:
        steps = _map_sections(_unwrap_and_compose, text)
        unwrapped = yield from scale_progress(steps, 1 - progress_left, 1 - progress_left / 5)
        if unwrapped is None:
            return text
        del text
        text = _remove_boilerplate(unwrapped.decode(), notes)
        add_note(notes, UNWRAPPED_NOTE)
        progress_left /= 5


def clean_characters(text: str, notes: list[str]) -> str:
    """Remove control characters and trailing spaces, and normalise to NFC."""
    if _CONTROL.search(text):
        text = _ANSI_COLOUR.sub("", normalise_line_ends(text))
        text = _CONTROL.sub(lambda match: _AS_NEWLINES.get(match[0], ""), text)
        add_note(notes, "Removed control characters")
    composed = unicodedata.normalize("NFC", text)
    if composed != text:
        add_note(notes, "Combined accents with their letters")
    if not _TRAILING_SPACE.search(composed + "\n"):
        return composed
    add_note(notes, "Removed trailing spaces")
    return "\n".join(map(str.rstrip, composed.split("\n")))


def _map_sections(transform: Callable[[str], str], text: str) -> WithProgress[bytes | None]:
    """Transform each section. Return UTF-8, because that is compact, or None if nothing changed."""
    result = io.BytesIO()
    changed = False
    done = 0
    for section in split_sections(text):
        yield done / max(len(text), 1)
        done += len(section)
        transformed = transform(section)
        if transformed != section:
            changed = True
        result.write(transformed.encode())
    return result.getvalue() if changed else None


def _unwrap_and_compose(text: str) -> str:
    """Unwrap, and restore NFC, since a join can bring a letter and an accent together."""
    unwrapped = unwrap(text)
    return text if unwrapped is text else unicodedata.normalize("NFC", unwrapped)


def _remove_boilerplate(text: str, notes: list[str]) -> str:
    """Remove every Project Gutenberg header and licence, and the blank lines at either end."""
    while True:
        stripped = _strip_gutenberg(text)
        if len(stripped) >= len(text):
            return text.strip("\n")
        add_note(notes, "Removed Project Gutenberg’s header and licence")
        text = stripped


def _strip_gutenberg(text: str) -> str:
    """Keep the books between Project Gutenberg's markers, and any other writing around them."""
    markers = list(_GUTENBERG_MARKER.finditer(text))
    if not markers:
        return text
    kept = []
    start = 0
    in_book = markers[0]["edge"] == "END"
    for marker in markers:
        piece = text[start : marker.start()]
        kept += [_strip_credits(piece)] if in_book else _writing_around_boilerplate(piece)
        start = marker.end()
        in_book = marker["edge"] != "END"
    piece = text[start:]
    kept += [_strip_credits(piece)] if in_book else _writing_around_boilerplate(piece)
    return "\n\n".join(piece.strip("\n").rstrip() for piece in kept if piece.strip())


def _strip_credits(book: str) -> str:
    """Remove the transcribers' credit from the start of a book, and the sign-off from its end."""
    credit = _GUTENBERG_CREDIT.match(book)
    sign_off = _GUTENBERG_SIGN_OFF.search(book, max(0, len(book) - _MAX_BOILERPLATE_GAP))
    start = credit.end() if credit else 0
    end = sign_off.start() if sign_off else len(book)
    return book[start:end]


def _writing_around_boilerplate(text: str) -> list[str]:
    """Find other writing that was pasted before the header or after the licence."""
    mentions = [mention.start() for mention in _GUTENBERG_NAME.finditer(text)]
    if not mentions:
        return [text] if len(text) > _MAX_BOILERPLATE_GAP else []
    before = text[: mentions[0]].rpartition("\n")[0]
    after = text[mentions[-1] :].partition("\n\n")[2]
    return [piece for piece in (before, after) if len(piece) > _MAX_BOILERPLATE_GAP]
