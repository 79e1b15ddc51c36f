"""Lists the bases on this computer, and removes one."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from desktop_app.core.bases import jobs
from desktop_app.core.bases.downloads import large_base
from desktop_app.core.bases.large_writer import LargeWriterChoice
from desktop_app.core.worker import Lane, LatestJob, Worker

if TYPE_CHECKING:
    from engine.library.base_usage import StoredBase


class BaseStorage(QObject):
    listed = Signal(list)  # Of StoredBase.
    failed = Signal(str)
    about_to_remove = Signal()  # The last chance to queue a job that lets go of its files.
    removed = Signal()

    def __init__(
        self, large_writer: LargeWriterChoice, file_worker: Worker, model_worker: Worker
    ) -> None:
        super().__init__(file_worker)
        self._large_writer = large_writer
        self._model_worker = model_worker
        self._listing_job = LatestJob(file_worker, Lane.INTERACTIVE)

    def refresh(self) -> None:
        self._listing_job.start(
            jobs.list_stored(),
            on_events=lambda listings: self.listed.emit(listings[-1]),
            on_finished=self._report,
        )

    def remove(self, base: StoredBase) -> None:
        if base.identity == large_base().identity:
            self._large_writer.choose_small()
        self.about_to_remove.emit()
        # In the loaded model's lane, so that nothing reads the files while they go.
        steps = jobs.remove(base.identity)
        self._model_worker.submit(steps, Lane.INTERACTIVE, on_finished=self._on_removed)

    def _on_removed(self, error: str) -> None:
        self._report(error)
        self.removed.emit()
        self.refresh()

    def _report(self, error: str) -> None:
        if error:
            self.failed.emit(error)
