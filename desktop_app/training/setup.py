"""Every way of starting a run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal

from desktop_app.models.panel import ModelsPanel
from desktop_app.notices import Notices
from desktop_app.training.dialog import LessonDialog, LongerDialog, MoreTextDialog
from desktop_app.training.new_model import NewModelDialog
from desktop_app.training.pickers import pick_files, pick_folder
from desktop_app.training.sample import sample_lesson
from desktop_app.training.trainer import Lesson, Trainer
from desktop_app.worker import Job, Worker
from engine.text.documents import Source

if TYPE_CHECKING:
    from engine.library.shelf import SavedModel

STUDYING = "It is studying a list of made-up tavern names. Watch it go from noise to words below."
READY = "Generate invents more taverns. Or teach a model your own writing."


class Setup(QObject):
    sample_ready = Signal()  # The sample's model is trained and selected.

    def __init__(
        self,
        trainer: Trainer,
        models: ModelsPanel,
        worker: Worker,
        notices: Notices,
        network: Worker,
    ) -> None:
        super().__init__(trainer)
        self._trainer, self._models, self._notices = trainer, models, notices
        self._worker, self._network = worker, network
        self._on_sample = False
        trainer.started.connect(self._withdraw_offers)
        trainer.ended.connect(self._end_sample)

    def try_sample(self) -> None:
        self._worker.start(
            Job(sample_lesson(), self._start_sample, self._notices.reporter("reading"))
        )

    def choose_files(self) -> None:
        if paths := pick_files(self._models.window()):
            self.new_model(paths)

    def choose_folder(self) -> None:
        if paths := pick_folder(self._models.window()):
            self.new_model(paths)

    def new_model(self, paths: list[Path]) -> None:
        self.new_model_from([Source(path) for path in paths])

    def new_model_from(self, sources: list[Source]) -> None:
        dialog = NewModelDialog(self._models.window(), self._worker, self._network)
        dialog.chooser.add_sources(sources)
        self._open(dialog)

    def add_text(self) -> None:
        if (model := self._models.selected) and model.record:
            window = self._models.window()
            self._open(MoreTextDialog(window, self._worker, model.name, model.record.form))

    def train_longer(self) -> None:
        if self._models.lacks_text:
            self.add_text()
        elif (model := self._models.selected) and model.record:
            self._open(LongerDialog(self._models.window(), model.name, model.record.verdict))

    def finish(self) -> None:
        if self._models.lacks_text:
            self.add_text()
        elif model := self._models.selected:
            self._trainer.start(Lesson(model.name))

    def offer_to_finish(self, model: SavedModel) -> None:
        lesson = Lesson(model.name)
        self._notices.offer(
            ("cut off", model.name),
            f"The training of “{model.name}” was cut off. What it had learned is safe.",
            {"Finish training": lambda: self._trainer.start(lesson)},
        )

    def _withdraw_offers(self) -> None:
        self._notices.dismiss("sample", ("cut off", self._trainer.name))

    def _start_sample(self, lessons: list[Lesson]) -> None:
        if not self._trainer.running:  # A double click asks twice.
            self._on_sample = True
            self._trainer.start(lessons[0])
            self._notices.tell("sample", STUDYING)

    def _end_sample(self) -> None:
        self._notices.dismiss("sample")
        if self._on_sample and self._trainer.result:
            self._models.refreshed.connect(
                self._show_sample, Qt.ConnectionType.SingleShotConnection
            )
        self._on_sample = False

    def _show_sample(self) -> None:
        self._notices.offer("sample", READY, {"Choose your text…": self.choose_files}, stays=False)
        self.sample_ready.emit()

    def _open(self, dialog: LessonDialog) -> None:
        dialog.chosen.connect(self._trainer.start)
        dialog.open()
