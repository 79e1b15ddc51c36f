"""The lines of a PDF's text layer, with their places on the page."""

import re
import threading
import unicodedata
from bisect import bisect_left
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from engine.text.formats.archives import LOCKED
from engine.text.formats.typesetting import Line, drop_furniture, flow
from engine.text.tidying import JOINED, note
from engine.text.work import Unreadable, Work, counted

_PDFIUM = threading.Lock()  # PDFium crashes if two threads enter it, even for different files.
_HYPHENS = "\x02\xad\ufffe"  # PDFium's marks for a hyphen that ends a line.
_LINE = re.compile(f"[^\\s{_HYPHENS}][^\r\n{_HYPHENS}]*[{_HYPHENS}]?")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
# Ligatures, Arabic letter shapes and Chinese radicals that stand in for ordinary characters.
_GLYPHS = re.compile("[\u2e80-\u2fdf\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc]+")


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def is_below(self, other: "_Box") -> bool:
        return self.height > 0 and other.bottom - self.bottom > 0.7 * max(self.height, other.height)


def read_pdf(path: Path, notes: list[str]) -> Work[str]:
    pages = yield from _read_pages(path)
    if not any(pages):
        raise Unreadable("is a scan with no text layer: run it through text recognition (OCR)")
    if blank := pages.count([]):
        note(notes, f"Found no text on {counted(blank, 'page')}")
    lines = drop_furniture(pages)
    if len(lines) < sum(map(len, pages)):
        note(notes, "Removed page numbers and running heads")
    text = flow(lines)
    if len(text.replace("\n\n", "\n").split("\n")) < len(lines):
        note(notes, JOINED)
    return _GLYPHS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)


def _read_pages(path: Path) -> Work[list[list[Line]]]:
    import pypdfium2

    with path.open("rb") as file:
        try:
            with _PDFIUM:
                document = pypdfium2.PdfDocument(file)
                count = len(document)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                raise Unreadable(LOCKED) from error
            raise
        try:
            pages = []
            for number in range(count):
                yield number / count
                with _PDFIUM:
                    page = document[number]
                    pages.append(_read_lines(page.get_textpage(), number))
                    page.close()
            return pages
        finally:
            with _PDFIUM:
                document.close()


def _read_lines(layer: Any, page: int) -> list[Line]:
    import pypdfium2

    text = layer.get_text_range(errors="replace")
    # PDFium counts in UTF-16 units, so each character beyond them moves the rest along by one.
    beyond = [match.start() for match in _ASTRAL.finditer(text)]

    def box(position: int) -> _Box:
        offset = position + bisect_left(beyond, position)
        index = pypdfium2.raw.FPDFText_GetCharIndexFromTextIndex(layer, offset)
        return _Box(*layer.get_charbox(max(0, index), loose=True))

    lines = []
    for match in _LINE.finditer(text):
        starts = [match.start()]
        final = match.start() + len(match[0].rstrip()) - 1
        if box(final).is_below(box(match.start())):  # PDFium ran some lines together.
            inked = [(at, box(at)) for at in range(*match.span()) if not text[at].isspace()]
            starts += [at for (_, before), (at, here) in pairwise(inked) if here.is_below(before)]
        for start, end in pairwise([*starts, match.end()]):
            words = text[start:end].rstrip()
            first, last = box(start), box(start + len(words) - 1)
            plain = min(first, last, key=lambda end: end.height or inf)  # Not a drop capital.
            if words[-1] in _HYPHENS:
                words = words[:-1] + "-"
            left, right = min(first.left, last.left), max(first.right, last.right)
            lines.append(Line(words, page, left, right, plain.bottom, plain.height))
    return lines
