"""Keeps the download, the conversion and the removal of a base apart."""

from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from engine.files import data_directory, file_lock


def hold_base(identity: str, title: str) -> AbstractContextManager[None]:
    return file_lock(_lock(identity), f"{title} is being downloaded or converted at the moment.")


def is_base_held(identity: str) -> bool:
    try:
        with FileLock(_lock(identity), timeout=0):
            return False
    except OSError as error:  # `hold_base` reports any other fault.
        return isinstance(error, Timeout)


def _lock(identity: str) -> Path:
    return data_directory() / ".locks" / f"base-{identity}.lock"
