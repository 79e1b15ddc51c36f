"""Identifies and sizes the zip files that DOCX, ODT and EPUB documents are."""

from typing import TYPE_CHECKING

from engine.text.documents import UnreadableError

if TYPE_CHECKING:
    from zipfile import ZipFile

PASSWORD_PROTECTED = "is protected by a password: save a copy without one"

_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".emf", ".mp3", ".mp4")
_ENCRYPTED_FLAG = 1
_MEMORY_PER_XML_BYTE = 8  # About what a parsed tree takes.


def detect_archive_format(archive: ZipFile) -> str:
    """Return "DOCX", "EPUB" or "ODT", and refuse any other archive."""
    names = set(archive.namelist())
    if any(entry.flag_bits & _ENCRYPTED_FLAG for entry in archive.infolist()):
        raise UnreadableError(PASSWORD_PROTECTED)
    if any(name.startswith("word/") for name in names) and "[Content_Types].xml" in names:
        return "DOCX"
    if "META-INF/container.xml" in names:
        return "EPUB"
    if "mimetype" in names and b"opendocument.text" in _read_head(archive, "mimetype"):
        if b"encryption-data" in _read_head(archive, "META-INF/manifest.xml"):
            raise UnreadableError(PASSWORD_PROTECTED)
        return "ODT"
    if "xl/workbook.xml" in names or "content.xml" in names:
        raise UnreadableError("is a spreadsheet or a presentation: save it as CSV or PDF first")
    raise UnreadableError("is an archive, not a document: unpack it, or export its text")


def unpacked_text_size(archive: ZipFile) -> int:
    """Add up the declared sizes of all but the media. zipfile never returns more than those."""
    entries = archive.infolist()
    return sum(entry.file_size for entry in entries if not entry.filename.lower().endswith(_MEDIA))


def check_memory(archive: ZipFile) -> None:
    """Raise MemoryError if the document would not fit, since its library loads it all at once."""
    import psutil

    unpacked_size = sum(entry.file_size for entry in archive.infolist())
    needed = unpacked_size + _MEMORY_PER_XML_BYTE * unpacked_text_size(archive)
    if needed > psutil.virtual_memory().available:
        raise MemoryError


def _read_head(archive: ZipFile, name: str) -> bytes:
    with archive.open(name) as entry:
        return entry.read(100_000)
