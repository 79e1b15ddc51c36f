"""The lines of a PDF's text layer, with their places on the page."""

import re
import threading
import unicodedata
from pathlib import Path
from typing import Any

from engine.text.formats.archives import LOCKED
from engine.text.formats.typesetting import Line, drop_furniture, flow
from engine.text.tidying import JOINED, note
from engine.text.work import Unreadable, Work, counted

_PDFIUM = threading.Lock()  # PDFium crashes if two threads enter it, even for different files.
_HYPHENS = "\x02\xad\ufffe"  # PDFium's marks for a hyphen that ends a line.
_LINE = re.compile(f"[^\\s{_HYPHENS}][^\r\n{_HYPHENS}]*[{_HYPHENS}]?")
_LIGATURE = re.compile("[\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc]+")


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
    return _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)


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

    def box(offset: int) -> tuple[float, float, float, float]:
        index = pypdfium2.raw.FPDFText_GetCharIndexFromTextIndex(layer, offset)
        return layer.get_charbox(max(0, index), loose=True)

    def units(text: str) -> int:
        return len(text.encode("utf-16-le")) // 2  # PDFium counts in these.

    text = layer.get_text_range(errors="replace")
    lines = []
    position = offset = 0
    for match in _LINE.finditer(text):
        offset += units(text[position : match.start()])
        position = match.start()
        words = match[0].rstrip()
        first, last = box(offset), box(offset + units(words) - 1)
        # Of the two ends, the smaller is not a drop capital.
        _, bottom, _, top = min(first, last, key=lambda box: box[3] - box[1] or float("inf"))
        if words[-1] in _HYPHENS:
            words = words[:-1] + "-"
        left, right = min(first[0], last[0]), max(first[2], last[2])
        lines.append(Line(words, page, left, right, bottom, top - bottom))
    return lines
