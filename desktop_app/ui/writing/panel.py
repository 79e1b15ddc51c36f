"""The panel that says how the model should write."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QScrollArea, QSlider, QSpinBox

from desktop_app.core.generation.model_cache import GenerationOptions
from desktop_app.core.preferences import Preference
from desktop_app.core.state import AppState
from desktop_app.ui.actions import ActionId, Actions
from desktop_app.ui.widgets import (
    STRETCH,
    OptionalSpinBox,
    action_button,
    column,
    combo_box,
    disclosure,
    field,
    group,
    label,
    named,
    persist,
    row,
)
from desktop_app.ui.writing.sampling_options import SamplingForm

EXTENT_LABELS = {
    "sentence": "A sentence",
    "paragraph": "A paragraph",
    "length": "A page",
    "endless": "Until I stop it",
}
PAGE_CHARACTERS = 1800
MAX_ITEMS = 10_000


class WritingPanel(QScrollArea):
    """Scrolls, so that opening Advanced never makes the window taller than a small screen."""

    def __init__(self, state: AppState, actions: Actions) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._state = state
        self._hint = label(role="muted", wrap=True)
        self._hint.setMinimumWidth(1)  # Whatever the length of the model's name.
        self._generate = action_button(actions[ActionId.GENERATE], "Generate", role="primary")
        self._stop = action_button(actions[ActionId.STOP], "Stop writing")
        more_buttons = row(
            action_button(actions[ActionId.SUGGEST], "Suggest", role="compact"),
            action_button(actions[ActionId.TRY_AGAIN], "Try again", role="compact"),
        )
        self.advanced = SamplingForm()

        self.creativity = named(QSlider(Qt.Orientation.Horizontal), "Creativity")
        self.creativity.setRange(0, 160)  # Hundredths of the temperature.
        self.creativity.setSingleStep(5)
        self.creativity.valueChanged.connect(lambda value: self.set_temperature(value / 100))
        self.advanced.temperature_changed.connect(self._show_temperature)
        slider_ends = row(label("Careful", role="small"), STRETCH, label("Wild", role="small"))

        self.length = combo_box("Length", EXTENT_LABELS.items())
        self.length.setCurrentIndex(self.length.findData("paragraph"))
        self.avoid_copying = named(QCheckBox("Avoid copying"), "Avoid copying")
        self.avoid_copying.setToolTip("Steer away from repeating the training text word for word")
        self._prose_options = field("Length", self.length)

        self.count = named(QSpinBox(minimum=1, maximum=MAX_ITEMS, value=20), "How many")
        self.item_prefix = named(QLineEdit(placeholderText="Anything"), "Starting with")
        self.longest = OptionalSpinBox(
            "Most characters in an item", minimum=1, maximum=100_000, unset_text="None"
        )
        self.longest.setToolTip("The most characters that an item may have")
        self._list_options = group(
            column(
                row(field("How many", self.count), field("Length limit", self.longest)),
                field("Starting with", self.item_prefix),
                action_button(actions[ActionId.SAVE_LIST], "Save list…"),
                spacing=12,
            )
        )

        advanced_toggle = disclosure("Advanced", self.advanced)
        persist(self.length, Preference.EXTENT)
        persist(self.avoid_copying, Preference.AVOID_COPYING)
        persist(self.count, Preference.ITEM_COUNT)
        persist(self.longest, Preference.LONGEST_ITEM)
        persist(advanced_toggle, Preference.ADVANCED_IS_OPEN)

        layout = column(
            label("WRITE", role="heading"),
            self._generate,
            self._stop,
            more_buttons,
            self._hint,
            field("Creativity", group(column(self.creativity, slider_ends, spacing=0))),
            self._prose_options,
            self._list_options,
            column(self.avoid_copying, row(advanced_toggle, STRETCH), spacing=2),
            self.advanced,
            STRETCH,
            spacing=12,
            margin=16,
        )
        self.setWidget(group(layout))
        self.setMinimumWidth(self.sizeHint().width())

        state.library.changed.connect(self._update)
        state.generation.changed.connect(self._update)
        self._update()

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().height() * 13, 300)

    def set_temperature(self, temperature: float) -> None:
        self.advanced.temperature.setValue(temperature)

    def options(self) -> GenerationOptions:
        for_prose = replace(
            self.advanced.settings(is_list=False),
            avoid_copying=self.avoid_copying.isChecked(),
            length=PAGE_CHARACTERS,
            extent=self.length.currentData(),
        )
        for_lists = replace(
            self.advanced.settings(is_list=True),
            avoid_copying=self.avoid_copying.isChecked(),
            count=self.count.value(),
            longest_item=self.longest.number(),
        )
        return GenerationOptions(
            for_prose=for_prose,
            for_lists=for_lists,
            device=self.advanced.device.currentData(),
            item_prefix=self.item_prefix.text(),
        )

    def _update(self) -> None:
        model = self._state.library.selected
        record = self._state.library.record
        is_writing = self._state.generation.is_running
        is_list = record is not None and record.form != "text"
        self.advanced.show_temperature_for(is_list=is_list)
        self._prose_options.setVisible(not is_list)
        self._list_options.setVisible(is_list)
        self._generate.setVisible(not is_writing)
        self._stop.setVisible(is_writing)
        if model is None:
            self._hint.setText("Once you have trained a model, it will write here with you.")
        elif record is None:
            self._hint.setText("This model cannot be read. Choose another.")
        elif is_list:
            self._hint.setText(f"“{model.name}” invents items that are not in its list.")
        else:
            self._hint.setText(f"“{model.name}” continues your text from the cursor.")

    def _show_temperature(self) -> None:
        temperature = self.advanced.temperature.value()
        with QSignalBlocker(self.creativity):  # A temperature may be beyond the slider's end.
            self.creativity.setValue(round(temperature * 100))
        self.creativity.setToolTip(f"Temperature {temperature:.2f}")
