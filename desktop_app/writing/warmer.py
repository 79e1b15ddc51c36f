"""Has the model read the page whenever typing pauses, so that it can start writing at once."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

from desktop_app.editor.page import Page
from desktop_app.worker import Job, Worker
from desktop_app.writing.panel import WritingPanel
from desktop_app.writing.pen import PROMPT_CHARACTERS, Pen

PAUSE_MILLISECONDS = 400


class Warmer(QObject):
    def __init__(
        self, page: Page, panel: WritingPanel, pen: Pen, worker: Worker, busy: Callable[[], bool]
    ) -> None:
        super().__init__(page)
        self._page, self._panel, self._pen, self._worker = page, panel, pen, worker
        self._busy = busy
        self._job: Job | None = None
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._warm)
        page.cursorPositionChanged.connect(self._pause.start)
        page.textChanged.connect(self._pause.start)

    def reconsider(self) -> None:
        """Call this when the model or `busy` may have changed."""
        if self._busy() and self._job:
            self._job.cancel()
        self._pause.start()

    def _warm(self) -> None:
        if self._job:
            self._job.cancel()
        if not self._busy():
            end = self._page.textCursor().selectionEnd()
            prompt = self._page.text_before(end, PROMPT_CHARACTERS)
            steps = self._pen.warm(self._panel.request(), prompt)
            # Nobody asked for this, so a model that cannot be read is reported when it is used.
            self._job = self._worker.start(Job(steps, lambda _: None, lambda _: None, urgent=True))
