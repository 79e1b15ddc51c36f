"""The live view of a run: progress, verdict, curves and a sample."""

from typing import Literal

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from desktop_app.actions import Actions
from desktop_app.training.curve import Curve
from desktop_app.training.glimpse import Glimpse
from desktop_app.widgets import STRETCH, action_button, button, column, group, label, named, row
from desktop_app.wording import clock, duration
from engine.events import Check, Progress, Sample, Started, Trained, TrainingEvent

State = Literal["running", "paused", "stopping", "ended"]

BAR_STEPS = 200  # Finer steps would only spend the run's processor time on repainting.


class TrainingPanel(QWidget):
    dismissed = Signal()

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self._name = self._device = self._time = ""
        self._state: State = "ended"
        self.title = label("Nothing is training", "title")
        self.status = label(role="muted")
        self.bar = named(QProgressBar(maximum=BAR_STEPS, textVisible=False), "Progress")
        self.verdict = label(role="verdict")
        self.remark = label(role="small", wrap=True)
        self.remark.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.curve = Curve()
        self.sample = Glimpse("Latest sample", "A sample of its writing will appear here.")
        self._pause = action_button(actions["pause"], "Pause")
        self._resume = action_button(actions["resume"], "Resume", "primary")
        self._stop = action_button(actions["halt"], "Stop and keep")
        self._stop.setToolTip("Stop now, and keep the best model so far")
        self._close = button("Close")
        self._close.clicked.connect(self.dismissed)

        buttons = row(self._pause, self._resume, self._stop, self._close, STRETCH)
        standing = row(self.status, STRETCH, self.verdict)
        summary = column(self.title, self.bar, standing, self.remark, buttons)
        summary.setStretchFactor(self.remark, 1)
        layout = row(spacing=24, margin=16)
        for part, share in ((group(summary), 5), (self.curve, 4), (self.sample, 5)):
            part.setMinimumWidth(200)  # Whatever the length of the model's name.
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            layout.addWidget(part, share)
        self.setLayout(layout)
        self.setMinimumHeight(self.fontMetrics().height() * 11)
        self.show_state("ended")

    def begin(self, name: str) -> None:
        self._name, self._device, self._time = name, "", "Getting ready…"
        self.title.setText(f"Training “{name}”")
        self.bar.setValue(0)
        self.verdict.clear()
        self.remark.clear()
        self.sample.clear()
        self.curve.show_checks(())
        self.show_state("running")

    def show_state(self, state: State) -> None:
        self._state = state
        self._pause.setVisible(state in ("running", "stopping"))
        self._resume.setVisible(state == "paused")
        self._stop.setVisible(state != "ended")
        self._close.setVisible(state == "ended")
        self._show_status()

    def show_event(self, event: TrainingEvent) -> None:
        match event:
            case Started():
                self._device = event.device
                self.title.setToolTip(f"{event.parameters:,} parameters")
                self.remark.setText(event.expectation)
                self.curve.show_checks(event.curve)
            case Progress():
                self.bar.setValue(round(event.fraction * BAR_STEPS))
                self._time = f"{clock(event.seconds_left)} left"
                self._show_status()
            case Check():
                self.verdict.setText(event.verdict)
                self.curve.show_checks((*self.curve.checks, event))
            case Sample():
                self.sample.setPlainText(event.text.strip())

    def end(self, result: Trained | None, stopped: bool, problem: str) -> None:
        if result:
            self.title.setText(f"“{self._name}” is ready to write")
            self.verdict.setText(result.verdict)
            self._time = (
                f"{'Stopped after' if stopped else 'Trained for'} {duration(result.seconds)}"
            )
            if not stopped:
                self.bar.setValue(BAR_STEPS)
        else:
            self.title.setText("Training could not finish" if problem else "Training was stopped")
            self.verdict.clear()
            self.remark.setText(problem or "It had not learned anything new yet.")
            self._time = ""
        self.show_state("ended")

    def _show_status(self) -> None:
        if self._state == "stopping":
            parts = ["Saving the best model so far…"]
        else:
            parts = ["Paused" if self._state == "paused" else "", self._time, self._device]
        self.status.setText(" · ".join(filter(None, parts)))
