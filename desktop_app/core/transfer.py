"""A copy, an import, an export or a download that the user can watch and cancel."""

from PySide6.QtCore import QObject, Signal

from desktop_app.core.worker import Lane, LatestJob, Steps, Worker
from engine.events import Transfer

TransferSteps = Steps[Transfer | str]  # Progress and then, if it makes a model, that model's name.


class TransferTask(QObject):
    """Turns a job's events into signals. It can be started again once it has ended."""

    started = Signal(str)  # With a caption.
    progressed = Signal(Transfer)
    ended = Signal()  # Whether it succeeded, failed or was cancelled.
    succeeded = Signal(str)  # With the name of the model that it made, if any.
    failed = Signal(str)
    cancelled = Signal()

    def __init__(self, worker: Worker, lane: Lane, parent: QObject) -> None:
        super().__init__(parent)
        self._job = LatestJob(worker, lane)
        self._model_name = ""

    @property
    def is_running(self) -> bool:
        return self._job.is_running

    def start(self, caption: str, steps: TransferSteps) -> None:
        self._model_name = ""
        self._job.start(steps, on_events=self._on_events, on_finished=self._on_finished)
        self.started.emit(caption)

    def cancel(self) -> None:
        if self.is_running:
            self._job.cancel()
            self.ended.emit()
            self.cancelled.emit()

    def _on_events(self, events: list[Transfer | str]) -> None:
        latest = events[-1]
        if isinstance(latest, Transfer):
            self.progressed.emit(latest)
        else:
            self._model_name = latest

    def _on_finished(self, error: str) -> None:
        self.ended.emit()
        if error:
            self.failed.emit(error)
        else:
            self.succeeded.emit(self._model_name)
