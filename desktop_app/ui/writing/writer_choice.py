"""The choice between the quick and the best writer, for a model that can lend its voice."""

from enum import Enum, auto

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QButtonGroup, QRadioButton, QWidget

from desktop_app.core.bases.downloads import download_text, large_base
from desktop_app.core.formatting import format_size
from desktop_app.core.notifications import Topic
from desktop_app.core.state import AppState
from desktop_app.core.training.starting_point import StartingPoint
from desktop_app.ui.dialogs import ask
from desktop_app.ui.widgets import column, label, named, row
from engine.errors import UnderstudyError

QUICK = "Your small model writes by itself. It is fast, but often loses the thread"
BEST = "A large model writes in your model’s voice. It makes more sense, more slowly"


class DownloadAnswer(Enum):
    DOWNLOAD = auto()


class WriterChoice(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._choice = state.large_writer
        self.quick = named(QRadioButton("Quick"), "Quick writer")
        self.best = named(QRadioButton("Best"), "Best writer")
        radios = QButtonGroup(self)
        for radio, description in ((self.quick, QUICK), (self.best, BEST)):
            radio.setToolTip(description)
            radios.addButton(radio)
        self.note = label("Quick until Best arrives", role="small", wrap=True)
        caption = label("Writer", role="muted")
        self.setLayout(column(caption, row(self.quick, self.best), self.note, spacing=6))

        self.quick.clicked.connect(self._choice.choose_small)
        # Queued, so that the key or the click is over before a question opens.
        self.best.clicked.connect(self._choose_best, Qt.ConnectionType.QueuedConnection)
        self._choice.changed.connect(self._update)
        self._update()

    def _choose_best(self) -> None:
        if not self._state.downloads.is_needed(large_base()) or self._may_download():
            self._choice.choose_large()
        self._update()

    def _may_download(self) -> bool:
        try:
            StartingPoint(with_large=True).require_room()
        except UnderstudyError as error:
            self._state.notifications.warn(Topic.DOWNLOAD, str(error), subject=large_base())
            return False
        base = large_base()
        question = (
            "The best writer is a large model that writes in your model’s voice, and makes much"
            f" more sense. It needs a download of {format_size(base.size)}, once. You can go on"
            f" writing meanwhile.\n\n{base.title}, from Hugging Face. Licence: {base.licence}."
            " Your text is not sent anywhere."
        )
        return ask(self, question, {DownloadAnswer.DOWNLOAD: download_text(base)}) is not None

    def _update(self) -> None:
        (self.best if self._choice.is_chosen else self.quick).setChecked(True)
        self.note.setVisible(self._choice.is_chosen and not self._choice.is_in_use)
