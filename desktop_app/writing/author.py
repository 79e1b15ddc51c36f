"""One generation at a time, from the worker's model to the page."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from desktop_app.editor.page import Page
from desktop_app.editor.stream import Stream
from desktop_app.notices import Notices
from desktop_app.wording import counted
from desktop_app.worker import Job, Worker
from engine.errors import UnderstudyError
from engine.events import Notice, Piece, WritingEvent
from engine.settings import WritingSettings
from engine.text.corpus import Form

if TYPE_CHECKING:
    from engine.writing.writer import Writer

PROMPT_CHARACTERS = 4000
ITEM_ENDS = {"text": "", "lines": "\n", "blocks": "\n\n"}


@dataclass(frozen=True)
class Request:
    settings: WritingSettings
    device: str
    start: str  # What the items of a list start with.


@lru_cache(maxsize=1)
def _writer(path: Path, _version: tuple[int, int], device: str) -> Writer:
    from engine.writing.writer import Writer  # Loads torch, so only on the worker's thread.

    return Writer(path, device)


def _write(path: Path, prompt: str, request: Request) -> Generator[WritingEvent, None, None]:
    try:
        status = path.stat()
    except OSError as error:
        raise UnderstudyError(f"Could not read “{path}”: {error.strerror}.") from error
    writer = _writer(path, (status.st_ino, status.st_mtime_ns), request.device)
    yield from writer.write(prompt, request.settings)


class Author(QObject):
    changed = Signal()
    reported = Signal(str)

    def __init__(self, page: Page, worker: Worker, notices: Notices) -> None:
        super().__init__(page)
        self._page, self._worker, self._notices = page, worker, notices
        self._job: Job | None = None
        self._item_end = ""
        self._lead = ""  # Puts a list's first item on a line of its own.
        self.items: list[str] = []  # What a list model last wrote.
        page.redoAvailable.connect(self._stop_on_undo)

    @property
    def running(self) -> bool:
        return self._job is not None

    def start(self, model: Path, form: Form, request: Request) -> None:
        prompt = self._page.text_before_cursor(PROMPT_CHARACTERS)
        self._item_end = ITEM_ENDS[form]
        self._lead = "" if not prompt or prompt.endswith("\n") else self._item_end
        self.items = []
        stream = Stream(self._page)
        steps = _write(model, prompt if form == "text" else request.start, request)
        job = Job(steps, lambda events: self._show(events, stream), self._end, urgent=True)
        self._job = self._worker.start(job)
        self.reported.emit("Writing…")
        self.changed.emit()

    def stop(self) -> None:
        if self._job:
            self._job.cancel()
            self._end("")

    def _stop_on_undo(self, undone: bool) -> None:
        if undone:
            self.stop()

    def _show(self, events: list[WritingEvent], stream: Stream) -> None:
        if pieces := [event.text for event in events if isinstance(event, Piece)]:
            stream.insert(self._lead + "".join(piece + self._item_end for piece in pieces))
            self._lead = ""
            if self._item_end:
                self.items += pieces
        for event in events:
            if isinstance(event, Notice):
                self._notices.tell(event.message)

    def _end(self, problem: str) -> None:
        self._job = None
        self._notices.warn(problem)
        self.reported.emit(f"Wrote {counted(len(self.items), 'item')}" if self.items else "")
        self.changed.emit()
