"""Notices when another program changes the open file."""

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer

from desktop_app.editor.files import Files
from desktop_app.notices import Notices

SETTLE_MILLISECONDS = 300  # Many programs save by deleting the file and writing another.
_TOPIC = "changed outside"


class Lookout(QObject):
    """Some drives report no changes, so saving looks for itself as well."""

    def __init__(self, files: Files, notices: Notices) -> None:
        super().__init__(files)
        self._files, self._notices = files, notices
        self._watcher = QFileSystemWatcher(self)
        self._soon = QTimer(self, singleShot=True, interval=SETTLE_MILLISECONDS)
        self._soon.timeout.connect(self._look)
        self._watcher.fileChanged.connect(lambda: self._soon.start())
        files.settled.connect(self._reset)

    def _reset(self) -> None:
        self._notices.dismiss(_TOPIC)
        self._soon.start()

    def _look(self) -> None:
        if watched := self._watcher.files():
            self._watcher.removePaths(watched)  # A file that was replaced is no longer watched.
        manuscript = self._files.manuscript
        if not (path := manuscript.path) or not manuscript.plain:
            return
        self._notices.dismiss(_TOPIC)
        if not self._watcher.addPath(str(path)) and manuscript.is_gone():
            message = f"“{path.name}” was moved or deleted. Save to keep this text."
            self._notices.warn(_TOPIC, message, stays=True)
            self._files.mark_unsaved()
        elif manuscript.changed_outside():
            message = f"“{path.name}” was changed by another program."
            self._notices.offer(_TOPIC, message, {"Reload": lambda: self._files.open(path)})
