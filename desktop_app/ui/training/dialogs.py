"""The dialogs that train a saved model further, and the base classes of every training dialog."""

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QLayout, QWidget

from desktop_app.core.training.controller import TrainingRequest
from desktop_app.core.training.sources import SourceLoader
from desktop_app.core.worker import Worker
from desktop_app.ui.dialogs import FormDialog
from desktop_app.ui.training.options import DurationInput
from desktop_app.ui.training.source_picker import SourcePicker
from desktop_app.ui.widgets import STRETCH, column, dropped_paths, field, label, row
from engine.errors import UnderstudyError
from engine.settings import TrainingSettings
from engine.text.corpus import Form

START_TEXT = "Start training"
PRIVACY_NOTE = "A copy of the text is kept beside the model on this computer, and deleted with it."


class TrainingDialog(FormDialog):
    """Asks how long to train, and stays open until the answers make a valid request."""

    requested = Signal(TrainingRequest)

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent, title, submit_text=START_TEXT)
        self.duration = DurationInput()

    def build_request(self) -> TrainingRequest:
        raise NotImplementedError

    def submit(self) -> None:
        try:
            request = self.build_request()
        except UnderstudyError as error:
            self.show_error(str(error))
        else:
            self.send_request(request)

    def send_request(self, request: TrainingRequest) -> None:
        self.accept()
        self.requested.emit(request)


class TrainLongerDialog(TrainingDialog):
    def __init__(self, parent: QWidget, name: str, verdict: str) -> None:
        super().__init__(parent, "Train Longer")
        self._name = name
        self.lay_out_compactly(
            f"Train “{name}” longer",
            label(verdict, wrap=True),
            field(DurationInput.CAPTION, self.duration),
            label("The model changes only if it gets better.", role="small"),
        )

    def build_request(self) -> TrainingRequest:
        return TrainingRequest(self._name, TrainingSettings(seconds=self.duration.seconds()))


class SourceDialog(TrainingDialog):
    """Also asks for text. A saved model's `form` fixes how that text is taken."""

    def __init__(self, parent: QWidget, title: str, worker: Worker, *, form: Form | None) -> None:
        super().__init__(parent, title)
        self.setAcceptDrops(True)
        self.loader = SourceLoader(worker, form, self)
        self.picker = SourcePicker(self.loader)
        self.loader.started.connect(self.update_from_sources)
        self.loader.finished.connect(self._on_read)
        self.finished.connect(self.picker.release)

    @property
    def has_text(self) -> bool:
        return self.loader.loaded.corpus is not None and not self.loader.is_reading

    def lay_out_under_picker(self, heading: str, *parts: QWidget | QLayout) -> None:
        note = label(PRIVACY_NOTE, role="small", wrap=True)
        footer = row(note, self.cancel_button, self.submit_button)
        footer.setStretch(0, 1)
        title = label(heading, role="title", wrap=True)
        layout = column(title, self.picker, *parts, self.error_label, footer, spacing=10, margin=20)
        layout.setStretchFactor(self.picker, 1)
        self.setLayout(layout)
        self.resize((self.screen().availableSize() * 0.9).boundedTo(QSize(880, 660)))
        self.update_from_sources()

    def update_from_sources(self) -> None:
        self.submit_button.setEnabled(self.has_text)
        if self.has_text or self.loader.is_reading:
            self.clear_error()
        else:
            self.show_error(self.loader.loaded.remark)
        if self.has_text:
            self.submit_button.setDefault(True)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_paths(event.mimeData()) and self.picker.isEnabled():
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.loader.add_paths(dropped_paths(event.mimeData()))

    def _on_read(self, error: str) -> None:
        self.update_from_sources()
        if error:
            self.show_error(error)


class AddTextDialog(SourceDialog):
    def __init__(self, parent: QWidget, worker: Worker, name: str, form: Form) -> None:
        super().__init__(parent, "Add More Text", worker, form=form)
        self._name = name
        duration = row(field(DurationInput.CAPTION, self.duration), STRETCH)
        self.lay_out_under_picker(f"What else should “{name}” learn?", duration)

    def build_request(self) -> TrainingRequest:
        settings = TrainingSettings(seconds=self.duration.seconds())
        return TrainingRequest(self._name, settings, self.loader.loaded.corpus)
