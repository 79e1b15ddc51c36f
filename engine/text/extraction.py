"""Tell what kind of file this is, by its content first and its name second, and get its text."""

import re
from dataclasses import dataclass
from pathlib import Path

from engine.text.decoding import decode, detect_encoding
from engine.text.documents import Source
from engine.text.formats import archives
from engine.text.formats.delimited import csv_records
from engine.text.formats.epub import read_epub
from engine.text.formats.html import read_html
from engine.text.formats.jsonl import is_json_lines, json_records
from engine.text.formats.markdown import read_markdown
from engine.text.formats.office import read_docx, read_odt, read_rtf
from engine.text.formats.pdf import read_pdf
from engine.text.formats.tables import Table, read_table
from engine.text.work import Unreadable, Work

SIZE_LIMIT = 1_000_000_000  # Bytes of text in all.
OVER_THE_LIMIT = "more than 1 GB of text, which is the limit"

_HTML = (".html", ".htm", ".xhtml")
_MARKDOWN = (".md", ".markdown", ".mdown")
_CSV = (".csv", ".tsv")
_JSON = (".jsonl", ".ndjson", ".json")
_DOCUMENTS = (".docx", ".odt", ".rtf", ".epub", ".pdf")
SUFFIXES = (".txt", ".text", *_MARKDOWN, *_HTML, *_DOCUMENTS, *_CSV, *_JSON)

_HEAD_BYTES = 8192
_SIGNATURES = {
    "zip": re.compile(rb"PK\x03\x04"),
    "PDF": re.compile(rb"(\xef\xbb\xbf)?\s*%PDF-\d"),
    "RTF": re.compile(rb"(\xef\xbb\xbf)?\s*\{\\rtf"),
    "old Office": re.compile(rb"\xd0\xcf\x11\xe0"),
}
_WEB_PAGE = re.compile(r"(?is)\s*(<\?xml[^>]*>\s*)?(<!--.{0,500}?-->\s*)?<(!doctype html|html)")


@dataclass(frozen=True)
class Extracted:
    text: str
    encoding: str | None = None
    table: Table | None = None


def identify(path: Path, encoding: str | None = None) -> str:
    """The kind of document that a file's first bytes announce, or else "text"."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    for kind, signature in _SIGNATURES.items():
        if signature.match(head):
            return kind
    if not encoding and path.stat().st_size > 32 * _HEAD_BYTES and head.strip(b"\0"):
        detect_encoding(head)  # Refuses a photograph or a film without loading it.
    return "text"


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > SIZE_LIMIT:
        raise Unreadable(f"holds {OVER_THE_LIMIT}")
    return path.read_bytes()


def extract(path: Path, source: Source, notes: list[str], *, verbatim: bool) -> Work[Extracted]:
    kind = identify(path, source.encoding) if source.data is None else "text"
    try:
        if kind == "text":
            return (yield from _read_text(path, source, notes, verbatim))
        if kind == "zip":
            return Extracted((yield from _read_archive(path, notes)))
        if kind == "PDF":
            return Extracted((yield from read_pdf(path, notes)))
        if kind == "RTF":
            return Extracted(read_rtf(read_bytes(path).removeprefix(b"\xef\xbb\xbf").lstrip()))
    except (Unreadable, MemoryError, PermissionError, FileNotFoundError):
        raise
    except Exception as error:  # Parsers meet a damaged file with errors of every type.
        raise Unreadable("is damaged or incomplete, and cannot be read") from error
    if path.suffix.lower() == ".docx":  # Word wraps an encrypted document in its old format.
        raise Unreadable(f"{archives.LOCKED}, in the DOCX format")
    raise Unreadable("is in an old Office format: save it as DOCX or CSV first")


def _read_archive(path: Path, notes: list[str]) -> Work[str]:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        kind = archives.identify_archive(archive)
        if archives.unpacked_text_size(archive) > SIZE_LIMIT:
            raise Unreadable(f"unpacks to {OVER_THE_LIMIT}")
        if kind == "EPUB":
            return (yield from read_epub(archive, notes))
        archives.check_memory(archive)
    return (yield from (read_docx if kind == "DOCX" else read_odt)(path, notes))


def _read_text(path: Path, source: Source, notes: list[str], verbatim: bool) -> Work[Extracted]:
    suffix = path.suffix.lower()
    text, encoding = decode(
        read_bytes(path) if source.data is None else source.data, source.encoding, notes
    )
    if not text or text.isspace():
        raise Unreadable("has only blank lines" if text else "is empty")

    if _WEB_PAGE.match(text[:2000]) or (suffix in _HTML and re.search("<[a-zA-Z]", text)):
        return Extracted((yield from read_html(text)), encoding)
    if verbatim and source.column is None:
        return Extracted(text, encoding)
    if suffix in _JSON or is_json_lines(text):
        records = json_records(text, notes)
    elif suffix in _CSV or (source.column is not None and path == source.path):
        records = csv_records(text, notes)
    elif suffix in _MARKDOWN and not verbatim:
        return Extracted((yield from read_markdown(text, notes)), encoding)
    else:
        return Extracted(text, encoding)
    table = yield from read_table(records, len(text), source.column, notes, verbatim=verbatim)
    del text
    return Extracted("\n\n".join(table.rows), encoding, table)
