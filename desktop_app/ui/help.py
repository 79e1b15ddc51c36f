"""The Help menu's commands, and the dialog for unexpected errors."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMessageBox, QWidget

from desktop_app.core.error_log import append_to_log, describe_unexpected, log_error, log_path
from engine import __version__
from engine.files import data_directory

ABOUT = (
    f"Understudy {__version__}\n\n"
    "It trains a small GPT on your own writing, then writes with it.\n\n"
    "Your text never leaves this computer. A copy of the text that a model learned from is kept "
    "beside that model, so that it can train further, and is deleted with it."
)
REASSURANCE = (
    "You can carry on, but save your work first. The log says where this happened, and holds "
    "none of your text."
)


def show_data_folder() -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(data_directory()))


def show_about(window: QWidget) -> None:
    box = QMessageBox(window, text=ABOUT, textFormat=Qt.TextFormat.PlainText)
    box.setWindowTitle("About Understudy")
    box.setIconPixmap(window.windowIcon().pixmap(64))
    box.finished.connect(box.deleteLater)
    box.open()


class ErrorReporter(QObject):
    """Logs an unexpected error from any thread, and shows it in a dialog."""

    _caught = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.box = QMessageBox(window, textFormat=Qt.TextFormat.PlainText)
        self.box.setWindowTitle("Understudy")
        self.box.setInformativeText(REASSURANCE)
        self.box.setEscapeButton(self.box.addButton("Carry On", QMessageBox.ButtonRole.AcceptRole))
        log_button = self.box.addButton("Open the Log", QMessageBox.ButtonRole.HelpRole)
        log_button.clicked.connect(self.open_log)
        self._caught.connect(self._show, Qt.ConnectionType.QueuedConnection)

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Take over what Python does with an error that reaches the top of a slot or a thread."""
        main_hook = sys.excepthook
        thread_hook = threading.excepthook
        unraisable_hook = sys.unraisablehook
        sys.excepthook = lambda _type, error, _traceback: self._report(error)
        threading.excepthook = lambda arguments: self._report(arguments.exc_value)
        sys.unraisablehook = lambda arguments: self._report(arguments.exc_value)
        try:
            yield
        finally:
            sys.excepthook = main_hook
            threading.excepthook = thread_hook
            sys.unraisablehook = unraisable_hook

    def open_log(self) -> None:
        if not log_path().exists():
            append_to_log("No errors so far.")
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(log_path())):
            self._show(f"Could not open “{log_path()}”.")

    def _report(self, error: BaseException | None) -> None:
        if error is not None:
            log_error(error)
            self._caught.emit(describe_unexpected(error))

    def _show(self, message: str) -> None:
        if not self.box.isVisible():  # An error that repeats gets one dialog.
            self.box.setText(message)
            self.box.open()
