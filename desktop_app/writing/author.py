"""One job at a time, from the worker's model to the page or to the suggestions."""

from dataclasses import replace

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from desktop_app.editor.desk import Desk
from desktop_app.editor.generation import ITEM_ENDS, Generation
from desktop_app.editor.spans import Span
from desktop_app.editor.stream import Stream
from desktop_app.notices import Notices
from desktop_app.wording import counted
from desktop_app.worker import Job, Worker
from desktop_app.writing.panel import WritingPanel
from desktop_app.writing.pen import PROMPT_CHARACTERS, Pen, Request
from desktop_app.writing.suggestions import SUGGESTIONS
from engine.events import Copied, Notice, Piece, WritingEvent

_TIP = "Right-click a tinted word to see what else the model considered"


class Author(QObject):
    changed = Signal()
    reported = Signal(str)

    def __init__(
        self, desk: Desk, panel: WritingPanel, pen: Pen, worker: Worker, notices: Notices
    ) -> None:
        super().__init__(desk)
        self._desk, self._page, self._panel = desk, desk.page, panel
        self._pen, self._worker, self._notices = pen, worker, notices
        self._job: Job | None = None
        self._batch: list[Generation] = []  # What the job is writing: one, or the suggestions.
        self._suggested_at: int | None = None
        self._streaming: tuple[Generation, Stream] | None = None
        self._sent = 0  # How much of that generation is in the page.
        self._tries = 0
        self.items: list[str] = []  # What a list model last wrote.
        self._page.rewinding.connect(self.stop)
        self._page.document().contentsChange.connect(self.dismiss)  # They no longer follow on.
        desk.suggestions.chosen.connect(self.accept)
        desk.suggestions.more_wanted.connect(self.try_again)
        desk.suggestions.dismissed.connect(self.dismiss)

    @property
    def running(self) -> bool:
        return self._job is not None

    @property
    def suggesting(self) -> bool:
        return self._suggested_at is not None

    def generate(self) -> None:
        self._tries = 0
        self.write_over((end := self._page.textCursor().selectionEnd(), end))

    def suggest(self) -> None:
        self._tries = 0
        self._suggest(self._page.textCursor().selectionEnd())

    def try_again(self) -> None:
        """Other suggestions, or else another generation in place of the last."""
        self.stop()
        self._tries += 1
        if self._suggested_at is not None:
            self._suggest(self._suggested_at)
        elif run := self._desk.tints.latest_run():
            lead = run.generation.lead
            is_whole = self._desk.text_of(run).startswith(lead)
            self.write_over((run.start, run.end), lead if is_whole else "")
        else:
            self.write_over((end := self._page.textCursor().selectionEnd(), end))

    def write_over(self, span: Span, lead: str = "", request: Request | None = None) -> None:
        if request := self._begin(request):
            prompt = self._page.text_before(span[0], PROMPT_CHARACTERS)
            self._batch = [Generation(request.model, request.form, lead or _lead(request, prompt))]
            self._stream(self._batch[0], span)
            self._start(request, prompt + lead)

    def accept(self, index: int) -> None:
        """A suggestion that is not finished goes on in the page."""
        position = self._suggested_at
        if position is not None and (self.running or self._batch[index].text.strip()):
            self._hide_suggestions()
            self._stream(self._batch[index], (position, position))
            if not self.running:
                self._end("")

    def dismiss(self) -> None:
        if self.suggesting:
            self.stop()
            self._hide_suggestions()

    def stop(self) -> None:
        if self._job:
            self._job.cancel()
            self._end("")

    def _suggest(self, position: int) -> None:
        if request := self._begin():
            prompt = self._page.text_before(position, PROMPT_CHARACTERS)
            lead = _lead(request, prompt)
            self._batch = [
                Generation(request.model, request.form, lead) for _ in range(SUGGESTIONS)
            ]
            self._suggested_at = position
            self._desk.suggestions.show_texts(self._batch)
            QTimer.singleShot(0, self, self._page.ensureCursorVisible)  # The page has shrunk.
            settings = replace(request.settings, count=SUGGESTIONS, extent="sentence")
            self._start(replace(request, settings=settings), prompt)

    def _begin(self, request: Request | None = None) -> Request | None:
        self.stop()
        self.dismiss()
        self._page.setFocus()
        request = request or self._panel.request()
        if request and request.settings.seed is not None:  # Or each try would be the same.
            seed = request.settings.seed + self._tries
            request = replace(request, settings=replace(request.settings, seed=seed))
        return request

    def _start(self, request: Request, prompt: str) -> None:
        job = Job(self._pen.write(request, prompt), self._show, self._end, urgent=True)
        self._job = self._worker.start(job)
        self.reported.emit("Writing…")
        self.changed.emit()

    def _stream(self, generation: Generation, span: Span) -> None:
        stream = Stream(self._page, self._desk.tints.tint(generation), span)
        # Queued, because the stream cannot close in the middle of the edit that cut it.
        stream.cut.connect(self._stop_if_cut, Qt.ConnectionType.QueuedConnection)
        self._streaming, self._sent, self.items = (generation, stream), 0, generation.items
        self._send()

    def _stop_if_cut(self) -> None:
        if self._streaming and self._streaming[1].is_cut:
            self.stop()

    def _show(self, events: list[WritingEvent]) -> None:
        for event in events:
            if isinstance(event, Notice):
                self._notices.tell(event.message)
            elif isinstance(event, Piece | Copied) and len(self._batch) > 1:
                self._batch[event.index].take(event)
            else:
                for generation in self._batch:
                    generation.take(event)
        if self.suggesting:
            self._desk.suggestions.show_texts(self._batch)
        self._send()

    def _send(self) -> None:
        if self._streaming:
            generation, stream = self._streaming
            if generation.text != generation.lead or generation.form == "text":
                stream.insert(generation.text[self._sent :])
                self._sent = len(generation.text)
            self._desk.copies.recheck(generation)

    def _hide_suggestions(self) -> None:
        self._suggested_at = None
        if self._desk.suggestions.focusWidget():
            self._page.setFocus()
        self._desk.suggestions.hide()
        self.changed.emit()

    def _end(self, problem: str) -> None:
        streaming, self._streaming, self._job = self._streaming, None, None
        report = ""
        if streaming:
            streaming[1].close()
            if streaming[0].text and not problem:
                report = f"Wrote {counted(len(self.items), 'item')}" if self.items else _TIP
        elif problem:
            self._hide_suggestions()
        self._notices.warn(problem)
        self.reported.emit(report)
        self.changed.emit()


def _lead(request: Request, prompt: str) -> str:
    """Puts a list's first item on a line of its own."""
    return "" if not prompt or prompt.endswith("\n") else ITEM_ENDS[request.form]
