"""Starts the window."""

import os
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from desktop_app.core.resources import LOOK
from desktop_app.ui.theme import follow_system_theme
from desktop_app.ui.window import MainWindow

_SEARCH_PATHS = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH")


class FileOpenFilter(QObject):
    """Catches the files that macOS hands over as events, and not as arguments."""

    received = Signal(Path)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self.received.emit(Path(event.file()))
            return True
        return False


def run(paths: list[Path]) -> int:
    """Show the window, with the files that it was handed, until the user closes it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C.
    # One repaint may need the interpreter many times, and waits this long for the worker each time.
    sys.setswitchinterval(0.001)
    app = QApplication(["understudy"])
    app.setApplicationName("Understudy")
    app.setDesktopFileName("understudy")
    app.setWindowIcon(QIcon(str(LOOK / "understudy.png")))
    follow_system_theme(app)
    forget_bundle_paths()
    window = MainWindow(paths)
    if sys.platform == "darwin":  # A filter sees every event, which is not free.
        file_open_filter = FileOpenFilter(app)
        file_open_filter.received.connect(lambda path: window.open_paths([path]))
        app.installEventFilter(file_open_filter)
    try:
        with window.error_reporter.installed():
            window.show()
            return app.exec()
    finally:
        window.state.shut_down()


def forget_bundle_paths() -> None:
    """Take the bundle out of the search paths that other programs inherit.

    A file manager that we start would crash on the bundle's libraries. The loader and Qt have
    read these variables by now, so this process is not affected.
    """
    bundle = getattr(sys, "_MEIPASS", None)
    if not bundle:
        return
    for name in _SEARCH_PATHS:
        folders = os.environ.pop(name, "").split(os.pathsep)
        kept = [each for each in folders if each and not Path(each).is_relative_to(bundle)]
        if kept:
            os.environ[name] = os.pathsep.join(kept)
