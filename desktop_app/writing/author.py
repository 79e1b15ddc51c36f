"""One job at a time, from the worker's model to the page or to the suggestions."""

from dataclasses import replace

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from desktop_app.editor.desk import Desk
from desktop_app.editor.generation import ITEM_ENDS, Generation
from desktop_app.editor.joining import rest_of_word
from desktop_app.editor.spans import Span, units
from desktop_app.editor.stream import Stream
from desktop_app.editor.written_list import WrittenList
from desktop_app.notices import Notices
from desktop_app.wording import counted
from desktop_app.worker import Job, Worker
from desktop_app.writing.panel import WritingPanel
from desktop_app.writing.pen import PROMPT_CHARACTERS, Pen, Request
from desktop_app.writing.suggestions import SUGGESTIONS
from engine.events import Copied, Notice, Piece, WritingEvent
from engine.text.corpus import Form

_TIP = "Right-click a tinted word to see what else the model considered"
_CONTEXT = 2000  # Characters on each side that decide how generated text is joined to them.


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
        self._is_new_batch = False
        self.written_list: WrittenList | None = None
        self._page.loading.connect(self._forget_list)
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
        self._write_at_cursor()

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
            if request := self._begin():
                self._write_over((run.start, run.end), lead if is_whole else "", request)
        else:
            self._write_at_cursor()

    def rewrite(self, span: Span, lead: str, request: Request) -> None:
        """Go on from a word that the user picked. In a list, that changes one item of a batch."""
        if seeded := self._begin(request):
            self._write_over(span, lead, seeded, is_new_batch=False)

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

    def _write_at_cursor(self) -> None:
        if request := self._begin():
            position = self._insertion_point(self._page.textCursor().selectionEnd(), request.form)
            self._write_over((position, position), "", request)

    def _write_over(
        self, span: Span, lead: str, request: Request, is_new_batch: bool = True
    ) -> None:
        prompt = self._page.text_before(span[0], PROMPT_CHARACTERS)
        generation = self._generation(request, span, lead)
        self._batch = [generation]
        self._stream(generation, span, is_new_batch)
        self._start(request, prompt + generation.lead)

    def _insertion_point(self, position: int, form: Form) -> int:
        """The first place from `position` on where prose splits no word, and a list no line."""
        before = self._page.text_before(position, _CONTEXT)
        after = self._page.text_after(position, _CONTEXT)
        if form == "text":
            return position + units(rest_of_word(before, after))
        if before[-1:] not in ("", "\n"):
            block = self._page.document().findBlock(position)
            position = min(block.position() + block.length(), self._page.end_position)
        is_blank_line = self._page.text_after(position, 1) == "\n"
        return position + (form == "blocks" and is_blank_line)

    def _generation(self, request: Request, span: Span, lead: str = "") -> Generation:
        before = self._page.text_before(span[0], _CONTEXT)
        after = self._page.text_after(span[1], _CONTEXT)
        if span[0] < span[1] and after[:1].isspace():  # What it replaces has left its gap.
            after = ""
        lead = lead or _list_lead(request.form, before)
        return Generation(request.model, request.form, lead, before, after)

    def _suggest(self, position: int) -> None:
        if request := self._begin():
            position = self._insertion_point(position, request.form)
            prompt = self._page.text_before(position, PROMPT_CHARACTERS)
            span = position, position
            self._batch = [self._generation(request, span) for _ in range(SUGGESTIONS)]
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
        self._notices.dismiss_kind("writing")
        job = Job(self._pen.write(request, prompt), self._show, self._end, urgent=True)
        self._job = self._worker.start(job)
        self.reported.emit("Writing…")
        self.changed.emit()

    def _stream(self, generation: Generation, span: Span, is_new_batch: bool = True) -> None:
        stream = Stream(self._page, self._desk.tints.tint(generation), span)
        # Queued, because the stream cannot close in the middle of the edit that cut it.
        stream.cut.connect(self._stop_if_cut, Qt.ConnectionType.QueuedConnection)
        self._streaming = generation, stream
        self._sent = 0
        self._is_new_batch = is_new_batch
        self._send()

    def _stop_if_cut(self) -> None:
        if self._streaming and self._streaming[1].is_cut:
            self.stop()

    def _show(self, events: list[WritingEvent]) -> None:
        for event in events:
            if isinstance(event, Notice):
                self._notices.tell(("writing", event.message), event.message)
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
            if generation.items or generation.form == "text":
                is_first = self._sent == 0
                stream.insert(generation.text[self._sent :], generation.gap if is_first else "")
                self._sent = len(generation.text)
                if is_first and self._is_new_batch:
                    self._mark_list(generation, stream.position)
            self._desk.copies.recheck(generation)

    def _mark_list(self, generation: Generation, end: int) -> None:
        start = end - units(generation.text) + units(generation.lead)
        written = WrittenList(self._page.document(), start, end, generation.form)
        self.written_list = written if generation.items else None

    def _forget_list(self) -> None:
        self.written_list = None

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
                items = streaming[0].items
                report = f"Wrote {counted(len(items), 'item')}" if items else _TIP
        elif problem:
            self._hide_suggestions()
        self._notices.warn("writing", problem)
        self.reported.emit(report)
        self.changed.emit()


def _list_lead(form: Form, before: str) -> str:
    """The line ends that set a list's first item apart from the text before it."""
    present = len(before) - len(before.rstrip("\n"))
    return ITEM_ENDS[form][present:] if before.strip() else ""
