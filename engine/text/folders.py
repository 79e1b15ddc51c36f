"""Finds the files in what the user gave, and words the reasons for skipping one."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.text.documents import Skipped, Source

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "icon\r"}


@dataclass(frozen=True)
class InputFile:
    """A file to read, and the source that it was found in."""

    path: Path
    size: int
    source: Source


def find_files(source: Source) -> Iterator[InputFile | Skipped]:
    """Walk a source depth first. Yield each file in reading order, or why it cannot be read."""
    if source.data is not None:
        yield InputFile(source.path, len(source.data), source)
        return
    visited = set()
    stack = [source.path]
    while stack:
        path = stack.pop()
        try:
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                yield InputFile(path, status.st_size, source)
                continue
            if not stat.S_ISDIR(status.st_mode):  # Opening a pipe could wait for ever.
                yield skipped(path, source, "is a pipe or a device, not a file")
                continue
            real_path = path.resolve()
            if real_path in visited:
                yield skipped(path, source, "is a link that loops back to a folder already read")
                continue
            visited.add(real_path)
            with os.scandir(path) as entries:
                names = [entry.name for entry in entries if not _is_hidden(entry)]
            if not names:
                yield skipped(path, source, "is a folder with no files to read")
            names.sort(key=_natural_sort_key, reverse=True)
            stack.extend(path / name for name in names)
        except OSError as error:
            yield skipped(path, source, describe_os_error(error, path))


def skipped(path: Path, source: Source, cause: str, columns: tuple[str, ...] = ()) -> Skipped:
    """Make a `Skipped` whose reason is the file's name followed by `cause`."""
    return Skipped(path, f"{quoted_name(path, source)} {cause}.", columns)


def quoted_name(path: Path, source: Source) -> str:
    """Quote a file's name, with the subfolders that tell it from others of that name."""
    if path == source.path:
        return f"“{display_name(path.name or path)}”"
    return f"“{display_name(path.relative_to(source.path))}”"


def display_name(name: str | Path) -> str:
    """Turn a file's name, which may hold any bytes, into one line of valid text."""
    return " ".join(os.fsencode(name).decode(errors="replace").splitlines())


def describe_os_error(error: OSError, path: Path) -> str:
    """Word an error to follow the file's name."""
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
    if os.name != "nt":
        return False
    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0)
    return bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN)


def _natural_sort_key(name: str) -> tuple[list[str], str]:
    """Put chapter 2 before chapter 10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    parts[1::2] = [number.zfill(20) for number in parts[1::2]]
    return parts, name
