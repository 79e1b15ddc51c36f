"""Downloads of the catalogue's bases, which go on while the user does other things."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from desktop_app.core.bases import jobs
from desktop_app.core.formatting import format_size
from desktop_app.core.notifications import Notifications, Response, Topic
from desktop_app.core.transfer import TransferTask
from desktop_app.core.worker import Lane, Worker
from engine.bases.catalogue import BASES, LARGE_BASE


class BaseDownloads(QObject):
    transfer_added = Signal(TransferTask)
    changed = Signal()  # A download has started or ended.
    # Each with the base's name.
    succeeded = Signal(str)
    cancelled = Signal(str)

    def __init__(self, network_worker: Worker, notifications: Notifications) -> None:
        super().__init__(network_worker)
        self._worker = network_worker
        self._notifications = notifications
        self._running: set[str] = set()

    def is_running(self, name: str) -> bool:
        return name in self._running

    def is_needed(self, name: str) -> bool:
        """Whether a base is neither here nor on its way."""
        return not (self.is_running(name) or BASES[name].is_downloaded)

    def start(self, name: str) -> None:
        """Download a base. Only call this for a click on something that names its size."""
        if not self.is_needed(name):
            return
        self._notifications.dismiss(Topic.DOWNLOAD, subject=name)
        is_large = name == LARGE_BASE
        # The large one takes many minutes, and no other may queue behind it.
        task = TransferTask(self._worker, Lane.BACKGROUND if is_large else Lane.LIBRARY, self)
        task.ended.connect(partial(self._on_ended, name))
        task.ended.connect(task.deleteLater)
        task.succeeded.connect(lambda: self.succeeded.emit(name))
        task.failed.connect(partial(self._on_failed, name))
        task.cancelled.connect(lambda: self.cancelled.emit(name))
        self._running.add(name)
        self.transfer_added.emit(task)
        title = "the best writer" if is_large else BASES[name].title
        task.start(f"Downloading {title}", jobs.download_base(name))
        self.changed.emit()

    def _on_ended(self, name: str) -> None:
        self._running.remove(name)
        self.changed.emit()

    def _on_failed(self, name: str, error: str) -> None:
        retry = Response(download_text(name), partial(self.start, name))
        self._notifications.warn(Topic.DOWNLOAD, error, retry, subject=name, persistent=True)


def download_text(name: str) -> str:
    """Return the text of a button that starts a download, which must name its size."""
    return f"Download {format_size(BASES[name].size)}"
