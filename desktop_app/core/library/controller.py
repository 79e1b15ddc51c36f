"""The list of saved models, the selection, and the commands that change the library."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from desktop_app.core.library import jobs
from desktop_app.core.library.jobs import DeleteResult, ModelDiskInfo
from desktop_app.core.notifications import Notifications, Topic
from desktop_app.core.preferences import Preference
from desktop_app.core.transfer import TransferTask
from desktop_app.core.worker import FinishedCallback, Lane, LatestJob, Steps, Worker
from engine.bases.catalogue import BaseInfo

if TYPE_CHECKING:
    from engine.library.record import Record
    from engine.library.shelf import SavedModel

DEBOUNCE_MILLISECONDS = 200  # One save changes the folder several times.


class LibraryController(QObject):
    models_changed = Signal(bool)  # With whether the listing has also moved the selection.
    changed = Signal()  # The list or the selection.
    disk_info_changed = Signal()
    training_changed = Signal()
    refreshed = Signal()  # A listing is in, and all of the above have been emitted.
    first_listed = Signal()
    interrupted_run_found = Signal(str)  # With the name of a model whose run was cut off.
    transfer_added = Signal(TransferTask)
    trash_refused = Signal(str)  # With the name of a model that the trash could not take.

    def __init__(
        self, file_worker: Worker, model_worker: Worker, notifications: Notifications
    ) -> None:
        super().__init__(file_worker)
        self.models: list[SavedModel] = []
        self.is_listed = False
        self.selected: SavedModel | None = None
        self.disk_info: ModelDiskInfo | None = None  # Of the selected model, once it is read.
        self.name_in_training: str | None = None
        self._file_worker = file_worker
        self._model_worker = model_worker
        self._notifications = notifications
        self._remembered_name = str(Preference.SELECTED_MODEL.read(default=""))
        self._name_to_select: str | None = self._remembered_name  # By the next listing.
        self._listing_job = LatestJob(file_worker, Lane.INTERACTIVE)
        self._disk_info_job = LatestJob(file_worker, Lane.INTERACTIVE)
        # Training saves unannounced, and so do the command line and other copies of the app.
        self._watcher = QFileSystemWatcher(self)
        self._refresh_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MILLISECONDS)
        self._watcher.directoryChanged.connect(lambda: self._refresh_timer.start())
        self._refresh_timer.timeout.connect(self.refresh)

    @property
    def is_empty(self) -> bool:
        # Until the list is in, go by the last launch, so that the welcome neither lags nor flashes.
        return not (self.models if self.is_listed else self._remembered_name)

    @property
    def record(self) -> Record | None:
        """The selected model's record. None if no model is selected, or it is damaged."""
        return self.selected.record if self.selected else None

    @property
    def selected_row(self) -> int:
        """The selected model's place in `models`, or -1."""
        return self.models.index(self.selected) if self.selected else -1

    @property
    def selected_is_training(self) -> bool:
        return self.selected is not None and self.selected.name == self.name_in_training

    @property
    def selected_lacks_text(self) -> bool:
        """Whether the selected model is known to have come without its training text."""
        return self.disk_info is not None and not self.disk_info.source_names

    @property
    def missing_base(self) -> BaseInfo | None:
        """The selected model's base, if it must be downloaded again."""
        base = self.disk_info.base if self.disk_info else None
        return base if base and not base.is_downloaded else None

    def find(self, name: str | None) -> SavedModel | None:
        return next((model for model in self.models if model.name == name), None)

    def refresh(self, select: str | None = None) -> None:
        """List the library again, and then select the model of that name."""
        self._name_to_select = select or self._name_to_select
        # This replaces a listing under way, which may have looked before the latest change.
        self._listing_job.start(
            jobs.list_models(),
            on_events=self._on_listed,
            on_finished=self._notifications.reporter(Topic.LISTING),
        )

    def select_row(self, row: int) -> None:
        self._set_selected(self.models[row] if row >= 0 else None)
        self._announce_selection()

    def set_name_in_training(self, name: str | None) -> None:
        self.name_in_training = name
        self.training_changed.emit()
        self.refresh()

    def rename(self, name: str, new_name: str, *, on_finished: FinishedCallback) -> None:
        self._file_worker.submit(
            jobs.rename(name, new_name),
            Lane.LIBRARY,
            on_events=lambda names: self.refresh(select=names[-1]),
            on_finished=on_finished,
        )

    def duplicate_selected(self) -> None:
        if model := self.selected:
            task = self._add_transfer(self._file_worker, Topic.DUPLICATE)
            task.start(f"Copying “{model.name}”…", jobs.duplicate(model.name))

    def import_model(self, path: Path) -> None:
        def announce(name: str) -> None:
            message = f"“{name}” is now in your library."
            self._notifications.inform(Topic.IMPORT, message, subject=path)

        self._notifications.dismiss_all(Topic.IMPORT)
        task = self._add_transfer(self._model_worker, Topic.IMPORT, subject=path)
        task.succeeded.connect(announce)
        task.start(f"Importing “{path.stem}”…", jobs.import_model(path))

    def move_to_trash(self, name: str) -> None:
        self._delete(name, jobs.move_to_trash(name))

    def delete_permanently(self, name: str) -> None:
        self._delete(name, jobs.delete_permanently(name))

    def _delete(self, name: str, steps: Steps[DeleteResult]) -> None:
        results: list[DeleteResult] = []

        def on_finished(error: str) -> None:
            self._notifications.warn(Topic.DELETE, error, subject=name)
            self.refresh()
            if DeleteResult.NO_TRASH in results:
                # The user will be asked, which must not hold up the worker's other deliveries.
                QTimer.singleShot(0, self, lambda: self.trash_refused.emit(name))

        self._file_worker.submit(
            steps, Lane.LIBRARY, on_events=results.extend, on_finished=on_finished
        )

    def _add_transfer(
        self, worker: Worker, topic: Topic, subject: Path | None = None
    ) -> TransferTask:
        task = TransferTask(worker, Lane.LIBRARY, self)
        task.succeeded.connect(self.refresh)
        task.succeeded.connect(lambda: self._notifications.dismiss(topic, subject=subject))
        task.failed.connect(self._notifications.reporter(topic, subject=subject))
        task.ended.connect(task.deleteLater)
        self.transfer_added.emit(task)
        return task

    def _on_listed(self, listings: list[list[SavedModel]]) -> None:
        is_first = not self.is_listed
        old_row = max(self.selected_row, 0)
        old_name = self.selected.name if self.selected else None
        self.models = listings[-1]
        self.is_listed = True
        model = self.find(self._name_to_select) or self.find(old_name)
        selection_moved = bool(self._name_to_select) or (model is None and old_name is not None)
        if model is None and self.models:
            model = self.models[min(old_row, len(self.models) - 1)]
        self._name_to_select = None
        self._set_selected(model)
        self._watch_folder()
        self.models_changed.emit(selection_moved)
        self._announce_selection()
        self.refreshed.emit()
        if is_first:
            self.first_listed.emit()
            self._file_worker.submit(
                jobs.find_interrupted(),
                Lane.INTERACTIVE,
                on_events=self._on_interrupted_found,
                on_finished=self._notifications.reporter(Topic.INTERRUPTED_RUN),
            )

    def _watch_folder(self) -> None:
        if not self._watcher.directories():
            folder = jobs.open_library().folder
            if folder.is_dir():
                self._watcher.addPath(str(folder))

    def _on_interrupted_found(self, models: list[SavedModel]) -> None:
        for model in models:
            self.interrupted_run_found.emit(model.name)

    def _set_selected(self, model: SavedModel | None) -> None:
        if not (model and self.selected and model.path == self.selected.path):
            self.disk_info = None
        self.selected = model
        if model is None:
            self._disk_info_job.cancel()
        else:
            self._disk_info_job.start(
                jobs.read_disk_info(model.path),
                on_events=self._on_disk_info,
                on_finished=self._notifications.reporter(Topic.DISK_INFO),
            )

    def _announce_selection(self) -> None:
        name = self.selected.name if self.selected else ""
        if self.is_listed and name != self._remembered_name:
            self._remembered_name = name
            Preference.SELECTED_MODEL.write(name)
        self.changed.emit()

    def _on_disk_info(self, results: list[ModelDiskInfo]) -> None:
        self.disk_info = results[-1]
        self.disk_info_changed.emit()
