"""The zip files that DOCX, ODT and EPUB documents are."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.text.work import Unreadable

if TYPE_CHECKING:
    from zipfile import ZipFile

LOCKED = "is protected by a password: save a copy without one"

_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".emf", ".mp3", ".mp4")
_PARSED_GROWTH = 8  # A parsed tree takes about this many times the size of its XML.


def identify_archive(archive: ZipFile) -> str:
    names = set(archive.namelist())
    if any(entry.flag_bits & 1 for entry in archive.infolist()):
        raise Unreadable(LOCKED)
    if any(name.startswith("word/") for name in names) and "[Content_Types].xml" in names:
        return "DOCX"
    if "META-INF/container.xml" in names:
        return "EPUB"
    if "mimetype" in names and b"opendocument.text" in _start(archive, "mimetype"):
        if b"encryption-data" in _start(archive, "META-INF/manifest.xml"):
            raise Unreadable(LOCKED)
        return "ODT"
    if "xl/workbook.xml" in names or "content.xml" in names:
        raise Unreadable("is a spreadsheet or a presentation: save it as CSV or PDF first")
    raise Unreadable("is an archive, not a document: unpack it, or export its text")


def unpacked_text_size(archive: ZipFile) -> int:
    """Known without unpacking, since zipfile never returns more than an entry declares."""
    entries = archive.infolist()
    return sum(entry.file_size for entry in entries if not entry.filename.lower().endswith(_MEDIA))


def check_memory(archive: ZipFile) -> None:
    """The word processors' libraries load a whole document at once."""
    import psutil

    everything = sum(entry.file_size for entry in archive.infolist())
    needed = everything + _PARSED_GROWTH * unpacked_text_size(archive)
    if needed > psutil.virtual_memory().available:
        raise MemoryError


def _start(archive: ZipFile, name: str) -> bytes:
    with archive.open(name) as entry:
        return entry.read(100_000)
