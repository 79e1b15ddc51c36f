"""Every way of starting a run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from desktop_app.models.panel import ModelsPanel
from desktop_app.notices import Notices
from desktop_app.training.dialog import LessonDialog, LongerDialog, TextDialog
from desktop_app.training.pickers import pick_files, pick_folder
from desktop_app.training.trainer import Lesson, Trainer
from desktop_app.worker import Worker

if TYPE_CHECKING:
    from engine.library.shelf import SavedModel


def _offer(name: str) -> str:
    return f"The training of “{name}” was cut off. What it had learned is safe."


class Setup(QObject):
    sample_ready = Signal()

    def __init__(
        self,
        trainer: Trainer,
        models: ModelsPanel,
        worker: Worker,
        notices: Notices,
        network: Worker | None = None,
    ) -> None:
        super().__init__(trainer)
        self._trainer, self._models, self._worker, self._notices = trainer, models, worker, notices
        trainer.started.connect(lambda: notices.dismiss(_offer(trainer.name or "")))

    def choose_files(self) -> None:
        if paths := pick_files(self._models.window()):
            self.new_model(paths)

    def choose_folder(self) -> None:
        if paths := pick_folder(self._models.window()):
            self.new_model(paths)

    def new_model(self, paths: list[Path]) -> None:
        dialog = TextDialog(self._models.window(), self._worker)
        dialog.chooser.add(paths)
        self._open(dialog)

    def add_text(self) -> None:
        if (model := self._models.selected) and model.record:
            window = self._models.window()
            self._open(TextDialog(window, self._worker, model.name, model.record.form))

    def train_longer(self) -> None:
        if (model := self._models.selected) and model.record:
            self._open(LongerDialog(self._models.window(), model.name, model.record.verdict))

    def finish(self) -> None:
        if model := self._models.selected:
            self._trainer.start(Lesson(model.name))

    def offer_to_finish(self, model: SavedModel) -> None:
        lesson = Lesson(model.name)
        self._notices.offer(
            _offer(model.name), "Finish training", lambda: self._trainer.start(lesson)
        )

    def _open(self, dialog: LessonDialog) -> None:
        dialog.chosen.connect(self._trainer.start)
        dialog.open()
