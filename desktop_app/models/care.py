"""What the Model menu does to the files of the library."""

from __future__ import annotations

import sys
from collections.abc import Generator, Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QProcess, QTimer, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QWidget

from desktop_app.models import chores
from desktop_app.models.errand import Errand
from desktop_app.models.export import ExportDialog
from desktop_app.models.rename import RenameDialog
from desktop_app.notices import Notices
from desktop_app.preferences import last_folder, remember_folder
from desktop_app.widgets import ask, column
from desktop_app.worker import Job, Worker

if TYPE_CHECKING:
    from desktop_app.models.panel import ModelsPanel

TRASH = "Recycle Bin" if sys.platform == "win32" else "Trash"
UNTOUCHED = "Your own files stay as they are."


def reveal(path: Path) -> None:
    if sys.platform == "win32":
        QProcess.startDetached("explorer.exe", ["/select,", str(path)])
    elif sys.platform == "darwin":
        QProcess.startDetached("/usr/bin/open", ["-R", str(path)])
    else:
        QDesktopServices.openUrl(QUrl.fromLocalFile(path.parent))


class Care(QWidget):
    """As a widget, it shows the copies and imports that are under way."""

    def __init__(
        self, models: ModelsPanel, file_worker: Worker, model_worker: Worker, notices: Notices
    ) -> None:
        super().__init__()
        self._models, self._notices = models, notices
        self._file_worker, self._model_worker = file_worker, model_worker
        self._errands = column()
        self.setLayout(self._errands)

    def rename(self) -> None:
        if model := self._models.selected:
            dialog = RenameDialog(self.window(), self._file_worker, model.name)
            dialog.renamed.connect(self._models.refresh)
            dialog.open()

    def duplicate(self) -> None:
        if model := self._models.selected:
            steps = chores.duplicate(model.name)
            self._errand("duplicate").start(f"Copying “{model.name}”…", self._file_worker, steps)

    def choose_import(self) -> None:
        kinds = "Understudy models (*.understudy);;All files (*)"
        chosen, _ = QFileDialog.getOpenFileNames(self.window(), "Import", str(last_folder()), kinds)
        for path in map(Path, chosen):
            remember_folder(path)
            self.import_file(path)

    def import_file(self, path: Path) -> None:
        self._notices.dismiss_kind("import")
        topic = "import", path
        errand = self._errand(topic)
        errand.done.connect(
            lambda name: self._notices.tell(topic, f"“{name}” is now in your library.")
        )
        steps = chores.bring_in(path)
        errand.start(f"Importing “{path.stem}”…", self._model_worker, steps, urgent=True)

    def export(self) -> None:
        if model := self._models.selected:
            dialog = ExportDialog(self.window(), self._model_worker, self._file_worker, model.path)
            dialog.exported.connect(self._announce)
            dialog.open()

    def show_in_folder(self) -> None:
        if model := self._models.selected:
            reveal(model.path)

    def delete(self) -> None:
        if model := self._models.selected:
            question = f"Move “{model.name}” and its copy of the training text to the {TRASH}?"
            if ask(self.window(), f"{question} {UNTOUCHED}", f"Move to {TRASH}"):
                self._remove(model.name, chores.trash(model.name))

    def _remove(self, name: str, steps: Generator[bool, None, None]) -> None:
        gone: list[bool] = []

        def end(problem: str) -> None:
            self._notices.warn(("delete", name), problem)
            self._models.refresh()
            if gone == [False]:  # Asking here would hold up the worker's other deliveries.
                QTimer.singleShot(0, self, lambda: self._offer_to_erase(name))

        self._file_worker.start(Job(steps, gone.extend, end))

    def _offer_to_erase(self, name: str) -> None:
        question = f"The {TRASH} cannot take “{name}”. Delete it for good? This cannot be undone."
        if ask(self.window(), question, "Keep It", "Delete for Good") == "Delete for Good":
            self._remove(name, chores.erase(name))

    def _announce(self, exported: Path) -> None:
        answers = {"Show it": lambda: reveal(exported)}
        self._notices.offer("export", f"Exported “{exported.name}”.", answers, stays=False)

    def _errand(self, topic: Hashable) -> Errand:
        errand = Errand("Cancel")
        errand.done.connect(self._models.refresh)
        errand.done.connect(lambda: self._notices.dismiss(topic))
        errand.failed.connect(self._notices.reporter(topic))
        errand.ended.connect(errand.deleteLater)
        self._errands.addWidget(errand)
        return errand
