"""Starts the window."""

import logging
import signal
import sys
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from desktop_app.theme import LOOK, follow_system_theme
from desktop_app.window import Window
from desktop_app.worker import explain, log
from engine.files import data_directory


def run(path: Path | None) -> int:
    """Show the window, with the text file at `path` in its page, until the user closes it."""
    _start_log()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C.
    # One repaint may need the interpreter many times, and waits this long for the worker each time.
    sys.setswitchinterval(0.001)
    app = QApplication(["understudy"])
    app.setApplicationName("Understudy")
    app.setWindowIcon(QIcon(str(LOOK / "understudy.png")))
    follow_system_theme(app)
    window = Window()
    sys.excepthook = lambda _kind, error, _trace: window.notices.warn(explain(error))
    window.show()
    if path:
        window.files.open(path)
    try:
        return app.exec()
    finally:
        sys.excepthook = sys.__excepthook__
        window.join_workers()


def _start_log() -> None:
    with suppress(OSError):  # A folder that cannot be written to is no reason not to start.
        data_directory().mkdir(parents=True, exist_ok=True)
        path = data_directory() / "understudy.log"
        handler = RotatingFileHandler(
            path, maxBytes=500_000, backupCount=1, encoding="utf-8", errors="backslashreplace"
        )
        handler.setFormatter(logging.Formatter("%(asctime)s %(threadName)s %(message)s"))
        log.addHandler(handler)
