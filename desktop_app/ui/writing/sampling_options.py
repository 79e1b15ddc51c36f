"""The sampling settings under Advanced, for those who know them by name."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from desktop_app.core.preferences import Preference
from desktop_app.ui.widgets import (
    OptionalSpinBox,
    button,
    device_combo_box,
    label,
    named,
    persist,
    seed_spin_box,
)
from engine.settings import WritingSettings

_TEMPERATURE_TIP = "What the Creativity slider sets. 0 always takes the likeliest token"


class SamplingForm(QWidget):
    temperature_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        defaults = WritingSettings()
        # What makes prose lively garbles names, so each has its own temperature.
        self._prose_temperature = _decimal_box("Temperature", defaults.temperature, maximum=5)
        self._list_temperature = _decimal_box("List temperature", defaults.temperature, maximum=5)
        self.temperature = self._prose_temperature  # The one that is shown.
        self.top_k = OptionalSpinBox("Top-k", minimum=1, maximum=100_000, unset_text="Off")
        self.top_k.setValue(defaults.top_k or 0)
        self.top_p = _decimal_box("Top-p", defaults.top_p, maximum=1)
        self.min_p = _decimal_box("Min-p", -0.01, minimum=-0.01, maximum=1, step=0.01)
        self.min_p.setSpecialValueText("Auto")
        self.penalty = _decimal_box(
            "Repetition penalty", defaults.repetition_penalty, minimum=1, maximum=10
        )
        self.new_words = named(QCheckBox("Allow"), "Allow new words")
        self.stop = named(QLineEdit(placeholderText="None"), "Stop text")
        self.seed = seed_spin_box()
        self.device = device_combo_box()
        self._prose_temperature.valueChanged.connect(self.temperature_changed)
        self._list_temperature.valueChanged.connect(self.temperature_changed)
        self._reset_button = button("Use the defaults", role="quiet")
        self._form = QFormLayout(self)
        self._lay_out()

    def show_rows_for(self, *, is_list: bool, is_tuned: bool) -> None:
        self.temperature = self._list_temperature if is_list else self._prose_temperature
        self._form.setRowVisible(self._prose_temperature, not is_list)
        self._form.setRowVisible(self._list_temperature, is_list)
        self._form.setRowVisible(self.new_words, not (is_list or is_tuned))
        self.temperature_changed.emit()

    def settings(self, *, is_list: bool) -> WritingSettings:
        temperature = self._list_temperature if is_list else self._prose_temperature
        return WritingSettings(
            temperature=temperature.value(),
            top_k=self.top_k.number(),
            top_p=self.top_p.value(),
            min_p=None if self.min_p.value() < 0 else self.min_p.value(),
            repetition_penalty=self.penalty.value(),
            stop=self.stop.text().replace("\\n", "\n"),
            seed=self.seed.number(),
            new_words=self.new_words.isChecked(),
        )

    def _lay_out(self) -> None:
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        add = self._add_row
        add("Temperature", self._prose_temperature, Preference.PROSE_TEMPERATURE, _TEMPERATURE_TIP)
        add("Temperature", self._list_temperature, Preference.LIST_TEMPERATURE, _TEMPERATURE_TIP)
        add(
            "Top-k",
            self.top_k,
            Preference.TOP_K,
            "Choose only among this many of the likeliest tokens",
        )
        add(
            "Top-p",
            self.top_p,
            Preference.TOP_P,
            "Choose among the likeliest tokens that add up to this. 1 is off",
        )
        add(
            "Min-p",
            self.min_p,
            Preference.MIN_P,
            "Leave out tokens under this share of the likeliest one. 0 is off",
        )
        add(
            "Repetition",
            self.penalty,
            Preference.REPETITION_PENALTY,
            "The penalty on repeating itself. 1 is off",
        )
        add(
            "New words",
            self.new_words,
            Preference.NEW_WORDS,
            "Let it spell words that are in neither its training text nor the page",
        )
        add(
            "Stop text",
            self.stop,
            Preference.STOP_TEXT,
            "Writing ends just before this text. Type \\n for a line end",
        )
        add("Seed", self.seed, Preference.SEED, "The same seed and prompt give the same text again")
        add("Device", self.device, Preference.DEVICE, "Where the model runs")
        self._form.addRow(self._reset_button)

    def _add_row(self, caption: str, control: QWidget, key: Preference, tooltip: str) -> None:
        control.setMinimumWidth(80)
        control.setToolTip(tooltip)
        self._form.addRow(label(caption, role="muted"), control)
        restore_default = persist(control, key)
        self._reset_button.clicked.connect(restore_default)


def _decimal_box(
    name: str, value: float, *, minimum: float = 0, maximum: float, step: float = 0.05
) -> QDoubleSpinBox:
    box = QDoubleSpinBox(minimum=minimum, maximum=maximum, singleStep=step, value=value)
    box.setKeyboardTracking(False)
    return named(box, name)
