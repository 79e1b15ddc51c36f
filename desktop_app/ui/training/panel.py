"""The live view of a run: progress, verdict, loss curves and a sample."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from desktop_app.core.formatting import format_clock, format_duration
from desktop_app.core.training.controller import TrainingController, TrainingPhase
from desktop_app.ui.actions import ActionId, Actions
from desktop_app.ui.loss_chart import LossChart
from desktop_app.ui.widgets import (
    STRETCH,
    ReadOnlyText,
    action_button,
    button,
    column,
    group,
    label,
    named,
    row,
)
from engine.events import Check, Progress, Sample, Started, TrainingEvent

BAR_STEPS = 200  # Finer steps would only spend the run's processor time on repainting.


class TrainingPanel(QWidget):
    close_requested = Signal()

    def __init__(self, training: TrainingController, actions: Actions) -> None:
        super().__init__()
        self._training = training
        self._model_name = ""
        self._device = ""
        self._time_text = ""
        self.title = label("Nothing is training", role="title")
        self.status = label(role="muted")
        self.bar = named(QProgressBar(maximum=BAR_STEPS, textVisible=False), "Progress")
        self.verdict = label(role="verdict")
        self.remark = label(role="small", wrap=True)
        self.remark.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.chart = LossChart()
        self.sample = ReadOnlyText(
            "Latest sample", placeholder="A sample of its writing will appear here."
        )
        self._pause = action_button(actions[ActionId.PAUSE_TRAINING], "Pause")
        self._resume = action_button(actions[ActionId.RESUME_TRAINING], "Resume", role="primary")
        self._stop = action_button(actions[ActionId.STOP_TRAINING], "Stop and keep")
        self._stop.setToolTip("Stop now, and keep the best model so far")
        self._close = button("Close")

        buttons = row(self._pause, self._resume, self._stop, self._close, STRETCH)
        status_line = row(self.status, STRETCH, self.verdict)
        summary = column(self.title, self.bar, status_line, self.remark, buttons)
        summary.setStretchFactor(self.remark, 1)
        layout = row(spacing=24, margin=16)
        for part, stretch in ((group(summary), 5), (self.chart, 4), (self.sample, 5)):
            part.setMinimumWidth(200)  # Whatever the length of the model's name.
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            layout.addWidget(part, stretch)
        self.setLayout(layout)
        self.setMinimumHeight(self.fontMetrics().height() * 11)

        self._close.clicked.connect(self.close_requested)
        training.started.connect(self._on_started)
        training.changed.connect(self._show_phase)
        training.event_received.connect(self._on_event)
        training.finished.connect(self._on_finished)
        self._show_phase()

    def _on_started(self, name: str) -> None:
        self._model_name = name
        self._device = ""
        self._time_text = "Getting ready…"
        self.title.setText(f"Training “{name}”")
        self.bar.setValue(0)
        self.verdict.clear()
        self.remark.clear()
        self.sample.clear()
        self.chart.show_checks(())

    def _on_event(self, event: TrainingEvent) -> None:
        match event:
            case Started():
                self._device = event.device
                self.title.setToolTip(f"{event.parameters:,} parameters")
                self.remark.setText(event.expectation)
                self.chart.show_checks(event.curve)
            case Progress():
                self.bar.setValue(round(event.fraction * BAR_STEPS))
                self._time_text = f"{format_clock(event.seconds_left)} left"
                self._show_status()
            case Check():
                self.verdict.setText(event.verdict)
                self.chart.show_checks((*self.chart.checks, event))
            case Sample():
                self.sample.setPlainText(event.text.strip())

    def _on_finished(self, error: str) -> None:
        result = self._training.result
        if result:
            self.title.setText(f"“{self._model_name}” is ready to write")
            self.verdict.setText(result.verdict)
            if self._training.was_stopped:
                self._time_text = f"Stopped after {format_duration(result.seconds)}"
            else:
                self._time_text = f"Trained for {format_duration(result.seconds)}"
                self.bar.setValue(BAR_STEPS)
        else:
            self.title.setText("Training could not finish" if error else "Training was stopped")
            self.verdict.clear()
            self.remark.setText(error or "It had not learned anything new yet.")
            self._time_text = ""
        self._show_status()

    def _show_phase(self) -> None:
        phase = self._training.phase
        self._pause.setVisible(phase in (TrainingPhase.RUNNING, TrainingPhase.STOPPING))
        self._resume.setVisible(phase is TrainingPhase.PAUSED)
        self._stop.setVisible(phase is not TrainingPhase.IDLE)
        self._close.setVisible(phase is TrainingPhase.IDLE)
        self._show_status()

    def _show_status(self) -> None:
        match self._training.phase:
            case TrainingPhase.STOPPING:
                parts = ["Saving the best model so far…"]
            case TrainingPhase.PAUSED:
                parts = ["Paused", self._time_text, self._device]
            case _:
                parts = [self._time_text, self._device]
        self.status.setText(" · ".join(part for part in parts if part))
