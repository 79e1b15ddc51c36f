"""Find the files in what the user gave."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.text.documents import Skipped, Source

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "icon\r"}


@dataclass(frozen=True)
class File:
    path: Path
    size: int
    source: Source


def find_files(source: Source) -> Iterator[File | Skipped]:
    """Each file in reading order, or the reason why it cannot be one."""
    if source.data is not None:
        yield File(source.path, len(source.data), source)
        return
    visited = set()
    waiting = [source.path]
    while waiting:
        path = waiting.pop()
        try:
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                yield File(path, status.st_size, source)
            elif not stat.S_ISDIR(status.st_mode):  # Opening a pipe could wait for ever.
                yield skip(path, source, "is a pipe or a device, not a file")
            elif (real := path.resolve()) in visited:
                yield skip(path, source, "is a link that loops back to a folder already read")
            else:
                visited.add(real)
                with os.scandir(path) as entries:
                    names = [entry.name for entry in entries if not _is_hidden(entry)]
                if not names:
                    yield skip(path, source, "is a folder with no files to read")
                waiting += (path / name for name in sorted(names, key=_natural, reverse=True))
        except OSError as error:
            yield skip(path, source, explain(error, path))


def skip(path: Path, source: Source, cause: str, columns: tuple[str, ...] = ()) -> Skipped:
    return Skipped(path, f"{quote(path, source)} {cause}.", columns)


def quote(path: Path, source: Source) -> str:
    """A file's name, with the subfolders that tell it from others of that name."""
    name = (path.name or path) if path == source.path else path.relative_to(source.path)
    return f"“{legible(name)}”"


def legible(name: str | Path) -> str:
    """A name may hold any bytes, but a message must be one line of valid text."""
    return " ".join(os.fsencode(name).decode(errors="replace").splitlines())


def explain(error: OSError, path: Path) -> str:
    if isinstance(error, PermissionError):
        return "cannot be opened: permission is denied, or another program has locked it"
    if os.path.islink(path) and not os.path.exists(path):  # noqa: PTH110, PTH114 (never raise)
        return "is a link that loops or leads nowhere"
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return "does not exist, or has been moved"
    return f"cannot be read: {error.strerror or error}"


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith((".", "~$")) or entry.name.lower() in _SYSTEM_FILES:
        return True
    status = entry.stat(follow_symlinks=False) if os.name == "nt" else None
    return bool(getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN)


def _natural(name: str) -> tuple[list[str], str]:
    """Put chapter 2 before chapter 10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [part.zfill(20) if index % 2 else part for index, part in enumerate(parts)], name
