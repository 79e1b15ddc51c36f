"""Words errors for the user, and logs the unexpected ones without quoting any of their text."""

import logging
import platform
import sys
import threading
import time
import traceback
from contextlib import closing, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

import engine
from engine.errors import UnderstudyError, summary
from engine.files import data_directory

LOG_BYTES = 500_000


def log_path() -> Path:
    return data_directory() / "understudy.log"


def explain(error: BaseException) -> str:
    """Return a line for the user. An unexpected error also goes to the log, and gets a dialog."""
    if isinstance(error, UnderstudyError):
        return str(error)
    if isinstance(error, MemoryError):
        log_error(error)
        return "The computer ran out of memory."
    sys.excepthook(type(error), error, error.__traceback__)
    return describe_unexpected(error)


def describe_unexpected(error: BaseException) -> str:
    return f"Something went wrong ({type(error).__name__}: {summary(error)[:300]})."


def log_error(error: BaseException) -> None:
    """Log the error's type and traceback. Its message may quote any text, so it is left out."""
    lines = [f"Unexpected error in {threading.current_thread().name}"]
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        prefix = "" if link is error else "Caused by "
        code = f" (errno {link.errno})" if isinstance(link, OSError) else ""
        lines.append(f"{prefix}{type(link).__name__}{code}")
        for frame, line in traceback.walk_tb(link.__traceback__):
            lines.append(f"  {frame.f_globals.get('__name__')}:{line} {frame.f_code.co_qualname}")
        link = link.__cause__ or link.__context__
    append_to_log("\n".join(lines))


def append_to_log(entry: str) -> None:
    """Add an entry and close the file, or another copy of the app cannot rotate it on Windows."""
    stamp = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {engine.__version__} {platform.platform()}"
    with suppress(OSError):  # A folder that cannot be written to must not cause a second error.
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(
            log_path(), maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8"
        )
        with closing(handler):
            handler.emit(logging.makeLogRecord({"msg": f"{stamp}\n{entry}\n"}))
