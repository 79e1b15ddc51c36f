"""Prefills the prompt whenever typing pauses, so that the model can start writing at once."""

from PySide6.QtCore import QObject, QTimer

from desktop_app.core.generation.alternatives import AlternativesController
from desktop_app.core.generation.controller import GenerationController
from desktop_app.core.generation.model_cache import PROMPT_CHARACTERS, LoadedModelCache
from desktop_app.core.library.controller import LibraryController
from desktop_app.core.worker import Lane, LatestJob, Worker
from engine.events import Loading, Searching

PAUSE_MILLISECONDS = 400


class PromptPrefetcher(QObject):
    def __init__(
        self,
        generation: GenerationController,
        alternatives: AlternativesController,
        library: LibraryController,
        model_cache: LoadedModelCache,
        worker: Worker,
    ) -> None:
        super().__init__(generation)
        self._generation = generation
        self._alternatives = alternatives
        self._library = library
        self._model_cache = model_cache
        self._job = LatestJob(worker, Lane.INTERACTIVE)
        self._pause_timer = QTimer(self, singleShot=True, interval=PAUSE_MILLISECONDS)
        self._pause_timer.timeout.connect(self._prefetch)
        generation.buffer.cursor_moved.connect(self._pause_timer.start)
        generation.buffer.document.contentsChanged.connect(self._pause_timer.start)
        for signal in (
            generation.changed,
            generation.voices.changed,
            alternatives.changed,
            library.changed,
            library.training_changed,
        ):
            signal.connect(self._on_state_changed)

    def stop(self) -> None:
        """Stop until the user next types, or something else changes."""
        self._pause_timer.stop()
        self._job.stop()

    def _must_wait(self) -> bool:
        # Whatever the user asked for would queue behind this, in the same lane.
        if self._generation.is_running or self._alternatives.is_running:
            return True
        if self._library.name_in_training is None:
            return False
        # A model in training changes too often, and a large one would take the run's processor.
        request = self._generation.request()
        return self._library.selected_is_training or (request is not None and request.is_heavy)

    def _on_state_changed(self) -> None:
        if self._must_wait():
            self._job.stop()
        self._pause_timer.start()

    def _prefetch(self) -> None:
        if self._must_wait():
            self._job.stop()
            return
        buffer = self._generation.buffer
        prompt = buffer.text_before(buffer.cursor().selectionEnd(), PROMPT_CHARACTERS)
        self._job.start(
            self._model_cache.prefill(self._generation.request(), prompt),
            on_events=self._on_events,
            # Nobody asked for this, so an unreadable model is reported only when it is used.
            on_finished=lambda _: self._generation.loading.clear(),
        )

    def _on_events(self, events: list[Searching]) -> None:
        latest = events[-1]
        if isinstance(latest, Loading) and latest.stage == "reading":
            self._generation.loading.clear()  # Or a bar would come and go at every pause.
        else:
            self._generation.loading.follow(events)
