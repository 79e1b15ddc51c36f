"""Generate, Suggest and Try Again: one job at a time, from the model to the document."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from PySide6.QtCore import QObject, Qt, Signal

from desktop_app.core.bases.downloads import large_base
from desktop_app.core.document.buffer import TextBuffer
from desktop_app.core.document.spans import Span, utf16_length
from desktop_app.core.formatting import format_count
from desktop_app.core.generation.copy_tracker import CopyTracker
from desktop_app.core.generation.generated_list import GeneratedList
from desktop_app.core.generation.generated_text import ITEM_ENDS, Generation
from desktop_app.core.generation.inserter import StreamInserter
from desktop_app.core.generation.loading import LoadingProgress
from desktop_app.core.generation.model_cache import (
    PROMPT_CHARACTERS,
    GenerationOptions,
    GenerationRequest,
    LoadedModelCache,
)
from desktop_app.core.generation.ranges import GeneratedRanges
from desktop_app.core.generation.spacing import rest_of_word
from desktop_app.core.generation.voices import Voices
from desktop_app.core.library.controller import LibraryController
from desktop_app.core.notifications import Notifications, Topic
from desktop_app.core.worker import Lane, LatestJob, Worker
from engine.events import Copied, Notice, Piece, WritingEvent
from engine.text.corpus import Form

SUGGESTION_COUNT = 3
_TIP = "Right-click a tinted word to see what else the model considered"
_CONTEXT = 2000  # Characters on each side that decide how generated text is joined to them.


@dataclass
class _Insertion:
    """A generation on its way into the document."""

    generation: Generation
    inserter: StreamInserter
    starts_new_list: bool
    sent: int = 0  # How much of the generation's text is in the document.


class GenerationController(QObject):
    changed = Signal()
    suggestions_changed = Signal()

    def __init__(
        self,
        buffer: TextBuffer,
        *,
        library: LibraryController,
        voices: Voices,
        read_options: Callable[[], GenerationOptions],
        model_cache: LoadedModelCache,
        worker: Worker,
        notifications: Notifications,
    ) -> None:
        super().__init__(buffer)
        self.buffer = buffer
        self.ranges = GeneratedRanges(buffer)
        self.copies = CopyTracker(buffer, self.ranges)
        self.voices = voices
        self.loading = LoadingProgress(self)
        self.latest_list: GeneratedList | None = None
        self._library = library
        self._read_options = read_options
        self._model_cache = model_cache
        self._notifications = notifications
        self._job = LatestJob(worker, Lane.INTERACTIVE)
        self._batch: list[Generation] = []  # What the job is writing: one, or the suggestions.
        self._suggestion_position: int | None = None
        self._insertion: _Insertion | None = None
        self._retries = 0
        buffer.about_to_load.connect(self._forget_list)
        buffer.about_to_undo.connect(self.stop)
        # After an edit, the suggestions no longer follow on from the text.
        buffer.document.contentsChange.connect(self.dismiss_suggestions)

    @property
    def is_running(self) -> bool:
        return self._job.is_running

    @property
    def is_suggesting(self) -> bool:
        return self._suggestion_position is not None

    @property
    def suggestions(self) -> list[Generation]:
        return self._batch if self.is_suggesting else []

    def request(self, like: Generation | None = None) -> GenerationRequest | None:
        """Make a request for the model that wrote `like`, or else the selected one, if any."""
        model = (like and self._library.find(like.model.stem)) or self._library.selected
        if not (model and model.record):
            return None
        record = model.record
        options = self._read_options()
        with_base = self.voices.base_for(record)
        blend = tuple(other.path for other in self.voices.blend_for(record))
        return GenerationRequest(
            model=model.path,
            form=record.form,
            settings=options.settings_for(record),
            device=options.device,
            item_prefix=options.item_prefix,
            with_base=with_base,
            blend=blend,
            is_heavy=bool(with_base or blend) or record.base == large_base().title,
        )

    def generate(self) -> None:
        self._retries = 0
        self._write_at_cursor()

    def suggest(self) -> None:
        self._retries = 0
        self._suggest_at(self.buffer.cursor().selectionEnd())

    def try_again(self) -> None:
        """Make other suggestions, or else another generation in place of the last."""
        self.stop()
        self._retries += 1
        latest = self.ranges.latest()
        if self._suggestion_position is not None:
            self._suggest_at(self._suggestion_position)
        elif latest:
            prefix = latest.generation.prefix
            if not self.buffer.text_between(latest.start, latest.end).startswith(prefix):
                prefix = ""
            if request := self._prepare(self.request()):
                self._write_over((latest.start, latest.end), request, prefix=prefix)
        else:
            self._write_at_cursor()

    def rewrite(self, span: Span, request: GenerationRequest, *, prefix: str = "") -> None:
        """Write a span again from `prefix` on. In a list, that changes one item of a batch."""
        if seeded := self._prepare(request):
            self._write_over(span, seeded, prefix=prefix, starts_new_list=False)

    def accept_suggestion(self, index: int) -> None:
        """Put a suggestion in the document. One that is not finished goes on there."""
        position = self._suggestion_position
        if position is not None and (self.is_running or self._batch[index].text.strip()):
            self._hide_suggestions()
            self._start_inserting(self._batch[index], (position, position), starts_new_list=True)
            if not self.is_running:
                self._on_finished(error="")

    def dismiss_suggestions(self) -> None:
        if self.is_suggesting:
            self.stop()
            self._hide_suggestions()

    def stop(self) -> None:
        self._job.stop()

    def _prepare(self, request: GenerationRequest | None) -> GenerationRequest | None:
        """End whatever is going on, and return the request with the seed for this try."""
        self.stop()
        self.dismiss_suggestions()
        self.buffer.view.setFocus()
        if request is None or request.settings.seed is None:
            return request
        seed = request.settings.seed + self._retries  # Or each try would be the same.
        return replace(request, settings=replace(request.settings, seed=seed))

    def _write_at_cursor(self) -> None:
        if request := self._prepare(self.request()):
            position = self._insertion_point(self.buffer.cursor().selectionEnd(), request.form)
            self._write_over((position, position), request)

    def _write_over(
        self,
        span: Span,
        request: GenerationRequest,
        *,
        prefix: str = "",
        starts_new_list: bool = True,
    ) -> None:
        prompt = self.buffer.text_before(span[0], PROMPT_CHARACTERS)
        generation = self._new_generation(request, span, prefix)
        self._batch = [generation]
        self._start_inserting(generation, span, starts_new_list=starts_new_list)
        self._start_job(request, prompt + generation.prefix)

    def _suggest_at(self, position: int) -> None:
        request = self._prepare(self.request())
        if request is None:
            return
        position = self._insertion_point(position, request.form)
        prompt = self.buffer.text_before(position, PROMPT_CHARACTERS)
        span = (position, position)
        self._batch = [self._new_generation(request, span) for _ in range(SUGGESTION_COUNT)]
        self._suggestion_position = position
        self.suggestions_changed.emit()
        settings = replace(request.settings, count=SUGGESTION_COUNT, extent="sentence")
        self._start_job(replace(request, settings=settings), prompt)

    def _insertion_point(self, position: int, form: Form) -> int:
        """Find the first place from `position` on where prose splits no word, or a list no line."""
        before = self.buffer.text_before(position, _CONTEXT)
        after = self.buffer.text_after(position, _CONTEXT)
        if form == "text":
            return position + utf16_length(rest_of_word(before, after))
        if before and not before.endswith("\n"):
            block = self.buffer.document.findBlock(position)
            position = min(block.position() + block.length(), self.buffer.end_position)
        is_blank_line = self.buffer.text_after(position, 1) == "\n"
        return position + 1 if form == "blocks" and is_blank_line else position

    def _new_generation(
        self, request: GenerationRequest, span: Span, prefix: str = ""
    ) -> Generation:
        start, end = span
        before = self.buffer.text_before(start, _CONTEXT)
        after = self.buffer.text_after(end, _CONTEXT)
        if start < end and after[:1].isspace():  # What it replaces has left its gap.
            after = ""
        prefix = prefix or _list_separator(request.form, before)
        return Generation(request.model, request.form, prefix=prefix, before=before, after=after)

    def _start_job(self, request: GenerationRequest, prompt: str) -> None:
        self._notifications.dismiss_all(Topic.GENERATION_NOTICE)
        steps = self._model_cache.write(request, prompt)
        self._job.start(steps, on_events=self._on_events, on_finished=self._on_finished)
        self._notifications.show_status("Writing…")
        self.changed.emit()

    def _start_inserting(
        self, generation: Generation, span: Span, *, starts_new_list: bool
    ) -> None:
        inserter = StreamInserter(self.buffer, self.ranges.register(generation), span)
        # Queued, because the inserter cannot close in the middle of the edit that interrupted it.
        inserter.interrupted.connect(self._stop_if_interrupted, Qt.ConnectionType.QueuedConnection)
        self._insertion = _Insertion(generation, inserter, starts_new_list)
        self._insert_new_text()

    def _stop_if_interrupted(self) -> None:
        if self._insertion and self._insertion.inserter.is_interrupted:
            self.stop()

    def _on_events(self, events: list[WritingEvent]) -> None:
        self.loading.follow(events)
        for event in events:
            if isinstance(event, Notice):
                self._notifications.inform(
                    Topic.GENERATION_NOTICE, event.message, subject=event.message
                )
            elif isinstance(event, Piece | Copied) and len(self._batch) > 1:
                self._batch[event.index].apply(event)
            else:
                for generation in self._batch:
                    generation.apply(event)
        if self.is_suggesting:
            self.suggestions_changed.emit()
        self._insert_new_text()

    def _insert_new_text(self) -> None:
        insertion = self._insertion
        if insertion is None:
            return
        generation = insertion.generation
        if generation.items or generation.form == "text":
            is_first = insertion.sent == 0
            gap = generation.gap if is_first else ""
            insertion.inserter.insert(generation.text[insertion.sent :], gap)
            insertion.sent = len(generation.text)
            if is_first and insertion.starts_new_list:
                self._track_list(generation, end=insertion.inserter.position)
        self.copies.invalidate(generation)

    def _track_list(self, generation: Generation, end: int) -> None:
        if generation.items:
            start = end - utf16_length(generation.text) + utf16_length(generation.prefix)
            self.latest_list = GeneratedList(self.buffer.document, start, end, generation.form)
        else:
            self._forget_list()

    def _forget_list(self) -> None:
        self.latest_list = None

    def _hide_suggestions(self) -> None:
        self._suggestion_position = None
        self.suggestions_changed.emit()
        self.changed.emit()

    def _on_finished(self, error: str) -> None:
        self.loading.clear()
        insertion = self._insertion
        self._insertion = None
        status = ""
        if insertion:
            insertion.inserter.close()
            if insertion.generation.text and not error:
                items = insertion.generation.items
                status = f"Wrote {format_count(len(items), 'item')}" if items else _TIP
        elif error:
            self._hide_suggestions()
        self._notifications.warn(Topic.GENERATION_FAILED, error)
        self._notifications.show_status(status)
        self.changed.emit()


def _list_separator(form: Form, before: str) -> str:
    """Return the line ends that set a list's first item apart from the text before it."""
    present = len(before) - len(before.rstrip("\n"))
    return ITEM_ENDS[form][present:] if before.strip() else ""
