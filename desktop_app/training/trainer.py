"""One training run at a time, from the worker to the panel."""

import gc
import importlib
import threading
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal

from desktop_app.models.panel import ModelsPanel
from desktop_app.notices import Notices
from desktop_app.training.panel import State, TrainingPanel
from desktop_app.worker import Job, Worker
from engine.events import Notice, Progress, Trained, TrainingEvent
from engine.settings import TrainingSettings
from engine.text.corpus import Corpus


@dataclass(frozen=True)
class Lesson:
    """What to train: a new model on `corpus`, or a saved one, with or without more text."""

    name: str
    settings: TrainingSettings = field(default_factory=TrainingSettings)
    corpus: Corpus | None = None
    new: bool = False
    quiet: bool = False  # Leaves out the engine's notices.


def load_engine() -> Generator[None, None, None]:
    """Import torch while the user is still choosing files."""
    importlib.import_module("engine.training.run")
    importlib.import_module("engine.writing.writer")
    gc.freeze()  # Going through torch's objects would stop the UI at every full collection.
    yield


def _run(
    lesson: Lesson, stop: threading.Event, pause: threading.Event
) -> Generator[TrainingEvent | None, None, None]:
    from engine.awake import keep_awake
    from engine.training.run import resume, train  # Loads torch, so only on the worker's thread.

    if lesson.new and lesson.corpus:
        events = train(lesson.corpus, lesson.name, lesson.settings, stop=stop)
    else:
        events = resume(lesson.name, lesson.corpus, lesson.settings, stop=stop)
    with closing(events):
        while True:
            with keep_awake():
                for event in events:
                    yield event
                    if pause.is_set():
                        break
                else:
                    return
            while pause.is_set():
                time.sleep(0.05)
                yield None  # Lets the worker write meanwhile.


class Trainer(QObject):
    changed = Signal()
    started = Signal()
    ended = Signal(str)  # With the problem, if there was one.

    def __init__(
        self, panel: TrainingPanel, models: ModelsPanel, worker: Worker, notices: Notices
    ) -> None:
        super().__init__(panel)
        self._panel, self._models, self._worker, self._notices = panel, models, worker, notices
        self._stop, self._pause = threading.Event(), threading.Event()
        self.name: str | None = None  # Of the model in training.
        self.result: Trained | None = None
        self._quiet = False

    @property
    def running(self) -> bool:
        return self.name is not None

    @property
    def stoppable(self) -> bool:
        return self.running and not self._stop.is_set()

    @property
    def paused(self) -> bool:
        return self._pause.is_set()

    @property
    def pausable(self) -> bool:
        return self.stoppable and not self.paused

    def start(self, lesson: Lesson) -> None:
        if self.running:
            self.refuse_another()
            return
        self._notices.dismiss_kind("training")
        self.name, self.result, self._quiet = lesson.name, None, lesson.quiet
        self._stop.clear()
        self._panel.begin(lesson.name)
        self._models.mark_training(lesson.name)
        self._worker.start(Job(_run(lesson, self._stop, self._pause), self._show, self._end))
        self.started.emit()
        self.changed.emit()

    def refuse_another(self) -> None:
        message = f"“{self.name}” is still training. One model trains at a time."
        self._notices.tell("one at a time", message)

    def pause(self) -> None:
        self._pause.set()
        self._show_state("paused")

    def resume(self) -> None:
        self._pause.clear()
        self._show_state("running")

    def stop(self) -> None:
        self._stop.set()
        self._pause.clear()
        self._show_state("stopping")

    def _show_state(self, state: State) -> None:
        self._panel.show_state(state)
        self.changed.emit()

    def _show(self, events: list[TrainingEvent | None]) -> None:
        progress = [event for event in events if isinstance(event, Progress)]
        for event in progress[-1:] + [e for e in events if not isinstance(e, Progress)]:
            match event:
                case None:
                    continue
                case Notice() if not self._quiet:
                    self._notices.tell(("training", event.topic or event.message), event.message)
                case Trained():
                    self.result = event
            self._panel.show_event(event)

    def _end(self, problem: str) -> None:
        self.name = None
        self._pause.clear()
        self._notices.dismiss("one at a time", ("training", Notice.SAVING))
        self._notices.warn(("training", "end"), problem)
        self._panel.end(self.result, self._stop.is_set(), problem)
        self._models.mark_training(None)
        if self.result:
            self._models.refresh(select=self.result.name)
        self.changed.emit()
        self.ended.emit(problem)
