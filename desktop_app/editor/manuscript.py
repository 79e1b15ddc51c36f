"""A text file as the editor holds it, so that saving changes only what the user changed. No Qt."""

import codecs
import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from desktop_app.editor.line_ends import unified, with_line_ends_of
from desktop_app.editor.saving import write_document
from engine.errors import UnderstudyError
from engine.text.documents import Reading, Skipped, Source
from engine.text.work import Unreadable

LARGEST_CHARACTERS = 20_000_000  # Qt's editor would freeze the window over much more.
_MARKS = {  # UTF-32 first, because its mark starts with that of UTF-16.
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_DOCUMENT_SUFFIXES = {".doc", ".docx", ".odt", ".rtf", ".epub", ".pdf", ".pages", ".understudy"}
_PAGE_SUFFIXES = {".htm", ".html", ".xhtml"}
_DOCUMENT_STARTS = (b"PK\x03\x04", b"%PDF-", b"{\\rtf", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Manuscript:
    path: Path | None = None
    stored: str = ""  # With the file's own line ends.
    encoding: str = "utf-8"
    mark: bytes = b""  # The byte order mark, if the file has one.
    plain: bool = True  # False for text drawn out of a document, which saving would destroy.
    fingerprint: str = ""  # Of the file, when it was last read or saved.

    @property
    def name(self) -> str:
        return self.path.name if self.path else "Untitled"

    @property
    def text(self) -> str:
        return unified(self.stored)

    def edited(self, text: str) -> "Manuscript":
        return replace(self, stored=with_line_ends_of(self.stored, text))

    def is_gone(self) -> bool:
        return self.path is not None and not os.path.exists(self.path)  # noqa: PTH110

    def changed_outside(self) -> bool:
        try:
            return (
                self.path is not None and _fingerprint(self.path.read_bytes()) != self.fingerprint
            )
        except OSError:
            return False  # There is nothing that saving could destroy.

    def is_on_disk(self) -> bool:
        """Whether its file is there, and as it was when it was read or saved."""
        return self.path is not None and not self.is_gone() and not self.changed_outside()

    def save(self, text: str, path: Path) -> "Manuscript":
        if _is_document(path) or (not self.plain and path == self.path):
            raise UnderstudyError(
                f"“{path.name}” is not a plain text file, and Understudy saves only plain text. "
                "Choose a name that ends in .txt."
            )
        if os.access(path, os.F_OK) and not os.access(path, os.W_OK):  # Replacing it would work.
            raise UnderstudyError(f"“{path.name}” is read-only. Save it under another name.")
        saved = replace(self.edited(text), path=path, plain=True)
        if not _fits(saved.stored, saved.encoding):
            saved = replace(saved, encoding="utf-8", mark=b"")
        data = saved.mark + saved.stored.encode(saved.encoding, "replace")
        write_document(path, data)
        return replace(saved, fingerprint=_fingerprint(data))


def read_manuscript(path: Path) -> Manuscript:
    """Runs on the file worker, which also bears the slow imports."""
    if os.path.isdir(path):  # noqa: PTH112 Unlike Path's, it never raises.
        raise UnderstudyError(f"“{path.name}” is a folder. Open one of the files in it.")
    manuscript = _read_plain(path)
    if manuscript is None:
        manuscript = Manuscript(path, _read_document(path), plain=False)
    _check_size(path, len(manuscript.text))
    return manuscript


def _read_plain(path: Path) -> Manuscript | None:
    """The file, if it is text that would be written back byte for byte."""
    from engine.text.decoding import detect_encoding

    try:
        if not path.is_file() or _is_document(path) or path.suffix.lower() in _PAGE_SUFFIXES:
            return None
        _check_size(path, path.stat().st_size // 4 - 1)  # At most four bytes each, after a mark.
        whole = path.read_bytes()
        mark = next(filter(whole.startswith, _MARKS), b"")
        data = whole.removeprefix(mark)
        encoding = _MARKS.get(mark, "utf-8")
        if not (mark or _is_exact(data, encoding)):
            encoding = detect_encoding(data)
    except (OSError, Unreadable):
        return None  # Reading it as a document gives the words for why.
    if not _is_exact(data, encoding):
        return None
    return Manuscript(path, data.decode(encoding), encoding, mark, fingerprint=_fingerprint(whole))


def _read_document(path: Path) -> str:
    from engine.text.reading import read_sources

    events = read_sources([Source(path)], verbatim=True)
    found = next(event for event in events if not isinstance(event, Reading))
    if isinstance(found, Skipped):
        raise UnderstudyError(found.reason)
    return found.text


def _check_size(path: Path, characters: int) -> None:
    if characters > LARGEST_CHARACTERS:
        raise UnderstudyError(f"“{path.name}” is too long to edit here. You can still train on it.")


def _fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _is_exact(data: bytes, encoding: str) -> bool:
    text = data.decode(encoding, "replace")
    return "\0" not in text and text.encode(encoding, "replace") == data


def _fits(text: str, encoding: str) -> bool:
    """Some codecs swap a character for a look-alike rather than fail, so read it back."""
    return text.encode(encoding, "replace").decode(encoding, "replace") == text


def _is_document(path: Path) -> bool:
    if path.suffix.lower() in _DOCUMENT_SUFFIXES:
        return True
    try:
        with path.open("rb") as file:
            return file.read(8).startswith(_DOCUMENT_STARTS)
    except OSError:
        return False
