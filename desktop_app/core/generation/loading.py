"""How far the wait before the first word has come, whichever job is waiting."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from engine.events import Loading


class LoadingProgress(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.current: Loading | None = None

    def follow(self, events: Sequence[object]) -> None:
        """Take a job's latest events. Any other kind than `Loading` ends the wait."""
        latest = events[-1]
        self._set(latest if isinstance(latest, Loading) else None)

    def clear(self) -> None:
        self._set(None)

    def _set(self, loading: Loading | None) -> None:
        if loading != self.current:
            self.current = loading
            self.changed.emit()
