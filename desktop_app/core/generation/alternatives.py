"""Finds the other words that the model considered at a generated word, and rewrites from one."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from desktop_app.core.document.spans import Span, utf16_length
from desktop_app.core.generation.controller import GenerationController
from desktop_app.core.generation.generated_text import ITEM_ENDS, WORD
from desktop_app.core.generation.model_cache import (
    PROMPT_CHARACTERS,
    GenerationRequest,
    LoadedModelCache,
)
from desktop_app.core.generation.ranges import GeneratedRange
from desktop_app.core.notifications import Notifications, Topic
from desktop_app.core.worker import Lane, LatestJob, Worker
from engine.events import Alternatives, Searching

_SPACED_WORD = re.compile(f" ?(?:{WORD.pattern})")
_LONGEST_WORD = 200


@dataclass(frozen=True)
class WordChoices:
    position: int  # Where the written word starts.
    written: str  # With any space before it.
    words: tuple[tuple[str, float], ...]  # Each with its probability.
    pick: Callable[[str], None]


class AlternativesController(QObject):
    found = Signal(WordChoices)
    cancelled = Signal()  # What was found no longer applies.
    changed = Signal()  # A search has started or ended.

    def __init__(
        self,
        generation: GenerationController,
        model_cache: LoadedModelCache,
        worker: Worker,
        notifications: Notifications,
    ) -> None:
        super().__init__(generation)
        self._generation = generation
        self._buffer = generation.buffer
        self._model_cache = model_cache
        self._notifications = notifications
        self._job = LatestJob(worker, Lane.INTERACTIVE)
        self._buffer.cursor_moved.connect(self.cancel)
        self._buffer.document.contentsChanged.connect(self.cancel)
        generation.changed.connect(self._give_way)

    @property
    def is_running(self) -> bool:
        return self._job.is_running

    def look_up(self) -> None:
        """Start the search for alternatives to the word at the cursor."""
        self._generation.stop()
        self.cancel()
        position = self._buffer.cursor().selectionStart()
        generated = self._generation.ranges.at(position)
        word = self._word_at(generated, position) if generated else None
        request = self._generation.request(like=generated.generation) if generated else None
        if not (generated and word and request):
            hint = "Put the cursor in a tinted word to see its alternatives"
            self._notifications.show_status(hint)
            return
        start, written = word
        if request.form == "text":
            prompt = self._buffer.text_before(start, PROMPT_CHARACTERS)
            pick = partial(self._rewrite_prose, request, (start, generated.end))
        else:
            prompt, item = self._item_at(generated, start, ITEM_ENDS[request.form])
            pick = partial(self._rewrite_item, request, item, prompt)

        def on_events(events: list[Searching | Alternatives]) -> None:
            self._generation.loading.follow(events)
            if isinstance(events[-1], Alternatives):
                self.found.emit(WordChoices(start, written, events[-1].words, pick))

        steps = self._model_cache.alternatives(request, prompt, written)
        self._job.start(steps, on_events=on_events, on_finished=self._on_finished)
        self._notifications.show_status(f"Weighing the alternatives to “{written.strip()}”…")
        self.changed.emit()

    def cancel(self) -> None:
        self._job.stop()
        self.cancelled.emit()

    def _give_way(self) -> None:
        """End a search that the writing would otherwise queue behind."""
        if self._generation.is_running:
            self._job.stop()

    def _rewrite_prose(self, request: GenerationRequest, span: Span, word: str) -> None:
        self._generation.rewrite(span, request, prefix=word)

    def _rewrite_item(self, request: GenerationRequest, span: Span, before: str, word: str) -> None:
        settings = replace(request.settings, count=1)
        one_item = replace(request, settings=settings, item_prefix=before + word)
        self._generation.rewrite(span, one_item)

    def _item_at(self, generated: GeneratedRange, position: int, item_end: str) -> tuple[str, Span]:
        """Return a list item's text up to `position`, and the span of all of it."""
        before = self._buffer.text_between(generated.start, position).rpartition(item_end)[2]
        rest, end, _ = self._buffer.text_between(position, generated.end).partition(item_end)
        return before, (position - utf16_length(before), position + utf16_length(rest + end))

    def _word_at(self, generated: GeneratedRange, position: int) -> tuple[int, str] | None:
        """Return the word's start and its text, with any space before it."""
        before = self._buffer.text_before(position, min(position - generated.start, _LONGEST_WORD))
        after = self._buffer.text_after(position, min(generated.end - position, _LONGEST_WORD))
        text = before + after
        caret = len(before)

        def preference(match: re.Match[str]) -> tuple[bool, bool]:
            is_word = match[0][-1].isalnum()
            has_no_space_between = match[0][0] != " " or match.start() < caret
            return is_word, has_no_space_between

        matches = _SPACED_WORD.finditer(text)
        touching = [match for match in matches if match.start() <= caret <= match.end()]
        if not touching:
            return None
        word = max(touching, key=preference)
        return position - utf16_length(before) + utf16_length(text[: word.start()]), word[0]

    def _on_finished(self, error: str) -> None:
        self._notifications.warn(Topic.GENERATION_FAILED, error)
        self._notifications.show_status("")
        self._generation.loading.clear()
        self.changed.emit()
