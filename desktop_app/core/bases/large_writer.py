"""The choice between quick and best: whether the large base writes in a tuned model's voice."""

from PySide6.QtCore import QObject, Signal

from desktop_app.core.bases.downloads import BaseDownloads, download_text, large_base
from desktop_app.core.notifications import Notifications, Response, Topic
from desktop_app.core.preferences import Preference
from engine.bases.catalogue import BaseInfo

ARRIVED = "The best writer has arrived. From now on, it writes in your model’s voice."
ARRIVED_UNCHOSEN = "The best writer has arrived. Choose Best in the Write panel to use it."
CUT_OFF = "The download of the best writer did not finish. It can go on from where it stopped."


class LargeWriterChoice(QObject):
    changed = Signal()

    def __init__(self, downloads: BaseDownloads, notifications: Notifications) -> None:
        super().__init__(downloads)
        self._downloads = downloads
        self._notifications = notifications
        self._is_wanted = bool(Preference.LARGE_WRITER.read_int())
        downloads.changed.connect(self.changed)
        downloads.succeeded.connect(self._on_downloaded)
        downloads.cancelled.connect(self._on_cancelled)

    @property
    def is_chosen(self) -> bool:
        """Whether the large base writes, or will once it has arrived."""
        return self._is_wanted and not self._downloads.is_needed(large_base())

    @property
    def is_in_use(self) -> bool:
        return self._is_wanted and large_base().is_downloaded

    def choose_large(self) -> None:
        """This downloads the base if it is missing, so the user must have been told its size."""
        self._downloads.start(large_base())
        self._set_wanted(wanted=True)

    def choose_small(self) -> None:
        self._set_wanted(wanted=False)

    def offer_to_resume(self) -> None:
        """Offer, just once, a download that the last launch left unfinished."""
        if self._is_wanted and not self.is_chosen:
            self.choose_small()
            resume = Response(download_text(large_base()), self.choose_large)
            self._notifications.offer(Topic.DOWNLOAD, CUT_OFF, resume, subject=large_base())

    def _set_wanted(self, *, wanted: bool) -> None:
        self._is_wanted = wanted
        Preference.LARGE_WRITER.write(int(wanted))
        self._notifications.dismiss(Topic.LARGE_WRITER)
        self.changed.emit()

    def _on_downloaded(self, base: BaseInfo) -> None:
        if base == large_base():
            message = ARRIVED if self._is_wanted else ARRIVED_UNCHOSEN
            self._notifications.inform(Topic.LARGE_WRITER, message)

    def _on_cancelled(self, base: BaseInfo) -> None:
        if base == large_base():
            self.choose_small()
