"""Writes over a file of the user's, and changes nothing about it but its contents."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from engine.errors import UnderstudyError
from engine.files import atomic_write_bytes, retry_if_locked, save_error_message


def write_document(path: Path, data: bytes) -> None:
    """Save a file, keeping its hard links, owner, group and extended attributes."""
    target = Path(os.path.realpath(path))
    try:
        if not target.parent.exists():
            raise UnderstudyError(
                f"Could not save “{path.name}”, because its folder “{target.parent}” was moved or"
                " deleted. Choose another place with Save As."
            )
        if target.exists() and not _is_replaceable(target):
            _write_in_place(target, data)
        else:
            atomic_write_bytes(path, data)
    except OSError as error:
        raise UnderstudyError(save_error_message(path, error)) from error


def _is_replaceable(path: Path) -> bool:
    """Return whether a new file in its place would differ in nothing but its contents."""
    if not hasattr(os, "listxattr"):  # Python cannot see Finder's tags or Windows' streams.
        return False
    status = path.stat()
    attributes = []
    with suppress(OSError):  # Some file systems have none.
        attributes = os.listxattr(path)
    return (
        status.st_nlink == 1
        and status.st_uid == os.geteuid()
        and status.st_gid == os.getegid() == path.parent.stat().st_gid
        and not attributes
    )


def _write_in_place(path: Path, data: bytes) -> None:
    """Overwrite a file. Until that has worked or been undone, a backup lies beside it."""
    old = path.read_bytes()
    retry_if_locked(lambda: path.open("r+b").close())
    backup = _back_up(path, old)
    try:
        _overwrite(path, data)
    except OSError as error:
        try:
            _overwrite(path, old)
        except OSError:
            advice = f"Its old text is in “{backup.name}”, beside it."
            raise UnderstudyError(f"{save_error_message(path, error)} {advice}") from error
        backup.unlink()
        raise
    with suppress(OSError):  # The save has worked, even if a scanner holds on to the backup.
        retry_if_locked(backup.unlink)


def _back_up(path: Path, data: bytes) -> Path:
    """Write a private copy, under a name that explains itself if a crash leaves it behind."""
    descriptor, name = tempfile.mkstemp(
        prefix=f"{path.stem[:40]} (before an unfinished save ",
        suffix=f"){path.suffix[:10]}",
        dir=path.parent,
    )
    os.close(descriptor)
    backup = Path(name)
    try:
        _overwrite(backup, data)
    except OSError:
        backup.unlink()
        raise
    return backup


def _overwrite(path: Path, data: bytes) -> None:
    with path.open("r+b") as file:  # Truncating first would give up room that a full disk needs.
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())
