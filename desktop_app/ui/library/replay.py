"""How a model learned: its curve, and what it wrote at each stage."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QSlider, QWidget

from desktop_app.core.formatting import format_duration
from desktop_app.ui.loss_chart import LossChart
from desktop_app.ui.widgets import STRETCH, ReadOnlyText, button, column, label, named, row
from engine.events import Check, Sample

STAGE_MILLISECONDS = 1300


class TrainingReplay(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._samples: tuple[Sample, ...] = ()
        self._timer = QTimer(self, interval=STAGE_MILLISECONDS)
        self.chart = LossChart()
        self.chart.setMinimumHeight(self.fontMetrics().height() * 7)
        self.sample = ReadOnlyText(
            "What it wrote at this stage", placeholder="No samples came with this model."
        )
        self.slider = named(QSlider(Qt.Orientation.Horizontal), "Stage of training")
        self.slider.setMaximum(0)
        self.slider.setPageStep(1)
        self.stage = label(role="muted")
        self.play = button("Replay", role="switch")
        self.play.setCheckable(True)
        heading = row(label("HOW IT LEARNED", role="heading"), STRETCH, self.stage)
        layout = column(heading, self.chart, row(self.play, self.slider), self.sample, spacing=10)
        layout.setStretchFactor(self.chart, 1)
        layout.setStretchFactor(self.sample, 1)
        self.setLayout(layout)

        self.slider.valueChanged.connect(self._show_stage)
        self.slider.actionTriggered.connect(lambda: self.play.setChecked(False))
        self.play.toggled.connect(self._play)
        self._timer.timeout.connect(self._advance)

    def show_history(self, checks: tuple[Check, ...], samples: tuple[Sample, ...]) -> None:
        """Show a history. The slider keeps its place if this only adds stages to the last."""
        is_same_run = self._samples == samples[: len(self._samples)]
        keeps_place = is_same_run and self.slider.value() < self.slider.maximum()
        self._samples = samples
        self.chart.show_checks(checks)
        self.slider.setMaximum(max(len(samples) - 1, 0))
        if not keeps_place:
            self.slider.setValue(self.slider.maximum())
        for control in (self.slider, self.play):
            control.setVisible(len(samples) > 1)
        self._show_stage()

    def _show_stage(self) -> None:
        stage = self.slider.value()
        sample = self._samples[stage] if self._samples else None
        if stage == self.slider.maximum():
            self.play.setChecked(False)
        self.chart.mark(sample.seconds if sample else None)
        self.sample.setPlainText(sample.text.strip() if sample else "")
        when = f"After {format_duration(sample.seconds)}" if sample and stage else "At the start"
        self.stage.setText(when if sample else "")
        self.slider.setAccessibleDescription(self.stage.text())

    def _play(self, playing: bool) -> None:
        if not playing:
            self._timer.stop()
            return
        if self.slider.value() == self.slider.maximum():
            self.slider.setValue(0)
        self._timer.start()

    def _advance(self) -> None:
        self.slider.setValue(self.slider.value() + 1)
