"""How long to train for, and the settings under Advanced."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QGridLayout, QSpinBox, QWidget

from desktop_app.widgets import OptionalNumber, button, choice, device_choice, field, named, row
from engine.settings import DEFAULT_SECONDS, FULL_SIZE, PRESETS, TrainingSettings

UNITS = {"seconds": 1, "minutes": 60, "hours": 3600}


class Wait(QWidget):
    CAPTION = "How long can you wait?"

    def __init__(self) -> None:
        super().__init__()
        self.amount = named(QSpinBox(minimum=1, maximum=999), "Time to train")
        self.amount.setValue(round(DEFAULT_SECONDS / 60))
        self.unit = choice("Unit of time", {**UNITS})
        self.unit.setMinimumWidth(self.unit.sizeHint().width() + 4)  # Room for the plural.
        self.unit.setCurrentIndex(self.unit.findData(60))
        self.amount.valueChanged.connect(self._agree)
        self._agree()
        self.setToolTip("It ends sooner if the text has nothing more to teach")
        self.setLayout(row(self.amount, self.unit))

    def seconds(self) -> float:
        return float(self.amount.value() * self.unit.currentData())

    def _agree(self) -> None:
        for index, unit in enumerate(UNITS):
            self.unit.setItemText(index, unit[:-1] if self.amount.value() == 1 else unit)


class Advanced(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.preset = choice("Preset", {preset: preset for preset in PRESETS})
        self.preset.setToolTip("auto learns fastest. The others are the classic GPT designs.")
        self.device = device_choice()
        self.sizes = {
            "layers": OptionalNumber("Layers", 1, 1024),
            "heads": OptionalNumber("Heads", 1, 1024),
            "width": OptionalNumber("Width", 8, 65536),
            "context": OptionalNumber("Context", 8, 65536),
        }
        self.dropout = QDoubleSpinBox(minimum=-0.05, maximum=0.9, singleStep=0.05, value=-0.05)
        self.dropout.setSpecialValueText("Automatic")
        self.dropout.setAccessibleName("Dropout")
        self.seed = OptionalNumber("Seed", 0, 2**31 - 1, "Random")
        self.bias = named(QCheckBox("Bias"), "Bias")
        self.bias.setChecked(True)
        self.bias.setEnabled(False)
        self.bias.setToolTip("Only subword-gpt has this switch")
        self.full_size = button("GPT-2 size", "compact")
        self.full_size.setToolTip("12 layers, 12 heads, width 768, context 1,024. Best on a GPU.")
        self.full_size.clicked.connect(self._use_full_size)
        self.preset.currentTextChanged.connect(self._offer_bias)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        rows: list[tuple[list[QWidget], QWidget]] = [
            ([self.preset, self.device, self.dropout, self.seed], self.bias),
            ([*self.sizes.values()], self.full_size),
        ]
        for line, (controls, extra) in enumerate(rows):
            for place, control in enumerate(controls):
                grid.addWidget(field(control.accessibleName(), control), line, place)
                grid.setColumnStretch(place, 1)
            grid.addWidget(field("", extra), line, len(controls))

    def allow_shaping(self, allowed: bool) -> None:
        """A base has a shape of its own."""
        for control in (self.preset, *self.sizes.values(), self.full_size):
            control.setEnabled(allowed)
        self._offer_bias()

    def settings(self, seconds: float, base: str | None) -> TrainingSettings:
        settings = TrainingSettings(
            seconds=seconds,
            seed=self.seed.number(),
            base=base,
            device=self.device.currentData(),
            dropout=self.dropout.value() if self.dropout.value() >= 0 else None,
        )
        if base:
            return settings
        sizes: dict[str, Any] = {name: box.number() for name, box in self.sizes.items()}
        bias = self.bias.isChecked() or not self.bias.isEnabled()
        return replace(settings, preset=self.preset.currentData(), bias=bias, **sizes)

    def _use_full_size(self) -> None:
        for name, value in FULL_SIZE.items():
            self.sizes[name].setValue(value)

    def _offer_bias(self) -> None:
        self.bias.setEnabled(self.preset.isEnabled() and self.preset.currentData() == "subword-gpt")
