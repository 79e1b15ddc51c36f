"""Asks for a model's new name."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from desktop_app.models import chores
from desktop_app.models.form import FormDialog
from desktop_app.widgets import named
from desktop_app.worker import Job, Worker


class RenameDialog(FormDialog):
    renamed = Signal(str)

    def __init__(self, parent: QWidget, worker: Worker, name: str) -> None:
        super().__init__(parent, "Rename", "Rename")
        self._worker, self._old = worker, name
        self.name = named(QLineEdit(name), "New name")
        self.name.selectAll()
        self.arrange(f"Rename “{name}”", self.name)

    def act(self) -> None:
        if (name := self.name.text().strip()) == self._old:
            self.reject()
            return
        self.setEnabled(False)
        self._worker.start(Job(chores.rename(self._old, name), self._tell, self._end))

    def reject(self) -> None:
        if self.isEnabled():  # Otherwise the renaming is under way.
            super().reject()

    def _tell(self, names: list[str]) -> None:
        self.renamed.emit(names[-1])

    def _end(self, problem: str) -> None:
        self.setEnabled(True)
        self.show_problem(problem)
        if problem:
            self.name.setFocus()
        else:
            self.accept()
