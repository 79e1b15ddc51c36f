"""Files and folders in, documents out."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from engine.errors import UnderstudyError
from engine.text.documents import Document, Reading, Skipped, Source

ENCODINGS = (("Unicode (UTF-8)", "utf-8"), ("Western (Windows-1252)", "cp1252"))
FILE_PATTERNS = ("*.txt", "*.md")


def read_sources(
    sources: Iterable[Source], *, verbatim: bool = False
) -> Iterator[Reading | Document | Skipped]:
    for source in sources:
        paths = sorted(source.path.rglob("*.*")) if source.path.is_dir() else [source.path]
        for done, path in enumerate(paths):
            yield Reading(done, len(paths))
            try:
                text = read_verbatim(path)
                yield Document(path, text, len(text.split()), "utf-8")
            except UnderstudyError as error:
                yield Skipped(path, str(error))


def read_verbatim(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise UnderstudyError(f"“{path.name}” could not be read.") from error
