"""The dialogs that start a run: on new text, or for more time."""

from pathlib import Path

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from desktop_app.models.panel import library
from desktop_app.training.chooser import Chooser
from desktop_app.training.options import Advanced, Wait
from desktop_app.training.trainer import Lesson
from desktop_app.widgets import (
    STRETCH,
    button,
    column,
    disclosure,
    dropped_paths,
    field,
    label,
    named,
    row,
)
from desktop_app.worker import Worker
from engine.errors import UnderstudyError
from engine.settings import TrainingSettings
from engine.text.corpus import Form

KEPT = "A copy of the text is kept beside the model on this computer, and deleted with it."


class LessonDialog(QDialog):
    """Asks how long to wait, and stays open until the answers make a lesson."""

    chosen = Signal(object)  # A Lesson.

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.wait = Wait()
        self.problem = label(role="warning", wrap=True)
        self.problem.hide()
        self.cancel = button("Cancel")
        self.cancel.clicked.connect(self.reject)
        self.start = button("Start training", "primary")
        self.start.setDefault(True)
        self.start.clicked.connect(self._start)
        self.finished.connect(self.deleteLater)

    def lesson(self) -> Lesson:
        raise NotImplementedError

    def show_problem(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))

    def _start(self) -> None:
        try:
            lesson = self.lesson()
        except UnderstudyError as error:
            self.show_problem(str(error))
        else:
            self.accept()
            self.chosen.emit(lesson)


class LongerDialog(LessonDialog):
    def __init__(self, parent: QWidget, name: str, verdict: str) -> None:
        super().__init__(parent, "Train Longer")
        self._name = name
        self.setMinimumWidth(420)
        self.setLayout(
            column(
                label(f"Train “{name}” longer", "title", wrap=True),
                label(verdict, wrap=True),
                field(Wait.CAPTION, self.wait),
                label("The model changes only if it gets better.", "small"),
                row(STRETCH, self.cancel, self.start),
                spacing=12,
                margin=20,
            )
        )

    def lesson(self) -> Lesson:
        return Lesson(self._name, TrainingSettings(seconds=self.wait.seconds()))


class TextDialog(LessonDialog):
    """For a new model, or with `model` and its `form`, for adding text to a saved one."""

    def __init__(
        self, parent: QWidget, worker: Worker, model: str = "", form: Form | None = None
    ) -> None:
        super().__init__(parent, "Add More Text" if model else "Train a New Model")
        self.setAcceptDrops(True)
        self._new = not model
        self.chooser = Chooser(worker, form)
        self.remark = label(wrap=True)
        self.name = named(QLineEdit(model), "Name")
        self.name.setEnabled(self._new)
        self.name.setPlaceholderText("What to call the model")
        self.advanced = Advanced()
        more = disclosure("Advanced", self.advanced)
        answers = row(field("Name", self.name), field(Wait.CAPTION, self.wait), spacing=14)
        answers.setStretch(0, 1)
        heading = f"What else should “{model}” learn?" if model else "What should it learn from?"
        kept = label(KEPT, "small", wrap=True)
        footer = row(kept, self.cancel, self.start)
        footer.setStretch(0, 1)
        layout = column(
            label(heading, "title", wrap=True),
            self.chooser,
            self.remark,
            answers,
            row(more, STRETCH),
            self.advanced,
            self.problem,
            footer,
            spacing=10,
            margin=20,
        )
        layout.setStretchFactor(self.chooser, 1)
        self.setLayout(layout)
        more.setVisible(self._new)
        self.resize((self.screen().availableSize() * 0.88).boundedTo(QSize(860, 620)))

        self.chooser.changed.connect(self._show_material)
        self.chooser.failed.connect(self.show_problem)
        self.finished.connect(self.chooser.release)
        self._show_material()

    def lesson(self) -> Lesson:
        name, corpus = self.name.text(), self.chooser.material.corpus
        if not self._new:
            return Lesson(name, TrainingSettings(seconds=self.wait.seconds()), corpus)
        library().check_name(name.strip())
        return Lesson(name.strip(), self.advanced.settings(self.wait.seconds()), corpus, new=True)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_paths(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.chooser.add(dropped_paths(event.mimeData()))

    def _show_material(self) -> None:
        material = self.chooser.material
        ready = material.corpus is not None and not self.chooser.reading
        self.start.setEnabled(ready)
        self.remark.setText(material.remark)
        self.remark.setVisible(self._new and material.corpus is not None)
        self.show_problem("" if ready or self.chooser.reading else material.remark)
        if not ready:
            return
        self.start.setDefault(True)
        if self._new and not self.name.isModified():
            paths = [entry.path for entry in material.entries[material.skipped :]]
            first = not self.name.text()
            self.name.setText(library().suggest_name(_wish(paths)))
            if first:
                self.name.setFocus()
                self.name.selectAll()


def _wish(paths: list[Path]) -> str:
    """One file lends the model its name, and several lend that of their folder."""
    if len(paths) == 1:
        return paths[0].stem
    return next((folder.name for folder in paths[0].parents if folder in paths[-1].parents), "")
