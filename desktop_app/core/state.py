"""Builds the workers and the controllers, and connects them to one another."""

from collections.abc import Callable

from PySide6.QtCore import QObject

from desktop_app.core.bases.downloads import BaseDownloads
from desktop_app.core.bases.large_writer import LargeWriterChoice
from desktop_app.core.bases.storage import BaseStorage
from desktop_app.core.document.buffer import TextBuffer
from desktop_app.core.document.controller import DocumentController, DocumentPrompts
from desktop_app.core.document.recovery import DraftRecovery
from desktop_app.core.document.watcher import FileWatcher
from desktop_app.core.generation.alternatives import AlternativesController
from desktop_app.core.generation.controller import GenerationController
from desktop_app.core.generation.model_cache import GenerationOptions, LoadedModelCache
from desktop_app.core.generation.prefetch import PromptPrefetcher
from desktop_app.core.generation.voices import Voices
from desktop_app.core.library.controller import LibraryController
from desktop_app.core.notifications import Notifications, Topic
from desktop_app.core.training.controller import TrainingController, import_engine
from desktop_app.core.worker import Lane, Worker


class AppState(QObject):
    """The whole app except its widgets. The arguments are all that it needs of them."""

    def __init__(
        self,
        buffer: TextBuffer,
        prompts: DocumentPrompts,
        read_options: Callable[[], GenerationOptions],
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self.model_worker = Worker("model", self)  # Imports torch and owns every tensor.
        self.file_worker = Worker("files", self)
        self.network_worker = Worker("network", self)  # A stalled download holds up no file.
        self.notifications = Notifications(self)

        self.buffer = buffer
        self.document = DocumentController(buffer, prompts, self.file_worker, self.notifications)
        self.recovery = DraftRecovery(self.document, self.notifications)
        self._file_watcher = FileWatcher(self.document, self.notifications)

        self.library = LibraryController(self.file_worker, self.model_worker, self.notifications)
        self.training = TrainingController(self.library, self.model_worker, self.notifications)

        self.downloads = BaseDownloads(self.network_worker, self.notifications)
        self.large_writer = LargeWriterChoice(self.downloads, self.notifications)
        self.base_storage = BaseStorage(self.large_writer, self.file_worker, self.model_worker)

        self._model_cache = LoadedModelCache()
        self.generation = GenerationController(
            buffer,
            library=self.library,
            voices=Voices(self.library, self.large_writer),
            read_options=read_options,
            model_cache=self._model_cache,
            worker=self.model_worker,
            notifications=self.notifications,
        )
        self.alternatives = AlternativesController(
            self.generation, self._model_cache, self.model_worker, self.notifications
        )
        self._prefetcher = PromptPrefetcher(
            self.generation, self.alternatives, self.library, self._model_cache, self.model_worker
        )

        self.document.about_to_close.connect(self.generation.stop)
        self.library.first_listed.connect(self._import_engine)
        self.library.first_listed.connect(self.large_writer.offer_to_resume)
        self.base_storage.about_to_remove.connect(self._unload_model)
        # The run needs the writer's memory, and the lock of any conversion that it has paused.
        self.training.about_to_tune_large_base.connect(self._unload_model)

    def stop_writing(self) -> None:
        """Stop whatever the loaded model is doing for the user, and any loading for it."""
        was_loading = self.generation.loading.current is not None
        self.generation.stop()
        self.alternatives.cancel()
        if was_loading:  # Or the prefetch would go straight on with it.
            self._prefetcher.stop()

    def shut_down(self) -> None:
        """Cancel every job, and wait for the threads that must not be cut off."""
        self.recovery.close()
        for worker in (self.model_worker, self.file_worker, self.network_worker):
            worker.close()
        self.model_worker.join()
        self.file_worker.join(timeout=2)  # It only reads, so a slow file is not worth waiting for.
        self.network_worker.join(timeout=0.5)  # A download resumes wherever it is cut.

    def _unload_model(self) -> None:
        self.stop_writing()
        self._prefetcher.stop()
        self.model_worker.submit(self._model_cache.unload(), Lane.INTERACTIVE)

    def _import_engine(self) -> None:
        report = self.notifications.reporter(Topic.ENGINE_LOADING)
        self.model_worker.submit(import_engine(), Lane.BACKGROUND, on_finished=report)
