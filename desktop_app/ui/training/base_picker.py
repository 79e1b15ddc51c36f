"""The other bases, under Advanced: the rest of the catalogue, a folder, or a Hugging Face id."""

from enum import Enum, auto
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from desktop_app.core.bases import jobs
from desktop_app.core.preferences import last_folder
from desktop_app.core.training.starting_point import StartingPoint
from desktop_app.core.worker import Lane, LatestJob, Worker
from desktop_app.ui.dialogs import FormDialog
from desktop_app.ui.widgets import column, combo_box, label, named
from engine.bases.catalogue import BASES, SMALL_BASE, BaseInfo

HUB_NOTE = (
    "A GPT-2, Llama or Qwen model. Looking it up sends only this name, and tells you its size"
    " before anything is downloaded."
)


class _Ask(Enum):
    """The last entries, which open a dialog."""

    FOLDER = auto()
    HUB = auto()


class BasePicker(QWidget):
    changed = Signal()

    def __init__(self, network_worker: Worker) -> None:
        super().__init__()
        self.setAccessibleName("Another base")
        self.choice: StartingPoint | None = None
        self._network_worker = network_worker
        self._index = 0  # Of the choice.
        others = [(StartingPoint(name), BASES[name].title) for name in BASES if name != SMALL_BASE]
        asking = [(_Ask.FOLDER, "A folder…"), (_Ask.HUB, "From Hugging Face…")]
        self.box = combo_box(self.accessibleName(), [(None, "None"), *others, *asking])
        self.box.setSizeAdjustPolicy(
            self.box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.setLayout(column(self.box))
        self.box.activated.connect(self._on_activated)

    def clear_choice(self) -> None:
        self._choose(0)

    def _on_activated(self, index: int) -> None:
        entry = self.box.itemData(index)
        if not isinstance(entry, _Ask):
            self._choose(index)
            return
        self.box.setCurrentIndex(self._index)  # It stays if the dialog is cancelled.
        if entry is _Ask.HUB:
            dialog = HubDialog(self, self._network_worker)
            dialog.found.connect(self._add)
            dialog.open()
        elif folder := QFileDialog.getExistingDirectory(self, "Choose a Base", str(last_folder())):
            self._add(Path(folder).name, StartingPoint(folder))

    def _add(self, title: str, point: StartingPoint) -> None:
        index = self.box.count() - len(_Ask)
        self.box.insertItem(index, title, point)
        self._choose(index)

    def _choose(self, index: int) -> None:
        self._index = index
        self.box.setCurrentIndex(index)
        self.choice = self.box.currentData()
        self.changed.emit()


class HubDialog(FormDialog):
    """Asks for a model's id, and stays open until Hugging Face has described it."""

    found = Signal(str, StartingPoint)  # With its title.

    def __init__(self, parent: QWidget, network_worker: Worker) -> None:
        super().__init__(parent, "A Base from Hugging Face", submit_text="Look it up")
        self._job = LatestJob(network_worker, Lane.INTERACTIVE)
        self.repository = named(QLineEdit(placeholderText="owner/model"), "Name on Hugging Face")
        note = label(HUB_NOTE, role="small", wrap=True)
        self.lay_out_compactly("What is it called on Hugging Face?", self.repository, note)
        self.finished.connect(lambda: self._job.cancel())

    def submit(self) -> None:
        repository = self.repository.text().strip()

        def on_found(bases: list[BaseInfo]) -> None:
            self.accept()
            self.found.emit(bases[-1].title, StartingPoint(repository, remote=bases[-1]))

        self.clear_error()
        self.submit_button.setEnabled(False)
        self._job.start(jobs.look_up(repository), on_events=on_found, on_finished=self._on_failed)

    def _on_failed(self, error: str) -> None:
        self.submit_button.setEnabled(True)
        self.show_error(error)
        self.repository.setFocus()
