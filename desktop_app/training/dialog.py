"""The dialogs that start a run: for more time, or on more text."""

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QLayout, QWidget

from desktop_app.models.form import FormDialog
from desktop_app.training.chooser import Chooser
from desktop_app.training.options import Wait
from desktop_app.training.trainer import Lesson
from desktop_app.widgets import (
    STRETCH,
    column,
    dropped_paths,
    field,
    label,
    row,
)
from desktop_app.worker import Worker
from engine.errors import UnderstudyError
from engine.settings import TrainingSettings
from engine.text.corpus import Form

START = "Start training"
KEPT = "A copy of the text is kept beside the model on this computer, and deleted with it."


class LessonDialog(FormDialog):
    """Asks how long to wait, and stays open until the answers make a lesson."""

    chosen = Signal(object)  # A Lesson.

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent, title, START)
        self.wait = Wait()

    def lesson(self) -> Lesson:
        raise NotImplementedError

    def act(self) -> None:
        try:
            lesson = self.lesson()
        except UnderstudyError as error:
            self.show_problem(str(error))
        else:
            self.begin(lesson)

    def begin(self, lesson: Lesson) -> None:
        self.accept()
        self.chosen.emit(lesson)


class LongerDialog(LessonDialog):
    def __init__(self, parent: QWidget, name: str, verdict: str) -> None:
        super().__init__(parent, "Train Longer")
        self._name = name
        self.arrange(
            f"Train “{name}” longer",
            label(verdict, wrap=True),
            field(Wait.CAPTION, self.wait),
            label("The model changes only if it gets better.", "small"),
        )

    def lesson(self) -> Lesson:
        return Lesson(self._name, TrainingSettings(seconds=self.wait.seconds()))


class TextDialog(LessonDialog):
    """Chooses text. With a saved model's `form`, it is text to add to that model."""

    def __init__(self, parent: QWidget, title: str, worker: Worker, form: Form | None) -> None:
        super().__init__(parent, title)
        self.setAcceptDrops(True)
        self.chooser = Chooser(worker, form)
        self.chooser.changed.connect(self.show_material)
        self.chooser.failed.connect(self.show_problem)
        self.finished.connect(self.chooser.release)

    @property
    def has_text(self) -> bool:
        return self.chooser.material.corpus is not None and not self.chooser.reading

    def surround(self, heading: str, *parts: QWidget | QLayout) -> None:
        """Lay out the chooser, with `parts` under it."""
        footer = row(label(KEPT, "small", wrap=True), self.cancel, self.start)
        footer.setStretch(0, 1)
        title = label(heading, "title", wrap=True)
        layout = column(title, self.chooser, *parts, self.problem, footer, spacing=10, margin=20)
        layout.setStretchFactor(self.chooser, 1)
        self.setLayout(layout)
        self.resize((self.screen().availableSize() * 0.9).boundedTo(QSize(880, 660)))
        self.show_material()

    def show_material(self) -> None:
        self.start.setEnabled(self.has_text)
        is_fine = self.has_text or self.chooser.reading
        self.show_problem("" if is_fine else self.chooser.material.remark)
        if self.has_text:
            self.start.setDefault(True)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_paths(event.mimeData()) and self.chooser.isEnabled():
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.chooser.add(dropped_paths(event.mimeData()))


class MoreTextDialog(TextDialog):
    def __init__(self, parent: QWidget, worker: Worker, name: str, form: Form) -> None:
        super().__init__(parent, "Add More Text", worker, form)
        self._name = name
        wait = row(field(Wait.CAPTION, self.wait), STRETCH)
        self.surround(f"What else should “{name}” learn?", wait)

    def lesson(self) -> Lesson:
        settings = TrainingSettings(seconds=self.wait.seconds())
        return Lesson(self._name, settings, self.chooser.material.corpus)
