"""The dialog for a new model. It also downloads the base to tune, if that is missing."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from desktop_app.core.bases.jobs import download_base
from desktop_app.core.formatting import format_size
from desktop_app.core.library.jobs import open_library
from desktop_app.core.state import AppState
from desktop_app.core.training.controller import TrainingRequest
from desktop_app.core.transfer import TransferTask
from desktop_app.core.worker import Lane
from desktop_app.ui.job_progress import DownloadProgress
from desktop_app.ui.training.base_picker import BasePicker
from desktop_app.ui.training.dialogs import START_TEXT, SourceDialog
from desktop_app.ui.training.options import DurationInput, HyperparameterForm
from desktop_app.ui.training.start_picker import StartPicker
from desktop_app.ui.widgets import column, disclosure, field, group, named, row
from engine.bases.recommendation import Start
from engine.errors import UnderstudyError


class NewModelDialog(SourceDialog):
    def __init__(self, parent: QWidget, state: AppState) -> None:
        super().__init__(parent, "Train a New Model", state.file_worker, form=None)
        self._downloads = state.downloads
        self._large_writer = state.large_writer
        self._has_downloaded = False
        self.download = TransferTask(state.network_worker, Lane.INTERACTIVE, self)
        self.name = named(QLineEdit(placeholderText="What to call the model"), "Name")
        self.base_picker = BasePicker(state.network_worker)
        self.start_picker = StartPicker(state.downloads, self.base_picker)
        self.advanced = HyperparameterForm(self.base_picker)
        self.download_progress = DownloadProgress(self.download, cancel_text="Cancel download")
        fields = row(
            field("Name", self.name),
            field(DurationInput.CAPTION, self.duration),
            field("", disclosure("Advanced", self.advanced)),
            spacing=14,
        )
        fields.setStretch(0, 1)
        form = group(column(self.start_picker, fields, self.advanced))
        self.download_progress.disable_while_running(self.picker, form, self.submit_button)

        self.start_picker.changed.connect(self._on_start_changed)
        self.download.failed.connect(self.show_error)
        self.download.succeeded.connect(self._on_downloaded)
        self.finished.connect(self.download.cancel)
        self.lay_out_under_picker("What should it learn from?", form, self.download_progress)

    def build_request(self) -> TrainingRequest:
        name = self.name.text().strip()
        open_library().check_name(name)
        choice = self.start_picker.choice
        choice.require_room()
        settings = self.advanced.settings(self.duration.seconds(), choice.base)
        return TrainingRequest(name, settings, self.loader.loaded.corpus, is_new=True)

    def send_request(self, request: TrainingRequest) -> None:
        """Download the base to tune first, if need be. The form is then submitted again."""
        choice = self.start_picker.choice
        if choice.base and choice.missing_base and not self._has_downloaded:
            self.clear_error()
            caption = f"Training starts once {choice.missing_base.title} is here"
            self.download.start(caption, download_base(choice.base, to_tune=True))
            return
        if self.start_picker.start is Start.BEST:
            self._large_writer.choose_large()
        elif self.start_picker.start is Start.QUICK:
            self._large_writer.choose_small()
        super().send_request(request)

    def update_from_sources(self) -> None:
        super().update_from_sources()
        loaded = self.loader.loaded
        self.start_picker.recommend(loaded.recommended, loaded.remark if loaded.corpus else "")
        if self.has_text and not self.name.isModified():
            paths = [entry.path for entry in loaded.entries[loaded.skipped_count :]]
            is_first_name = not self.name.text()
            self.name.setText(open_library().suggest_name(_name_from(paths)))
            if is_first_name:
                self.name.setFocus()
                self.name.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter in a field starts no download. On the button itself, it never comes here."""
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if not (is_enter and self.has_text and self._download_size()):
            super().keyPressEvent(event)

    def _on_downloaded(self) -> None:
        self._has_downloaded = True  # Even if an id has come to mean other files since its look-up.
        self.submit()
        self._has_downloaded = False

    def _download_size(self) -> int:
        return self.start_picker.choice.download_size(self._downloads)

    def _on_start_changed(self) -> None:
        choice = self.start_picker.choice
        self.advanced.set_shape_enabled(choice.base is None)
        size = self._download_size()
        text = f"Download {format_size(size)} and train" if size else START_TEXT
        self.submit_button.setText(text)
        self.submit_button.setAccessibleName(text)
        if self.has_text:
            self.clear_error()
            try:
                choice.require_room()
            except UnderstudyError as error:
                self.show_error(str(error))


def _name_from(paths: list[Path]) -> str:
    """Return the name of a single file, or of the folder that several share."""
    if len(paths) == 1:
        return paths[0].stem
    return next((folder.name for folder in paths[0].parents if folder in paths[-1].parents), "")
