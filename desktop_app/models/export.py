"""Asks in what format and where to export a model, and shows it happening."""

import os
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QFileDialog, QRadioButton, QWidget

from desktop_app.models import chores
from desktop_app.models.errand import Errand
from desktop_app.models.form import FormDialog
from desktop_app.preferences import last_folder, remember_folder
from desktop_app.widgets import ask, column, group, label, named
from desktop_app.worker import Worker

PRIVATE = "An export holds neither your text nor your files’ names, but the model may recite some."


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    about: str
    suffix: str  # Empty for a folder.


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

    def __init__(self, parent: QWidget, worker: Worker, model: Path) -> None:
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
        private = label(PRIVATE, "small", wrap=True)
        self.arrange(f"Export “{model.stem}”", formats, private, self.errand)

        self.formats.idToggled.connect(lambda: self.show_problem(""))
        self.errand.lock(formats, self.start)
        self.errand.failed.connect(self.show_problem)
        self.errand.done.connect(self.accept)
        self.accepted.connect(lambda: self.exported.emit(self._destination))
        self.finished.connect(self.errand.cancel)

    def act(self) -> None:
        kind = FORMATS[self.formats.checkedId()]
        while destination := self._pick(kind):
            replace = os.path.lexists(destination)
            answer = self._ask_to_replace(destination) if replace else "Replace"
            if answer is None:
                return
            if answer == "Replace":
                self._destination = destination
                self.show_problem("")
                steps = chores.send_out(self._model, destination, kind.name, replace)
                caption = f"Writing “{destination.name}”…"
                self.errand.start(caption, self._worker, steps, urgent=True)
                return

    def _pick(self, kind: Format) -> Path | None:
        """The system cannot ask about replacing, because the suffix may be added after it."""
        wish = last_folder() / f"{self._model.stem}{kind.suffix}"
        kinds = f"{kind.title} (*{kind.suffix})"
        unasked = QFileDialog.Option.DontConfirmOverwrite
        chosen, _ = QFileDialog.getSaveFileName(self, "Export", str(wish), kinds, "", unasked)
        if not chosen:
            return None
        remember_folder(Path(chosen))
        return Path(chosen if chosen.lower().endswith(kind.suffix) else chosen + kind.suffix)

    def _ask_to_replace(self, path: Path) -> str | None:
        question = f"There is already something called “{path.name}” there. Replace it?"
        return ask(self, question, "Choose Another Name", "Replace")
