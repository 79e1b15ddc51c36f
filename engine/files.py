"""Where data lives, and the one way that anything is written."""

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

PATIENCE_SECONDS = 2 if os.name == "nt" else 0


def data_directory() -> Path:
    home = os.environ.get("UNDERSTUDY_HOME")
    return Path(home) if home else platformdirs.user_data_path("Understudy", appauthor=False)


@contextmanager
def exclusively(lock: Path, busy: str) -> Iterator[None]:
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


def patiently(change: Callable[[], object]) -> None:
    """Windows will not move or delete a file while a listing or a virus scanner has it open."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            change()
            return
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.02)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(data)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write. `path` is left as it was or wholly replaced, whatever happens midway."""
    target = Path(os.path.realpath(path))  # Write through a link rather than replace it.
    # In a folder of its own, because safetensors puts a temporary file of its own beside it.
    temporary = target.with_name(f".understudy-{secrets.token_hex(6)}.tmp") / "file"
    try:
        _sweep(target.parent)
        temporary.parent.mkdir(parents=True)
        temporary.touch(exist_ok=False)
        mode = stat.S_IMODE((target if target.exists() else temporary).stat().st_mode)
        temporary.chmod(mode | stat.S_IWUSR)  # A private file is private while it is written too.
        yield temporary
        with temporary.open("ab") as file:
            os.fsync(file.fileno())
        temporary.chmod(mode)
        patiently(lambda: temporary.replace(target))
    except OSError as error:
        raise UnderstudyError(f"Could not save “{path}”: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(temporary.parent, ignore_errors=True)


def _sweep(folder: Path) -> None:
    """Remove what saves that were killed left behind. One that is going on is never this old."""
    with suppress(OSError):
        for path in folder.glob(".understudy-????????????.tmp"):
            if time.time() - path.stat().st_mtime > 3600:
                shutil.rmtree(path)
