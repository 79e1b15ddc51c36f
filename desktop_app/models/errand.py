"""A long job as the user sees it: what it is, how far it has come, and Cancel."""

from collections.abc import Generator
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from desktop_app.widgets import button, column, label, named, row
from desktop_app.worker import Job, Worker
from engine.events import Transfer

BAR_STEPS = 1000


class Errand(QWidget):
    """It shows only while its job runs."""

    ended = Signal()  # However it ended.
    advanced = Signal(Transfer)
    done = Signal(object)  # With the job's last event, if that was not progress.
    failed = Signal(str)

    def __init__(self, cancel: str) -> None:
        super().__init__()
        self._job: Job | None = None
        self._outcome: object = None
        self.caption = label(role="small", wrap=True)
        self.caption.setMinimumWidth(1)  # Whatever the length of the model's name.
        self.bar = named(QProgressBar(textVisible=False), "Progress")
        self._locked: tuple[QWidget, ...] = ()
        self._stop = button(cancel, "quiet")
        self._stop.clicked.connect(self.cancel)
        line = row(column(self.caption, self.bar, spacing=4), self._stop)
        line.setStretch(0, 1)
        self.setLayout(line)
        self.hide()

    @property
    def running(self) -> bool:
        return self._job is not None

    def lock(self, *widgets: QWidget) -> None:
        """These are disabled while it runs, and the last gets the focus back."""
        self._locked = widgets

    def start(
        self, caption: str, worker: Worker, steps: Generator[Any, None, None], urgent: bool = False
    ) -> None:
        self.caption.setText(caption)
        self.bar.setRange(0, 0)
        self._outcome = None
        self._watch(worker.start(Job(steps, self._show, self._end, urgent=urgent)))

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()
            self._watch(None)

    def _watch(self, job: Job | None) -> None:
        self._job = job
        self.setVisible(self.running)
        for widget in self._locked:
            widget.setEnabled(not self.running)
        if not self.running:
            self.ended.emit()
        if self._locked:  # Disabling them would send the keyboard's focus astray.
            (self._stop if self.running else self._locked[-1]).setFocus()

    def _show(self, events: list[object]) -> None:
        if isinstance(latest := events[-1], Transfer):
            self.bar.setRange(0, BAR_STEPS)
            self.bar.setValue(BAR_STEPS * latest.done // max(latest.total, 1))
            self.advanced.emit(latest)
        else:
            self._outcome = latest

    def _end(self, problem: str) -> None:
        self._watch(None)
        if problem:
            self.failed.emit(problem)
        else:
            self.done.emit(self._outcome)
