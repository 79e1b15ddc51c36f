"""Asks in what format and where to export a model, and shows it happening."""

import os
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QRadioButton, QWidget

from desktop_app.core.library import jobs
from desktop_app.core.preferences import last_folder
from desktop_app.core.state import AppState
from desktop_app.core.transfer import TransferTask
from desktop_app.core.worker import Lane
from desktop_app.ui.dialogs import FormDialog, ask_save_path
from desktop_app.ui.job_progress import JobProgress
from desktop_app.ui.widgets import column, group, label, named


@dataclass(frozen=True)
class FormatOption:
    name: str
    title: str
    description: str
    suffix: str  # Empty for a folder.

    def add_suffix(self, path: Path) -> Path:
        return path if path.name.lower().endswith(self.suffix) else Path(f"{path}{self.suffix}")


FORMATS = (
    FormatOption(
        name="understudy",
        title="Understudy model",
        description="One file that Understudy opens on any computer, with no network.",
        suffix=".understudy",
    ),
    FormatOption(
        name="gguf",
        title="GGUF",
        description="One file for Ollama, LM Studio and llama.cpp.",
        suffix=".gguf",
    ),
    FormatOption(
        name="hf",
        title="Hugging Face",
        description="A folder that programmers load with Python’s transformers library.",
        suffix="",
    ),
)


class ExportDialog(FormDialog):
    exported = Signal(Path)

    def __init__(self, parent: QWidget, state: AppState, model: Path) -> None:
        super().__init__(parent, "Export", submit_text="Export…")
        self._model = model
        self._destination = Path()
        self.task = TransferTask(state.model_worker, Lane.LIBRARY, self)
        self.formats = QButtonGroup(self)
        options = column(spacing=2)
        for index, each in enumerate(FORMATS):
            option = named(QRadioButton(each.title), each.title)
            option.setAccessibleDescription(each.description)
            option.setChecked(index == 0)
            self.formats.addButton(option, index)
            options.addWidget(option)
            options.addWidget(label(each.description, role="explanation"))
        format_group = group(options)
        progress = JobProgress(self.task, cancel_text="Cancel export")
        progress.disable_while_running(format_group, self.submit_button)
        self.contents = label(role="small", wrap=True)
        self.lay_out_compactly(f"Export “{model.stem}”", format_group, self.contents, progress)

        self.formats.idToggled.connect(self.clear_error)
        self.task.failed.connect(self.show_error)
        self.task.succeeded.connect(self.accept)
        self.accepted.connect(lambda: self.exported.emit(self._destination))
        self.finished.connect(self.task.cancel)
        job = state.file_worker.submit(
            jobs.describe_export(model),
            Lane.INTERACTIVE,
            on_events=lambda descriptions: self.contents.setText(descriptions[-1]),
            on_finished=self.show_error,
        )
        self.finished.connect(lambda: job.cancel())

    def submit(self) -> None:
        option = FORMATS[self.formats.checkedId()]
        destination = ask_save_path(
            self,
            "Export",
            last_folder() / f"{self._model.stem}{option.suffix}",
            filters=f"{option.title} (*{option.suffix})",
            add_suffix=option.add_suffix,
        )
        if destination is None:
            return
        self._destination = destination
        self.clear_error()
        replace = os.path.lexists(destination)  # The user has just been asked about it.
        steps = jobs.export_model(self._model, destination, option.name, replace=replace)
        self.task.start(f"Writing “{destination.name}”…", steps)
