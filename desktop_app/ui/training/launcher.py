"""Every way of starting a run."""

from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from desktop_app.core.notifications import Response, Topic
from desktop_app.core.state import AppState
from desktop_app.core.training.controller import TrainingRequest
from desktop_app.core.training.sample import read_sample
from desktop_app.core.worker import Lane
from desktop_app.ui.training.dialogs import AddTextDialog, TrainingDialog, TrainLongerDialog
from desktop_app.ui.training.new_model_dialog import NewModelDialog
from desktop_app.ui.training.source_picker import ask_for_files, ask_for_folder
from engine.text.documents import Source

SAMPLE_STARTED = (
    "It is studying a list of made-up tavern names. Watch it go from noise to words below."
)
SAMPLE_READY = "Generate invents more taverns. Or teach a model your own writing."


class TrainingLauncher(QObject):
    sample_ready = Signal()  # The sample's model is trained and selected.

    def __init__(self, state: AppState, window: QWidget) -> None:
        super().__init__(window)
        self._state = state
        self._library = state.library
        self._training = state.training
        self._notifications = state.notifications
        self._window = window
        self._is_training_sample = False
        self._training.started.connect(self._dismiss_sample_notification)
        self._training.finished.connect(self._on_training_finished)

    def choose_files(self) -> None:
        if paths := ask_for_files(self._window):
            self.train_on_paths(paths)

    def choose_folder(self) -> None:
        if paths := ask_for_folder(self._window):
            self.train_on_paths(paths)

    def train_on_paths(self, paths: list[Path]) -> None:
        self._open_new_model_dialog([Source(path) for path in paths])

    def train_on_page(self) -> None:
        self._open_new_model_dialog(self._state.document.training_sources())

    def add_text(self) -> None:
        model = self._library.selected
        if model and model.record:
            worker = self._state.file_worker
            self._open(AddTextDialog(self._window, worker, model.name, model.record.form))

    def train_longer(self) -> None:
        model = self._library.selected
        if self._library.selected_lacks_text:
            self.add_text()
        elif model and model.record:
            self._open(TrainLongerDialog(self._window, model.name, model.record.verdict))

    def finish(self) -> None:
        model = self._library.selected
        if self._library.selected_lacks_text:
            self.add_text()
        elif model:
            self._training.start(TrainingRequest(model.name))

    def try_sample(self) -> None:
        self._state.file_worker.submit(
            read_sample(),
            Lane.BACKGROUND,
            on_events=self._train_sample,
            on_finished=self._notifications.reporter(Topic.SAMPLE_FAILED),
        )

    def _open_new_model_dialog(self, sources: list[Source]) -> None:
        dialog = NewModelDialog(self._window, self._state)
        dialog.loader.add(sources)
        self._open(dialog)

    def _open(self, dialog: TrainingDialog) -> None:
        dialog.requested.connect(self._training.start)
        dialog.open()

    def _train_sample(self, requests: list[TrainingRequest]) -> None:
        if not self._training.is_running:  # A double click asks twice.
            self._is_training_sample = True
            self._training.start(requests[0])
            self._notifications.inform(Topic.SAMPLE, SAMPLE_STARTED)

    def _dismiss_sample_notification(self) -> None:
        self._notifications.dismiss(Topic.SAMPLE)

    def _on_training_finished(self) -> None:
        self._dismiss_sample_notification()
        if self._is_training_sample and self._training.result:
            # The new model is selected only once the library has been listed again.
            once = Qt.ConnectionType.SingleShotConnection
            self._library.refreshed.connect(self._announce_sample, once)
        self._is_training_sample = False

    def _announce_sample(self) -> None:
        choose = Response("Choose your text…", self.choose_files)
        self._notifications.offer(Topic.SAMPLE, SAMPLE_READY, choose, persistent=False)
        self.sample_ready.emit()
