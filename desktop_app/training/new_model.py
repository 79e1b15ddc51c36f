"""The dialog for a new model. It also downloads the base, if there is one to fetch."""

from collections.abc import Generator
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from desktop_app.models.chores import library
from desktop_app.models.errand import Errand
from desktop_app.models.facts import megabytes
from desktop_app.training.dialog import START, TextDialog
from desktop_app.training.options import Advanced, Wait
from desktop_app.training.start import StartingPoint
from desktop_app.training.trainer import Lesson
from desktop_app.widgets import STRETCH, column, disclosure, field, group, named, row
from desktop_app.worker import Worker
from engine.bases.catalogue import BASES
from engine.events import Transfer


def _download(base: str) -> Generator[Transfer, None, None]:
    from engine.bases.download import download  # Too slow to import before the window shows.

    yield from download(base)


class NewModelDialog(TextDialog):
    def __init__(self, parent: QWidget, worker: Worker, network: Worker) -> None:
        super().__init__(parent, "Train a New Model", worker, None)
        self._network = network
        self.name = named(QLineEdit(placeholderText="What to call the model"), "Name")
        self.origin = StartingPoint()
        self.remark = self.origin.about
        self.advanced = Advanced()
        self.download = Errand("Cancel download")
        answers = row(
            field("Name", self.name),
            field("Start from", self.origin.box),
            field(Wait.CAPTION, self.wait),
            spacing=14,
        )
        answers.setStretch(0, 1)
        more = row(disclosure("Advanced", self.advanced), STRETCH)
        questions = group(column(answers, self.origin, more, self.advanced, spacing=10))

        self.origin.changed.connect(self._show_origin)
        self.download.lock(self.chooser, questions, self.start)
        self.download.advanced.connect(self._show_progress)
        self.download.failed.connect(self.show_problem)
        self.download.done.connect(self.act)
        self.finished.connect(self.download.cancel)
        self.surround("What should it learn from?", questions, self.download)

    def lesson(self) -> Lesson:
        name = self.name.text().strip()
        library().check_name(name)
        settings = self.advanced.settings(self.wait.seconds(), self.origin.base)
        return Lesson(name, settings, self.chooser.material.corpus, new=True)

    def begin(self, lesson: Lesson) -> None:
        if (base := lesson.settings.base) and self.origin.needs_download:
            self.show_problem("")
            self.download.start(f"Downloading {BASES[base].title}…", self._network, _download(base))
        else:
            super().begin(lesson)

    def show_material(self) -> None:
        super().show_material()
        material = self.chooser.material
        self.origin.advise(material.recommended, material.remark if material.corpus else "")
        if self.has_text and not self.name.isModified():
            paths = [entry.path for entry in material.entries[material.skipped :]]
            first = not self.name.text()
            self.name.setText(library().suggest_name(_wish(paths)))
            if first:
                self.name.setFocus()
                self.name.selectAll()

    def _show_origin(self) -> None:
        self.advanced.allow_shaping(self.origin.base is None)
        self.start.setText("Download and train" if self.origin.needs_download else START)
        self.start.setAccessibleName(self.start.text())
        if self.has_text:
            self.show_problem("")

    def _show_progress(self, progress: Transfer) -> None:
        amount = f"{progress.done / 1e6:,.0f} of {megabytes(progress.total)}"
        self.download.caption.setText(f"Downloaded {amount}. Training starts when it is all here.")


def _wish(paths: list[Path]) -> str:
    """One file lends the model its name, and several lend that of their folder."""
    if len(paths) == 1:
        return paths[0].stem
    return next((folder.name for folder in paths[0].parents if folder in paths[-1].parents), "")
