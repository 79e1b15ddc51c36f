"""A text file as the editor holds it, so that saving changes only what the user changed."""

import codecs
import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from desktop_app.core.document.line_endings import normalise_line_endings, restore_line_endings
from desktop_app.core.document.saving import write_document
from engine.errors import UnderstudyError
from engine.text.documents import ReadProgress, Skipped, Source, UnreadableError

MAX_CHARACTERS = 20_000_000  # Qt's editor would freeze the window over much more.
_BOMS = {  # UTF-32 first, because its BOM starts with that of UTF-16.
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_DOCUMENT_SUFFIXES = {".doc", ".docx", ".odt", ".rtf", ".epub", ".pdf", ".pages", ".understudy"}
_HTML_SUFFIXES = {".htm", ".html", ".xhtml"}
_DOCUMENT_SIGNATURES = (b"PK\x03\x04", b"%PDF-", b"{\\rtf", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class TextFile:
    path: Path | None = None
    raw_text: str = ""  # With the file's own line ends.
    encoding: str = "utf-8"
    bom: bytes = b""  # The byte order mark, if the file has one.
    is_plain: bool = True  # False for text drawn out of a document, which saving would destroy.
    fingerprint: str = ""  # Of the file, when it was last read or saved.

    @property
    def name(self) -> str:
        return self.path.name if self.path else "Untitled"

    @property
    def text(self) -> str:
        return normalise_line_endings(self.raw_text)

    def with_text(self, text: str) -> Self:
        return replace(self, raw_text=restore_line_endings(self.raw_text, text))

    def is_missing(self) -> bool:
        return self.path is not None and not os.path.exists(self.path)  # noqa: PTH110

    def changed_on_disk(self) -> bool:
        if self.path is None:
            return False
        try:
            return _fingerprint(self.path.read_bytes()) != self.fingerprint
        except OSError:
            return False  # There is nothing that saving could destroy.

    def matches_disk(self) -> bool:
        """Return whether the file is there, and as it was when it was read or saved."""
        return self.path is not None and not self.is_missing() and not self.changed_on_disk()

    def save(self, text: str, path: Path) -> Self:
        """Write `text` with this file's encoding and line endings, and return the new state."""
        if _is_document(path) or (not self.is_plain and path == self.path):
            raise UnderstudyError(
                f"“{path.name}” is not a plain text file, and Understudy saves only plain text. "
                "Choose a name that ends in .txt."
            )
        if os.access(path, os.F_OK) and not os.access(path, os.W_OK):  # Replacing it would work.
            raise UnderstudyError(f"“{path.name}” is read-only. Save it under another name.")
        saved = replace(self.with_text(text), path=path, is_plain=True)
        if not _can_encode(saved.raw_text, saved.encoding):
            saved = replace(saved, encoding="utf-8", bom=b"")
        data = saved.bom + saved.raw_text.encode(saved.encoding, "replace")
        write_document(path, data)
        return replace(saved, fingerprint=_fingerprint(data))


def read_text_file(path: Path) -> TextFile:
    """Read a plain file exactly, or else a document's text. Its imports are slow."""
    if os.path.isdir(path):  # noqa: PTH112 Unlike Path's, it never raises.
        raise UnderstudyError(f"“{path.name}” is a folder. Open one of the files in it.")
    file = _read_plain(path)
    if file is None:
        file = TextFile(path, _read_document(path), is_plain=False)
    _check_size(path, len(file.text))
    return file


def _read_plain(path: Path) -> TextFile | None:
    """Read the file, if it is text that would be written back byte for byte."""
    from engine.text.charsets import detect_encoding

    try:
        if not path.is_file() or _is_document(path) or path.suffix.lower() in _HTML_SUFFIXES:
            return None
        _check_size(path, path.stat().st_size // 4 - 1)  # At most four bytes each, after a BOM.
        whole = path.read_bytes()
        bom = next(filter(whole.startswith, _BOMS), b"")
        data = whole.removeprefix(bom)
        encoding = _BOMS.get(bom, "utf-8")
        if not (bom or _round_trips(data, encoding)):
            encoding = detect_encoding(data)
    except OSError, UnreadableError:
        return None  # Reading it as a document gives the words for why.
    if not _round_trips(data, encoding):
        return None
    text = data.decode(encoding)
    return TextFile(path, text, encoding=encoding, bom=bom, fingerprint=_fingerprint(whole))


def _read_document(path: Path) -> str:
    from engine.text.reading import read_sources

    events = read_sources([Source(path)], verbatim=True)
    found = next(event for event in events if not isinstance(event, ReadProgress))
    if isinstance(found, Skipped):
        raise UnderstudyError(found.reason)
    return found.text


def _check_size(path: Path, characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise UnderstudyError(f"“{path.name}” is too long to edit here. You can still train on it.")


def _fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _round_trips(data: bytes, encoding: str) -> bool:
    text = data.decode(encoding, "replace")
    return "\0" not in text and text.encode(encoding, "replace") == data


def _can_encode(text: str, encoding: str) -> bool:
    """Check by a round trip, because some codecs swap in a look-alike rather than fail."""
    return text.encode(encoding, "replace").decode(encoding, "replace") == text


def _is_document(path: Path) -> bool:
    if path.suffix.lower() in _DOCUMENT_SUFFIXES:
        return True
    try:
        with path.open("rb") as file:
            return file.read(8).startswith(_DOCUMENT_SIGNATURES)
    except OSError:
        return False
