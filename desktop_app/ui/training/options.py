"""How long to train for, and the settings under Advanced."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QGridLayout, QSpinBox, QWidget

from desktop_app.ui.widgets import (
    OptionalSpinBox,
    button,
    combo_box,
    device_combo_box,
    field,
    named,
    row,
    seed_spin_box,
)
from engine.settings import DEFAULT_SECONDS, FULL_SIZE, PRESETS, TrainingSettings

UNITS = {1: "seconds", 60: "minutes", 3600: "hours"}  # By their length in seconds.


class DurationInput(QWidget):
    CAPTION = "How long can you wait?"

    def __init__(self) -> None:
        super().__init__()
        self.amount = named(QSpinBox(minimum=1, maximum=999), "Time to train")
        self.amount.setValue(round(DEFAULT_SECONDS / 60))
        self.unit = combo_box("Unit of time", UNITS.items())
        self.unit.setMinimumWidth(self.unit.sizeHint().width() + 4)  # Room for the plural.
        self.unit.setCurrentIndex(self.unit.findData(60))
        self.amount.valueChanged.connect(self._update_plurals)
        self._update_plurals()
        self.setToolTip("It ends sooner if the text has nothing more to teach")
        self.setLayout(row(self.amount, self.unit))

    def seconds(self) -> float:
        return float(self.amount.value() * self.unit.currentData())

    def _update_plurals(self) -> None:
        for index, plural in enumerate(UNITS.values()):
            text = plural.removesuffix("s") if self.amount.value() == 1 else plural
            self.unit.setItemText(index, text)


class HyperparameterForm(QWidget):
    def __init__(self, base_picker: QWidget) -> None:
        super().__init__()
        self.preset = combo_box("Preset", [(preset, preset) for preset in PRESETS])
        self.preset.setToolTip("From scratch, auto learns fastest. The others are classic designs.")
        self.device = device_combo_box()
        self.sizes = {
            "layers": OptionalSpinBox("Layers", minimum=1, maximum=1024),
            "heads": OptionalSpinBox("Heads", minimum=1, maximum=1024),
            "width": OptionalSpinBox("Width", minimum=8, maximum=65536),
            "context": OptionalSpinBox("Context", minimum=8, maximum=65536),
        }
        self.dropout = QDoubleSpinBox(minimum=-0.05, maximum=0.9, singleStep=0.05, value=-0.05)
        self.dropout.setSpecialValueText("Automatic")
        self.dropout.setAccessibleName("Dropout")
        self.seed = seed_spin_box()
        self.bias = named(QCheckBox("Bias"), "Bias")
        self.bias.setChecked(True)
        self.bias.setEnabled(False)
        self.bias.setToolTip("Only subword-gpt has this switch")
        self.full_size = button("GPT-2 size", role="compact")
        self.full_size.setToolTip("12 layers, 12 heads, width 768, context 1,024. Best on a GPU.")
        self.full_size.clicked.connect(self._use_full_size)
        self.preset.currentTextChanged.connect(self._update_bias)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(field(base_picker.accessibleName(), base_picker), 0, 0, 1, 2)
        rows: list[tuple[int, list[QWidget], QWidget]] = [
            (2, [self.device, self.dropout, self.seed], self.bias),
            (0, [self.preset, *self.sizes.values()], self.full_size),
        ]
        for row_index, (first_column, controls, uncaptioned) in enumerate(rows):
            for column_index, control in enumerate(controls, start=first_column):
                grid.addWidget(field(control.accessibleName(), control), row_index, column_index)
                grid.setColumnStretch(column_index, 1)
            grid.addWidget(field("", uncaptioned), row_index, first_column + len(controls))

    def set_shape_enabled(self, enabled: bool) -> None:
        """Enable the preset and the sizes, which do not apply to a base."""
        for control in (self.preset, *self.sizes.values(), self.full_size):
            control.setEnabled(enabled)
        self._update_bias()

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
        return replace(
            settings,
            preset=self.preset.currentData(),
            bias=self.bias.isChecked() or not self.bias.isEnabled(),
            layers=self.sizes["layers"].number(),
            heads=self.sizes["heads"].number(),
            width=self.sizes["width"].number(),
            context=self.sizes["context"].number(),
        )

    def _use_full_size(self) -> None:
        for name, value in FULL_SIZE.items():
            self.sizes[name].setValue(value)

    def _update_bias(self) -> None:
        self.bias.setEnabled(self.preset.isEnabled() and self.preset.currentData() == "subword-gpt")
