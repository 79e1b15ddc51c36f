"""The sampling settings, for those who know them by name."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from desktop_app.preferences import remember
from desktop_app.widgets import OptionalNumber, button, device_choice, label, named
from engine.settings import WritingSettings

_TEMPERATURE = "What the Creativity slider sets. 0 always takes the likeliest token"
_CAPTIONS = {"List temperature": "Temperature", "Repetition penalty": "Repetition"}


def _decimal(name: str, value: float, low: float, high: float, step: float) -> QDoubleSpinBox:
    box = QDoubleSpinBox(minimum=low, maximum=high, singleStep=step, value=value)
    box.setKeyboardTracking(False)
    return named(box, name)


class Advanced(QWidget):
    temperature_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        usual = WritingSettings()
        # What makes prose lively garbles names, so each has its own.
        self.temperature = self._for_prose = _decimal("Temperature", usual.temperature, 0, 5, 0.05)
        self._for_lists = _decimal("List temperature", usual.temperature, 0, 5, 0.05)
        for each in (self._for_prose, self._for_lists):
            each.valueChanged.connect(self.temperature_changed)
        self.top_k = OptionalNumber("Top-k", 1, 100_000, "Off")
        self.top_k.setValue(usual.top_k or 0)
        self.top_p = _decimal("Top-p", usual.top_p, 0, 1, 0.05)
        self.min_p = _decimal("Min-p", -0.01, -0.01, 1, 0.01)
        self.min_p.setSpecialValueText("Automatic")
        self.penalty = _decimal("Repetition penalty", usual.repetition_penalty, 1, 10, 0.05)
        self.stop = named(QLineEdit(placeholderText="None"), "Stop text")
        self.seed = OptionalNumber("Seed", 0, 2**31 - 1, "Random")
        self.device = device_choice()
        self._form = form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        reset = button("Use the defaults", "quiet")
        for control, meaning in {
            self._for_prose: _TEMPERATURE,
            self._for_lists: _TEMPERATURE,
            self.top_k: "Choose only among this many of the likeliest tokens",
            self.top_p: "Choose among the likeliest tokens that add up to this. 1 is off",
            self.min_p: "Leave out tokens under this share of the likeliest one. 0 is off",
            self.penalty: "The penalty on repeating itself. 1 is off",
            self.stop: "Writing ends just before this text. Type \\n for a line end",
            self.seed: "The same seed and prompt give the same text again",
            self.device: "Where the model runs",
        }.items():
            control.setMinimumWidth(80)
            control.setToolTip(meaning)
            form.addRow(
                label(_CAPTIONS.get(name := control.accessibleName(), name), "muted"), control
            )
            reset.clicked.connect(remember(control))
        form.addRow(reset)

    def show_state(self, is_list: bool) -> None:
        self.temperature = self._for_lists if is_list else self._for_prose
        for each in (self._for_prose, self._for_lists):
            self._form.setRowVisible(each, each is self.temperature)
        self.temperature_changed.emit()

    def values(self, is_list: bool) -> dict[str, Any]:
        return {
            "temperature": (self._for_lists if is_list else self._for_prose).value(),
            "top_k": self.top_k.number(),
            "top_p": self.top_p.value(),
            "min_p": None if self.min_p.value() < 0 else self.min_p.value(),
            "repetition_penalty": self.penalty.value(),
            "stop": self.stop.text().replace("\\n", "\n"),
            "seed": self.seed.number(),
        }
