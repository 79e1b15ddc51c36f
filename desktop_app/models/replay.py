"""How a model learned: its curve, and what it wrote at each stage."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QSlider, QWidget

from desktop_app.training.curve import Curve
from desktop_app.training.glimpse import Glimpse
from desktop_app.widgets import STRETCH, button, column, label, named, row
from desktop_app.wording import duration
from engine.events import Check, Sample

STAGE_MILLISECONDS = 1300


class Replay(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._samples: tuple[Sample, ...] = ()
        self._timer = QTimer(self, interval=STAGE_MILLISECONDS)
        self.curve = Curve()
        self.curve.setMinimumHeight(self.fontMetrics().height() * 7)
        self.sample = Glimpse("What it wrote at this stage", "No samples came with this model.")
        self.slider = named(QSlider(Qt.Orientation.Horizontal), "Stage of training")
        self.slider.setMaximum(0)
        self.slider.setPageStep(1)
        self.stage = label(role="muted")
        self.play = button("Replay", "switch")
        self.play.setCheckable(True)
        heading = row(label("HOW IT LEARNED", "heading"), STRETCH, self.stage)
        layout = column(heading, self.curve, row(self.play, self.slider), self.sample, spacing=10)
        layout.setStretchFactor(self.curve, 1)
        layout.setStretchFactor(self.sample, 1)
        self.setLayout(layout)

        self.slider.valueChanged.connect(self._show_stage)
        self.slider.actionTriggered.connect(lambda: self.play.setChecked(False))
        self.play.toggled.connect(self._play)
        self._timer.timeout.connect(self._advance)

    def show_history(self, checks: tuple[Check, ...], samples: tuple[Sample, ...]) -> None:
        """A model that is still training only gains stages, so the slider keeps its place."""
        same = self._samples == samples[: len(self._samples)]
        stays = same and self.slider.value() < self.slider.maximum()
        self._samples = samples
        self.curve.show_checks(checks)
        self.slider.setMaximum(max(len(samples) - 1, 0))
        if not stays:
            self.slider.setValue(self.slider.maximum())
        for control in (self.slider, self.play):
            control.setVisible(len(samples) > 1)
        self._show_stage()

    def _show_stage(self) -> None:
        stage = self.slider.value()
        sample = self._samples[stage] if self._samples else None
        if stage == self.slider.maximum():
            self.play.setChecked(False)
        self.curve.mark(sample.seconds if sample else None)
        self.sample.setPlainText(sample.text.strip() if sample else "")
        when = f"After {duration(sample.seconds)}" if sample and stage else "At the start"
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
