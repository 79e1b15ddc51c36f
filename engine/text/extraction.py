"""Detects a file's format, by its content first and its name second, and extracts its text."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from engine.text.charsets import decode, detect_encoding
from engine.text.documents import Source, UnreadableError
from engine.text.formats import archives
from engine.text.formats.csv import read_csv_rows
from engine.text.formats.epub import read_epub
from engine.text.formats.html import read_html
from engine.text.formats.jsonl import is_json_lines, read_json_rows
from engine.text.formats.markdown import read_markdown
from engine.text.formats.office import read_docx, read_odt, read_rtf
from engine.text.formats.pdf import read_pdf
from engine.text.formats.tables import TextColumn, read_text_column
from engine.text.progress import WithProgress

SIZE_LIMIT = 1_000_000_000  # Bytes of text in all.
OVER_THE_LIMIT = "more than 1 GB of text, which is the limit"

_HTML = (".html", ".htm", ".xhtml")
_MARKDOWN = (".md", ".markdown", ".mdown")
_CSV = (".csv", ".tsv")
_JSON = (".jsonl", ".ndjson", ".json")
_DOCUMENTS = (".docx", ".odt", ".rtf", ".epub", ".pdf")
SUFFIXES = (".txt", ".text", *_MARKDOWN, *_HTML, *_DOCUMENTS, *_CSV, *_JSON)

_HEAD_BYTES = 8192
_MAGIC_NUMBERS = {
    "zip": re.compile(rb"PK\x03\x04"),
    "PDF": re.compile(rb"(\xef\xbb\xbf)?\s*%PDF-\d"),
    "RTF": re.compile(rb"(\xef\xbb\xbf)?\s*\{\\rtf"),
    "old Office": re.compile(rb"\xd0\xcf\x11\xe0"),
}
_HTML_START = re.compile(r"(?is)\s*(<\?xml[^>]*>\s*)?(<!--.{0,500}?-->\s*)?<(!doctype html|html)")
_HTML_TAG = re.compile("<[a-zA-Z]")


@dataclass(frozen=True)
class ExtractedText:
    """A file's text before cleaning."""

    text: str
    encoding: str | None = None
    table: TextColumn | None = None


def detect_format(path: Path, encoding: str | None = None) -> str:
    """Name the format that a file's first bytes announce, or else "text"."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    for name, magic_number in _MAGIC_NUMBERS.items():
        if magic_number.match(head):
            return name
    if not encoding and path.stat().st_size > 32 * _HEAD_BYTES and head.strip(b"\0"):
        detect_encoding(head)  # Refuses a photograph or a film without loading it.
    return "text"


def read_within_limit(path: Path) -> bytes:
    if path.stat().st_size > SIZE_LIMIT:
        raise UnreadableError(f"holds {OVER_THE_LIMIT}")
    return path.read_bytes()


def extract_text(
    path: Path, source: Source, notes: list[str], *, verbatim: bool
) -> WithProgress[ExtractedText]:
    """Read a file with the reader for its format."""
    file_format = detect_format(path, source.encoding) if source.data is None else "text"
    try:
        if file_format == "text":
            return (yield from _read_text_file(path, source, notes, verbatim=verbatim))
        if file_format == "zip":
            text = yield from _read_archive(path, notes)
            return ExtractedText(text)
        if file_format == "PDF":
            text = yield from read_pdf(path, notes)
            return ExtractedText(text)
        if file_format == "RTF":
            text = read_rtf(read_within_limit(path).removeprefix(codecs.BOM_UTF8).lstrip())
            return ExtractedText(text)
    except UnreadableError, MemoryError, PermissionError, FileNotFoundError:
        raise
    except Exception as error:  # Parsers meet a damaged file with errors of every type.
        raise UnreadableError("is damaged or incomplete, and cannot be read") from error
    if path.suffix.lower() == ".docx":  # Word wraps an encrypted document in its old format.
        raise UnreadableError(f"{archives.PASSWORD_PROTECTED}, in the DOCX format")
    raise UnreadableError("is in an old Office format: save it as DOCX or CSV first")


def _read_archive(path: Path, notes: list[str]) -> WithProgress[str]:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        file_format = archives.detect_archive_format(archive)
        if archives.unpacked_text_size(archive) > SIZE_LIMIT:
            raise UnreadableError(f"unpacks to {OVER_THE_LIMIT}")
        if file_format == "EPUB":
            return (yield from read_epub(archive, notes))
        archives.check_memory(archive)
    read = read_docx if file_format == "DOCX" else read_odt
    return (yield from read(path, notes))


def _read_text_file(
    path: Path, source: Source, notes: list[str], *, verbatim: bool
) -> WithProgress[ExtractedText]:
    """Read plain text, or a format that is stored as text: HTML, JSON, CSV or Markdown."""
    suffix = path.suffix.lower()
    # The bytes get no name here, so that `decode` can free them as it goes.
    text, encoding = decode(
        read_within_limit(path) if source.data is None else source.data, source.encoding, notes
    )
    if not text:
        raise UnreadableError("is empty")
    if text.isspace():
        raise UnreadableError("has only blank lines")

    if _HTML_START.match(text[:2000]) or (suffix in _HTML and _HTML_TAG.search(text)):
        text = yield from read_html(text)
        return ExtractedText(text, encoding)
    if verbatim and source.column is None:
        return ExtractedText(text, encoding)

    # Naming a column makes a table of one file, but not of every file in a folder.
    has_named_column = source.column is not None and path == source.path
    if suffix in _JSON or is_json_lines(text):
        rows = read_json_rows(text, notes)
    elif suffix in _CSV or has_named_column:
        rows = read_csv_rows(text, notes)
    elif suffix in _MARKDOWN and not verbatim:
        text = yield from read_markdown(text, notes)
        return ExtractedText(text, encoding)
    else:
        return ExtractedText(text, encoding)
    table = yield from read_text_column(
        rows, source.column, notes, total_characters=len(text), verbatim=verbatim
    )
    del text  # So that a large table is not held three times.
    return ExtractedText("\n\n".join(table.cells), encoding, table)
