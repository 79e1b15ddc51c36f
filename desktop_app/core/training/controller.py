"""Starts, pauses and stops one training run at a time."""

import gc
import importlib
import threading
import time
from contextlib import closing
from dataclasses import dataclass, field
from enum import Enum, auto

from PySide6.QtCore import QObject, Signal

from desktop_app.core.library.controller import LibraryController
from desktop_app.core.notifications import Notifications, Response, Topic
from desktop_app.core.worker import Job, Lane, Steps, Worker
from engine.bases.catalogue import LARGE_BASE
from engine.events import Notice, Progress, Trained, TrainingEvent
from engine.settings import TrainingSettings
from engine.text.corpus import Corpus

PAUSE_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class TrainingRequest:
    """What to train: a new model on `corpus`, or a saved one, with or without more text."""

    name: str
    settings: TrainingSettings = field(default_factory=TrainingSettings)
    corpus: Corpus | None = None
    is_new: bool = False
    is_quiet: bool = False  # Leaves out the engine's notices.


class TrainingPhase(Enum):
    IDLE = auto()
    RUNNING = auto()
    PAUSED = auto()
    STOPPING = auto()


class TrainingController(QObject):
    about_to_tune_large_base = Signal()
    started = Signal(str)  # With the model's name.
    event_received = Signal(object)  # A TrainingEvent.
    changed = Signal()  # The phase.
    finished = Signal(str)  # With the error, if there was one.

    def __init__(
        self, library: LibraryController, worker: Worker, notifications: Notifications
    ) -> None:
        super().__init__(worker)
        self.result: Trained | None = None  # Of the latest run.
        self._library = library
        self._worker = worker
        self._notifications = notifications
        self._job: Job[TrainingEvent | None] | None = None
        self._stop = threading.Event()
        self._pause = threading.Event()
        self._is_quiet = False
        library.interrupted_run_found.connect(self._offer_to_finish)

    @property
    def phase(self) -> TrainingPhase:
        if self._job is None:
            return TrainingPhase.IDLE
        if self._stop.is_set():
            return TrainingPhase.STOPPING
        return TrainingPhase.PAUSED if self._pause.is_set() else TrainingPhase.RUNNING

    @property
    def is_running(self) -> bool:
        """Whether there is a run, even one that is paused or stopping."""
        return self.phase is not TrainingPhase.IDLE

    @property
    def can_stop(self) -> bool:
        return self.phase in (TrainingPhase.RUNNING, TrainingPhase.PAUSED)

    @property
    def was_stopped(self) -> bool:
        """Whether the user ended the latest run early."""
        return self._stop.is_set()

    def start(self, request: TrainingRequest) -> None:
        if self.is_running:
            self.report_busy()
            return
        self._notifications.dismiss_all(Topic.TRAINING_NOTICE)
        self._notifications.dismiss(Topic.TRAINING_FAILED)
        self._notifications.dismiss(Topic.INTERRUPTED_RUN, subject=request.name)
        if request.settings.base == LARGE_BASE:
            self.about_to_tune_large_base.emit()
        self.result = None
        self._is_quiet = request.is_quiet
        self._stop.clear()
        self._library.set_name_in_training(request.name)
        self._job = self._worker.submit(
            _train(request, stop=self._stop, pause=self._pause),
            Lane.BACKGROUND,
            on_events=self._on_events,
            on_finished=self._on_finished,
        )
        self.started.emit(request.name)
        self.changed.emit()

    def report_busy(self) -> None:
        name = self._library.name_in_training
        message = f"“{name}” is still training. One model trains at a time."
        self._notifications.inform(Topic.ALREADY_TRAINING, message)

    def pause(self) -> None:
        self._pause.set()
        self.changed.emit()

    def resume(self) -> None:
        self._pause.clear()
        self.changed.emit()

    def stop(self) -> None:
        """Ask the run to end. It first saves the best model so far."""
        self._stop.set()
        self._pause.clear()
        if self._job:
            self._job.expedite()
        self.changed.emit()

    def _offer_to_finish(self, name: str) -> None:
        self._notifications.offer(
            Topic.INTERRUPTED_RUN,
            f"The training of “{name}” was cut off. What it had learned is safe.",
            Response("Finish training", lambda: self.start(TrainingRequest(name))),
            subject=name,
        )

    def _on_events(self, events: list[TrainingEvent | None]) -> None:
        progress = [event for event in events if isinstance(event, Progress)]
        if progress:
            self.event_received.emit(progress[-1])  # The earlier ones are out of date.
        for event in events:
            match event:
                case None | Progress():
                    continue
                case Notice() if not self._is_quiet:
                    subject = event.topic or event.message
                    self._notifications.inform(
                        Topic.TRAINING_NOTICE, event.message, subject=subject
                    )
                case Trained():
                    self.result = event
            self.event_received.emit(event)

    def _on_finished(self, error: str) -> None:
        self._job = None
        self._pause.clear()
        self._notifications.dismiss(Topic.ALREADY_TRAINING)
        self._notifications.dismiss(Topic.TRAINING_NOTICE, subject=Notice.SAVING)
        self._notifications.warn(Topic.TRAINING_FAILED, error)
        self._library.set_name_in_training(None)
        if self.result:
            self._library.refresh(select=self.result.name)
        self.changed.emit()
        self.finished.emit(error)


def import_engine() -> Steps[None]:
    """Import torch while the user is still choosing files."""
    importlib.import_module("engine.training.run")
    importlib.import_module("engine.writing.writer")
    gc.freeze()  # Going through torch's objects would stop the UI at every full collection.
    yield


def _train(
    request: TrainingRequest, *, stop: threading.Event, pause: threading.Event
) -> Steps[TrainingEvent | None]:
    """Yield the engine's events, and None while the run is paused."""
    from engine.awake import keep_awake
    from engine.training.run import resume, train  # Imports torch, so only on the worker's thread.

    if request.is_new and request.corpus:
        events = train(request.corpus, request.name, request.settings, stop=stop)
    else:
        events = resume(request.name, request.corpus, request.settings, stop=stop)
    with closing(events):
        while True:
            with keep_awake():  # The computer may sleep during a pause.
                for event in events:
                    yield event
                    if pause.is_set():
                        break
                else:
                    return
            while pause.is_set():
                time.sleep(PAUSE_POLL_SECONDS)
                yield None  # Lets the worker write meanwhile.
