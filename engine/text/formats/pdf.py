"""Reads a PDF's text layer with PDFium, as lines with their places on the page."""

import re
import threading
import unicodedata
from bisect import bisect_left
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from engine.text.documents import UnreadableError, add_note, pluralise
from engine.text.formats.archives import PASSWORD_PROTECTED
from engine.text.formats.pdf_layout import PdfLine, reflow, remove_headers_footers
from engine.text.progress import WithProgress
from engine.text.unwrapping import UNWRAPPED_NOTE

_PDFIUM_LOCK = threading.Lock()  # PDFium crashes if two threads enter it, even for different files.
_HYPHENS = "\x02\xad\ufffe"  # PDFium's marks for a hyphen that ends a line.
_LINE = re.compile(f"[^\\s{_HYPHENS}][^\r\n{_HYPHENS}]*[{_HYPHENS}]?")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
# Ligatures, Arabic letter shapes and Chinese radicals that stand in for ordinary characters.
_PRESENTATION_FORMS = re.compile("[\u2e80-\u2fdf\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc]+")


class _CharBox(NamedTuple):
    """A character's bounding box, in points from the bottom left of the page."""

    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def is_below(self, other: _CharBox) -> bool:
        return self.height > 0 and other.bottom - self.bottom > 0.7 * max(self.height, other.height)


def read_pdf(path: Path, notes: list[str]) -> WithProgress[str]:
    pages = yield from _read_pages(path)
    if not any(pages):
        raise UnreadableError("is a scan with no text layer: run it through text recognition (OCR)")
    blank_pages = pages.count([])
    if blank_pages:
        add_note(notes, f"Found no text on {pluralise(blank_pages, 'page')}")
    lines = remove_headers_footers(pages)
    if len(lines) < sum(map(len, pages)):
        add_note(notes, "Removed page numbers and running heads")
    text = reflow(lines)
    reflowed_line_count = text.replace("\n\n", "\n").count("\n") + 1
    if reflowed_line_count < len(lines):
        add_note(notes, UNWRAPPED_NOTE)
    return _PRESENTATION_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)


def _read_pages(path: Path) -> WithProgress[list[list[PdfLine]]]:
    import pypdfium2

    with path.open("rb") as file:
        try:
            with _PDFIUM_LOCK:
                document = pypdfium2.PdfDocument(file)
                page_count = len(document)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                raise UnreadableError(PASSWORD_PROTECTED) from error
            raise
        try:
            pages = []
            for page_index in range(page_count):
                yield page_index / page_count
                with _PDFIUM_LOCK:
                    page = document[page_index]
                    pages.append(_read_lines(page.get_textpage(), page_index))
                    page.close()
            return pages
        finally:
            with _PDFIUM_LOCK:
                document.close()


def _read_lines(text_page: Any, page_index: int) -> list[PdfLine]:
    """Read a page's lines, placing each by the boxes of its first and last characters."""
    import pypdfium2

    text = text_page.get_text_range(errors="replace")
    # PDFium counts in UTF-16 units, so each astral character moves the rest along by one.
    astral_positions = [match.start() for match in _ASTRAL.finditer(text)]

    def box_at(position: int) -> _CharBox:
        utf16_offset = position + bisect_left(astral_positions, position)
        index = pypdfium2.raw.FPDFText_GetCharIndexFromTextIndex(text_page, utf16_offset)
        return _CharBox(*text_page.get_charbox(max(0, index), loose=True))

    def line_starts(match: re.Match[str]) -> list[int]:
        """Find where the lines in a match start, since PDFium sometimes runs several together."""
        starts = [match.start()]
        last_position = match.start() + len(match[0].rstrip()) - 1
        if box_at(last_position).is_below(box_at(match.start())):
            boxes = {at: box_at(at) for at in range(*match.span()) if not text[at].isspace()}
            starts += [at for before, at in pairwise(boxes) if boxes[at].is_below(boxes[before])]
        return starts

    lines = []
    for match in _LINE.finditer(text):
        for start, end in pairwise([*line_starts(match), match.end()]):
            line_text = text[start:end].rstrip()
            first = box_at(start)
            last = box_at(start + len(line_text) - 1)
            smaller = min(first, last, key=lambda box: box.height or inf)  # Not a drop capital.
            if line_text[-1] in _HYPHENS:
                line_text = line_text[:-1] + "-"
            line = PdfLine(
                line_text,
                page_index,
                left=min(first.left, last.left),
                right=max(first.right, last.right),
                bottom=smaller.bottom,
                height=smaller.height,
            )
            lines.append(line)
    return lines
