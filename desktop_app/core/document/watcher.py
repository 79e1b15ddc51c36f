"""Notices when another program changes the open file."""

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer

from desktop_app.core.document.controller import DocumentController
from desktop_app.core.notifications import Notifications, Response, Topic

DEBOUNCE_MILLISECONDS = 300  # Many programs save by deleting the file and writing another.


class FileWatcher(QObject):
    """Offers to reload the file. Some drives report no changes, so saving checks as well."""

    def __init__(self, document: DocumentController, notifications: Notifications) -> None:
        super().__init__(document)
        self._document = document
        self._notifications = notifications
        self._watcher = QFileSystemWatcher(self)
        self._check_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MILLISECONDS)
        self._check_timer.timeout.connect(self._check)
        self._watcher.fileChanged.connect(lambda: self._check_timer.start())
        document.loaded_or_saved.connect(self._reset)

    def _reset(self) -> None:
        self._notifications.dismiss(Topic.CHANGED_ON_DISK)
        self._check_timer.start()

    def _check(self) -> None:
        if watched := self._watcher.files():
            self._watcher.removePaths(watched)  # A file that was replaced is no longer watched.
        file = self._document.file
        path = file.path
        if path is None or not file.is_plain:
            return
        self._notifications.dismiss(Topic.CHANGED_ON_DISK)
        is_watched = self._watcher.addPath(str(path))
        if not is_watched and file.is_missing():
            message = f"“{path.name}” was moved or deleted. Save to keep this text."
            self._notifications.warn(Topic.CHANGED_ON_DISK, message, persistent=True)
            self._document.mark_modified()
        elif file.changed_on_disk():
            self._notifications.offer(
                Topic.CHANGED_ON_DISK,
                f"“{path.name}” was changed by another program.",
                Response("Reload", lambda: self._document.open(path)),
            )
