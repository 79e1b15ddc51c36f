"""Where data lives, and how a file is replaced without putting the old one at risk."""

import os
import secrets
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from engine.errors import UnderstudyError

RETRY_SECONDS = 2 if os.name == "nt" else 0


def data_directory() -> Path:
    """Return the folder of models, drafts and settings, which only its owner can open."""
    home = os.environ.get("UNDERSTUDY_HOME")
    folder = Path(home) if home else platformdirs.user_data_path("Understudy", appauthor=False)
    make_private(folder)
    return folder


def make_private(folder: Path) -> None:
    """Create a folder that is closed to other users, or close one that exists."""
    with suppress(OSError):  # A folder that cannot be written to is reported by whatever writes.
        folder.mkdir(0o700, parents=True, exist_ok=True)
        mode = folder.stat().st_mode
        is_shared = mode & stat.S_ISVTX  # Such as /tmp, which is not ours to close.
        if mode & 0o077 and not is_shared:
            folder.chmod(stat.S_IMODE(mode) & ~0o077)


@contextmanager
def file_lock(lock: Path, busy: str) -> Iterator[None]:
    """Hold a lock or fail with the message `busy`. The system lets go if this process dies."""
    try:
        held = FileLock(lock, thread_local=False).acquire(timeout=0)
    except Timeout:
        raise UnderstudyError(busy) from None
    except OSError as error:
        message = f"Could not write to “{lock.parent}”: {error.strerror or error}."
        raise UnderstudyError(message) from error
    with held:
        yield


def retry_if_locked(change: Callable[[], object]) -> None:
    """Retry for a moment. Windows will not move or delete a file that a scanner has open."""
    deadline = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            change()
            return
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.02)


def atomic_write_bytes(path: Path, data: bytes) -> None:
    with atomic_write(path) as temporary:
        temporary.write_bytes(data)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Give a file to write. Whatever happens, `path` is left as it was or wholly replaced."""
    target = Path(os.path.realpath(path))  # Write through a link rather than replace it.
    # In a folder of its own, because safetensors puts a temporary file of its own beside it.
    temporary = target.with_name(f".understudy-{secrets.token_hex(6)}.tmp") / "file"
    try:
        _remove_stale_temporaries(target.parent)
        temporary.parent.mkdir(parents=True)
        temporary.touch(exist_ok=False)
        mode = stat.S_IMODE((target if target.exists() else temporary).stat().st_mode)
        temporary.chmod(mode | stat.S_IWUSR)  # A private file is private while it is written too.
        yield temporary
        flush_to_disk(temporary)
        temporary.chmod(mode)
        retry_if_locked(lambda: temporary.replace(target))
    except OSError as error:
        raise UnderstudyError(save_error_message(path, error)) from error
    finally:
        shutil.rmtree(temporary.parent, ignore_errors=True)


def flush_to_disk(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())


def save_error_message(path: Path, error: OSError) -> str:
    return f"Could not save “{path}”: {error.strerror or error}."


def _remove_stale_temporaries(folder: Path) -> None:
    """Remove what saves that were killed left behind. One that is going on is never this old."""
    with suppress(OSError):
        for path in folder.glob(".understudy-????????????.tmp"):
            if time.time() - path.stat().st_mtime > 3600:
                shutil.rmtree(path)
