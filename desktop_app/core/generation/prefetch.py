"""Prefills the prompt whenever typing pauses, so that the model can start writing at once."""

from PySide6.QtCore import QObject, QTimer

from desktop_app.core.generation.controller import GenerationController
from desktop_app.core.generation.model_cache import PROMPT_CHARACTERS, LoadedModelCache
from desktop_app.core.library.controller import LibraryController
from desktop_app.core.worker import Lane, LatestJob, Worker

PAUSE_MILLISECONDS = 400


class PromptPrefetcher(QObject):
    def __init__(
        self,
        generation: GenerationController,
        library: LibraryController,
        model_cache: LoadedModelCache,
        worker: Worker,
    ) -> None:
        super().__init__(generation)
        self._generation = generation
        self._library = library
        self._model_cache = model_cache
        self._job = LatestJob(worker, Lane.INTERACTIVE)
        self._pause_timer = QTimer(self, singleShot=True, interval=PAUSE_MILLISECONDS)
        self._pause_timer.timeout.connect(self._prefetch)
        generation.buffer.cursor_moved.connect(self._pause_timer.start)
        generation.buffer.document.contentsChanged.connect(self._pause_timer.start)
        generation.changed.connect(self._on_state_changed)
        library.changed.connect(self._on_state_changed)
        library.training_changed.connect(self._on_state_changed)

    def _is_model_busy(self) -> bool:
        # A model in training changes too often to be worth loading ahead.
        return self._generation.is_running or self._library.selected_is_training

    def _on_state_changed(self) -> None:
        if self._is_model_busy():
            self._job.cancel()
        self._pause_timer.start()

    def _prefetch(self) -> None:
        if self._is_model_busy():
            self._job.cancel()
            return
        buffer = self._generation.buffer
        prompt = buffer.text_before(buffer.cursor().selectionEnd(), PROMPT_CHARACTERS)
        # Nobody asked for this, so a model that cannot be read is reported only when it is used.
        self._job.start(self._model_cache.prefill(self._generation.request(), prompt))
