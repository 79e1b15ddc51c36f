"""Reads the chapters of an e-book, in reading order."""

import posixpath
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from engine.text.charsets import decode
from engine.text.documents import UnreadableError, add_note, pluralise
from engine.text.formats.html import read_html
from engine.text.progress import WithProgress, scale_progress

if TYPE_CHECKING:
    from zipfile import ZipFile


def read_epub(archive: ZipFile, notes: list[str]) -> WithProgress[str]:
    spine = _read_spine(archive)
    names = set(archive.namelist())
    if "META-INF/encryption.xml" in names:  # Books without DRM have one too, for their fonts.
        encryption = _parse_xml(archive, "META-INF/encryption.xml")
        encrypted = encryption.iterfind(".//{*}CipherReference")
        if any(unquote(reference.get("URI", "")) in spine for reference in encrypted):
            raise UnreadableError("is locked by its seller’s copy protection (DRM)")
    present = [name for name in spine if name in names]
    if len(present) < len(spine):
        add_note(notes, "Left out " + pluralise(len(spine) - len(present), "missing chapter"))
    chapters = []
    for index, name in enumerate(present):
        markup, _ = decode(archive.read(name), encoding=None, notes=notes)
        start = index / len(present)
        end = (index + 1) / len(present)
        chapter = yield from scale_progress(read_html(markup), start, end)
        if chapter.strip():
            chapters.append(chapter)
    return "\n\n".join(chapters)


def _read_spine(archive: ZipFile) -> list[str]:
    """List the chapters' paths in the archive, in reading order, without the table of contents."""
    container = _parse_xml(archive, "META-INF/container.xml")
    package_path = container.find(".//{*}rootfile").get("full-path")
    package = _parse_xml(archive, package_path)
    folder = posixpath.dirname(package_path)
    paths = {
        item.get("id"): posixpath.join(folder, unquote(item.get("href")))
        for item in package.iterfind("{*}manifest/{*}item")
        if "html" in item.get("media-type", "html") and "nav" not in item.get("properties", "")
    }
    ids = dict.fromkeys(item.get("idref") for item in package.iterfind("{*}spine/{*}itemref"))
    return [posixpath.normpath(paths[item_id]) for item_id in ids if item_id in paths]


def _parse_xml(archive: ZipFile, name: str) -> Any:
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, recover=True)
    with archive.open(name) as entry:
        return etree.parse(entry, parser).getroot()
