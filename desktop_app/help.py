"""The Help menu."""

from PySide6.QtCore import QObject, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMessageBox, QWidget

from engine import __version__
from engine.files import data_directory

ABOUT = (
    f"Understudy {__version__}\n\n"
    "It trains a small GPT on your own writing, then writes with it.\n\n"
    "Your text never leaves this computer. A copy of the text that a model learned from is kept "
    "beside that model, so that it can train further, and is deleted with it."
)


class Help(QObject):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window

    def show_data_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(data_directory()))

    def about(self) -> None:
        box = QMessageBox(self._window, text=ABOUT, textFormat=Qt.TextFormat.PlainText)
        box.setWindowTitle("About Understudy")
        box.setIconPixmap(self._window.windowIcon().pixmap(64))
        box.finished.connect(box.deleteLater)
        box.open()
