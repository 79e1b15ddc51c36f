"""Errors that nobody foresaw: a dialog for the user, and a log that quotes none of their text."""

import logging
import platform
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMessageBox, QWidget

import engine
from engine.errors import UnderstudyError, summary
from engine.files import data_directory

LOG_BYTES = 500_000
REASSURANCE = (
    "You can carry on, but save your work first. The log says where this happened, and holds "
    "none of your text."
)


def log_path() -> Path:
    return data_directory() / "understudy.log"


def explain(error: BaseException) -> str:
    """A line for the user. Anything unforeseen also goes to the log, and gets a dialog."""
    if isinstance(error, UnderstudyError):
        return str(error)
    if isinstance(error, MemoryError):
        _log(error)
        return "The computer ran out of memory."
    sys.excepthook(type(error), error, error.__traceback__)
    return _describe(error)


class Faults(QObject):
    _caught = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.box = QMessageBox(window, textFormat=Qt.TextFormat.PlainText)
        self.box.setWindowTitle("Understudy")
        self.box.setInformativeText(REASSURANCE)
        self.box.setEscapeButton(self.box.addButton("Carry On", QMessageBox.ButtonRole.AcceptRole))
        opener = self.box.addButton("Open the Log", QMessageBox.ButtonRole.HelpRole)
        opener.clicked.connect(self.open_log)
        self._caught.connect(self._show, Qt.ConnectionType.QueuedConnection)

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Take over what Python does with an error that reaches the top of a slot or a thread."""
        hooks = sys.excepthook, threading.excepthook, sys.unraisablehook
        sys.excepthook = lambda _kind, error, _trace: self._catch(error)
        threading.excepthook = lambda found: self._catch(found.exc_value)
        sys.unraisablehook = lambda found: self._catch(found.exc_value)
        try:
            yield
        finally:
            sys.excepthook, threading.excepthook, sys.unraisablehook = hooks

    def open_log(self) -> None:
        if not log_path().exists():
            _append("No errors so far.")
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(log_path())):
            self._show(f"Could not open “{log_path()}”.")

    def _catch(self, error: BaseException | None) -> None:
        if error is not None:
            _log(error)
            self._caught.emit(_describe(error))

    def _show(self, message: str) -> None:
        if not self.box.isVisible():  # An error that repeats gets one dialog.
            self.box.setText(message)
            self.box.open()


def _describe(error: BaseException) -> str:
    return f"Something went wrong ({type(error).__name__}: {summary(error)[:300]})."


def _log(error: BaseException) -> None:
    """Only kinds and places. The message of an error may quote any text or file name."""
    lines = [f"Unexpected error in {threading.current_thread().name}"]
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        code = f" (errno {link.errno})" if isinstance(link, OSError) else ""
        lines.append(f"{'Caused by ' if link is not error else ''}{type(link).__name__}{code}")
        for frame, line in traceback.walk_tb(link.__traceback__):
            lines.append(f"  {frame.f_globals.get('__name__')}:{line} {frame.f_code.co_qualname}")
        link = link.__cause__ or link.__context__
    _append("\n".join(lines))


def _append(entry: str) -> None:
    """The file is open only meanwhile, or a second copy could not rotate it on Windows."""
    stamp = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {engine.__version__} {platform.platform()}"
    with suppress(OSError):  # A folder that cannot be written to must not cause a second error.
        log_path().parent.mkdir(parents=True, exist_ok=True)
        with closing(RotatingFileHandler(log_path(), "a", LOG_BYTES, 1, "utf-8")) as handler:
            handler.emit(logging.makeLogRecord({"msg": f"{stamp}\n{entry}\n"}))
