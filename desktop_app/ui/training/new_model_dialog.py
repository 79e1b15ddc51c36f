"""The dialog for a new model. It also downloads the base, if there is one to fetch."""

from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from desktop_app.core.formatting import format_size
from desktop_app.core.library.jobs import download_base, open_library
from desktop_app.core.state import AppState
from desktop_app.core.training.controller import TrainingRequest
from desktop_app.core.transfer import TransferTask
from desktop_app.core.worker import Lane
from desktop_app.ui.job_progress import JobProgress
from desktop_app.ui.training.base_picker import BasePicker
from desktop_app.ui.training.dialogs import START_TEXT, SourceDialog
from desktop_app.ui.training.options import DurationInput, HyperparameterForm
from desktop_app.ui.widgets import STRETCH, column, disclosure, field, group, named, row
from engine.bases.catalogue import BASES
from engine.events import Transfer


class NewModelDialog(SourceDialog):
    def __init__(self, parent: QWidget, state: AppState) -> None:
        super().__init__(parent, "Train a New Model", state.file_worker, form=None)
        self.download = TransferTask(state.network_worker, Lane.BACKGROUND, self)
        self.name = named(QLineEdit(placeholderText="What to call the model"), "Name")
        self.base_picker = BasePicker()
        self.advanced = HyperparameterForm()
        self.download_progress = JobProgress(self.download, cancel_text="Cancel download")
        fields = row(
            field("Name", self.name),
            field("Start from", self.base_picker.box),
            field(DurationInput.CAPTION, self.duration),
            spacing=14,
        )
        fields.setStretch(0, 1)
        toggle = row(disclosure("Advanced", self.advanced), STRETCH)
        form = group(column(fields, self.base_picker, toggle, self.advanced, spacing=10))
        self.download_progress.disable_while_running(self.picker, form, self.submit_button)

        self.base_picker.changed.connect(self._on_base_changed)
        self.download.progressed.connect(self._show_download_progress)
        self.download.failed.connect(self.show_error)
        self.download.succeeded.connect(self.submit)
        self.finished.connect(self.download.cancel)
        self.lay_out_under_picker("What should it learn from?", form, self.download_progress)

    def build_request(self) -> TrainingRequest:
        name = self.name.text().strip()
        open_library().check_name(name)
        settings = self.advanced.settings(self.duration.seconds(), self.base_picker.base)
        return TrainingRequest(name, settings, self.loader.loaded.corpus, is_new=True)

    def send_request(self, request: TrainingRequest) -> None:
        """Download the base first, if need be. The form is then submitted again."""
        base = request.settings.base
        if base and self.base_picker.needs_download:
            self.clear_error()
            self.download.start(f"Downloading {BASES[base].title}…", download_base(base))
        else:
            super().send_request(request)

    def update_from_sources(self) -> None:
        super().update_from_sources()
        loaded = self.loader.loaded
        expectation = loaded.remark if loaded.corpus else ""
        self.base_picker.recommend(loaded.recommended_base, expectation)
        if self.has_text and not self.name.isModified():
            paths = [entry.path for entry in loaded.entries[loaded.skipped_count :]]
            is_first_name = not self.name.text()
            self.name.setText(open_library().suggest_name(_name_from(paths)))
            if is_first_name:
                self.name.setFocus()
                self.name.selectAll()

    def _on_base_changed(self) -> None:
        self.advanced.set_shape_enabled(self.base_picker.base is None)
        text = "Download and train" if self.base_picker.needs_download else START_TEXT
        self.submit_button.setText(text)
        self.submit_button.setAccessibleName(text)
        if self.has_text:
            self.clear_error()

    def _show_download_progress(self, progress: Transfer) -> None:
        amount = f"{progress.done / 1e6:,.0f} of {format_size(progress.total)}"
        caption = f"Downloaded {amount}. Training starts when it is all here."
        self.download_progress.caption.setText(caption)


def _name_from(paths: list[Path]) -> str:
    """Return the name of a single file, or of the folder that several share."""
    if len(paths) == 1:
        return paths[0].stem
    return next((folder.name for folder in paths[0].parents if folder in paths[-1].parents), "")
