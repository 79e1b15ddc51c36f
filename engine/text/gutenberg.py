"""Remove Project Gutenberg's header and licence, from one book or several in a row."""

import re

_MARKER = re.compile(
    r"\*(?:\*\* ?(START|END) OF TH(?:E|IS) (?:COPYRIGHTED )?PROJECT\sGUTENBERG"
    r"(?:[^*]{0,300}\*\*\*|.*)|END\* ?THE SMALL PRINT.*)"
)
_MENTION = re.compile(r"(?i)project\sgutenberg")
_CREDIT = re.compile(r"\s*(?:Produced by|E-?text prepared by|Transcribed from) (?:.+\n){1,6}\n")
_SIGN_OFF = re.compile(r"(?im)^ *End of (?:th(?:e|is) )?Project Gutenberg")
_LEEWAY = 2000  # Boilerplate never goes this many characters without naming the project.


def strip_gutenberg(text: str) -> str:
    markers = list(_MARKER.finditer(text))
    if not markers:
        return text
    kept = []
    start, inside = 0, markers[0][1] == "END"
    for marker in markers:
        piece = text[start : marker.start()]
        kept += [_book(piece)] if inside else _around_boilerplate(piece)
        start, inside = marker.end(), marker[1] != "END"
    kept += [_book(text[start:])] if inside else _around_boilerplate(text[start:])
    return "\n\n".join(piece.strip("\n").rstrip() for piece in kept if piece.strip())


def _book(text: str) -> str:
    credit = _CREDIT.match(text)
    sign_off = _SIGN_OFF.search(text, max(0, len(text) - _LEEWAY))
    return text[credit.end() if credit else 0 : sign_off.start() if sign_off else None]


def _around_boilerplate(text: str) -> list[str]:
    """Other writing that was pasted before the header or after the licence."""
    mentions = [mention.start() for mention in _MENTION.finditer(text)]
    if not mentions:
        return [text] if len(text) > _LEEWAY else []
    before = text[: mentions[0]].rpartition("\n")[0]
    after = text[mentions[-1] :].partition("\n\n")[2]
    return [piece for piece in (before, after) if len(piece) > _LEEWAY]
