"""The chapters of an e-book, in reading order."""

from __future__ import annotations

import posixpath
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from engine.text.decoding import decode
from engine.text.formats.html import read_html
from engine.text.tidying import note
from engine.text.work import Unreadable, Work, counted, scaled

if TYPE_CHECKING:
    from zipfile import ZipFile


def read_epub(archive: ZipFile, notes: list[str]) -> Work[str]:
    spine = _spine(archive)
    names = set(archive.namelist())
    if "META-INF/encryption.xml" in names:  # Books without DRM have one too, for their fonts.
        encrypted = _parse(archive, "META-INF/encryption.xml").iterfind(".//{*}CipherReference")
        if any(unquote(reference.get("URI", "")) in spine for reference in encrypted):
            raise Unreadable("is locked by its seller’s copy protection (DRM)")
    present = [name for name in spine if name in names]
    if len(present) < len(spine):
        note(notes, "Left out " + counted(len(spine) - len(present), "missing chapter"))
    chapters = []
    for index, name in enumerate(present):
        markup, _ = decode(archive.read(name), None, notes)
        start, end = index / len(present), (index + 1) / len(present)
        chapters.append((yield from scaled(read_html(markup), start, end)))
    return "\n\n".join(chapter for chapter in chapters if chapter.strip())


def _spine(archive: ZipFile) -> list[str]:
    path = _parse(archive, "META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    package = _parse(archive, path)
    pages = {
        item.get("id"): posixpath.join(posixpath.dirname(path), unquote(item.get("href")))
        for item in package.iterfind("{*}manifest/{*}item")
        if "html" in item.get("media-type", "html") and "nav" not in item.get("properties", "")
    }
    order = dict.fromkeys(item.get("idref") for item in package.iterfind("{*}spine/{*}itemref"))
    return [posixpath.normpath(pages[key]) for key in order if key in pages]


def _parse(archive: ZipFile, name: str) -> Any:
    from lxml import etree

    with archive.open(name) as entry:
        return etree.parse(entry, etree.XMLParser(resolve_entities=False, recover=True)).getroot()
