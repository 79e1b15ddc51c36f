"""Asks in what format and where to export a model, and shows it happening."""

import os
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QRadioButton, QWidget

from desktop_app.models import chores
from desktop_app.models.errand import Errand
from desktop_app.models.form import FormDialog
from desktop_app.preferences import last_folder
from desktop_app.save_dialog import ask_where
from desktop_app.widgets import column, group, label, named
from desktop_app.worker import Job, Worker


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    about: str
    suffix: str  # Empty for a folder.

    def complete(self, path: Path) -> Path:
        return path if path.name.lower().endswith(self.suffix) else Path(f"{path}{self.suffix}")


FORMATS = (
    Format(
        "understudy",
        "Understudy model",
        "One file that Understudy opens on any computer, with no network.",
        ".understudy",
    ),
    Format("gguf", "GGUF", "One file for Ollama, LM Studio and llama.cpp.", ".gguf"),
    Format(
        "hf",
        "Hugging Face",
        "A folder that programmers load with Python’s transformers library.",
        "",
    ),
)


class ExportDialog(FormDialog):
    exported = Signal(Path)

    def __init__(self, parent: QWidget, worker: Worker, file_worker: Worker, model: Path) -> None:
        super().__init__(parent, "Export", "Export…")
        self._worker, self._model = worker, model
        self._destination = Path()
        self.formats = QButtonGroup(self)
        options = column(spacing=2)
        for number, each in enumerate(FORMATS):
            option = named(QRadioButton(each.title), each.title)
            option.setAccessibleDescription(each.about)
            option.setChecked(number == 0)
            self.formats.addButton(option, number)
            options.addWidget(option)
            options.addWidget(label(each.about, "explanation"))
        formats = group(options)
        self.errand = Errand("Cancel export")
        self.contents = label(role="small", wrap=True)
        self.arrange(f"Export “{model.stem}”", formats, self.contents, self.errand)

        self.formats.idToggled.connect(lambda: self.show_problem(""))
        self.errand.lock(formats, self.start)
        self.errand.failed.connect(self.show_problem)
        self.errand.done.connect(self.accept)
        self.accepted.connect(lambda: self.exported.emit(self._destination))
        self.finished.connect(self.errand.cancel)
        job = Job(
            chores.export_contents(model), self._show_contents, self.show_problem, urgent=True
        )
        self.finished.connect(lambda: job.cancel())
        file_worker.start(job)

    def act(self) -> None:
        kind = FORMATS[self.formats.checkedId()]
        suggestion = last_folder() / f"{self._model.stem}{kind.suffix}"
        kinds = f"{kind.title} (*{kind.suffix})"
        if destination := ask_where(self, "Export", suggestion, kinds, kind.complete):
            self._destination = destination
            self.show_problem("")
            replace = os.path.lexists(destination)
            steps = chores.send_out(self._model, destination, kind.name, replace)
            self.errand.start(f"Writing “{destination.name}”…", self._worker, steps, urgent=True)

    def _show_contents(self, descriptions: list[str]) -> None:
        self.contents.setText(descriptions[-1])
