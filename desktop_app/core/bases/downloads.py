"""Downloads of bases, which go on while the user does other things."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from desktop_app.core.bases import jobs
from desktop_app.core.formatting import format_size
from desktop_app.core.notifications import Notifications, Response, Topic
from desktop_app.core.transfer import TransferTask
from desktop_app.core.worker import Lane, Worker
from engine.bases.catalogue import BASES, LARGE_BASE, BaseInfo


def large_base() -> BaseInfo:
    return BASES[LARGE_BASE]


def download_text(base: BaseInfo) -> str:
    """Return the text of a button that starts a download, which must name its size."""
    return f"Download {format_size(base.size)}"


class BaseDownloads(QObject):
    transfer_added = Signal(TransferTask)
    changed = Signal()  # A download has started or ended.
    succeeded = Signal(BaseInfo)
    cancelled = Signal(BaseInfo)

    def __init__(self, network_worker: Worker, notifications: Notifications) -> None:
        super().__init__(network_worker)
        self.under_way: set[str] = set()  # By identity.
        self._worker = network_worker
        self._notifications = notifications

    def is_needed(self, base: BaseInfo) -> bool:
        """Whether a base is neither here nor on its way."""
        return not (base.identity in self.under_way or base.is_downloaded)

    def start(self, base: BaseInfo) -> None:
        """Download a base. Only call this for a click on something that names its size."""
        if not self.is_needed(base):
            return
        self._notifications.dismiss(Topic.DOWNLOAD, subject=base)
        is_large = base == large_base()
        # The large one takes many minutes, and no other may queue behind it.
        task = TransferTask(self._worker, Lane.BACKGROUND if is_large else Lane.LIBRARY, self)
        task.ended.connect(partial(self._on_ended, base))
        task.ended.connect(task.deleteLater)
        task.succeeded.connect(lambda: self.succeeded.emit(base))
        task.cancelled.connect(lambda: self.cancelled.emit(base))
        task.failed.connect(partial(self._on_failed, base))
        self.under_way.add(base.identity)
        self.transfer_added.emit(task)
        title = "the best writer" if is_large else base.title
        task.start(f"Downloading {title}", jobs.download_base(base.repository))
        self.changed.emit()

    def _on_ended(self, base: BaseInfo) -> None:
        self.under_way.remove(base.identity)
        self.changed.emit()

    def _on_failed(self, base: BaseInfo, error: str) -> None:
        retry = Response(download_text(base), partial(self.start, base))
        self._notifications.warn(Topic.DOWNLOAD, error, retry, subject=base, persistent=True)
