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
    with_ends,
)
from desktop_app.ui.writing.sampling_options import SamplingForm
from desktop_app.ui.writing.voice_options import VoiceOptions
from desktop_app.ui.writing.writer_choice import WriterChoice
from desktop_app.ui.writing.writer_status import WriterStatus
from engine.bases.catalogue import can_lend_voice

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
        self.status = WriterStatus(state)
        self.writer_choice = WriterChoice(state)
        self.voice = VoiceOptions(state.library, state.generation.voices)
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
            self.status,
            self.writer_choice,
            self.voice,
            field("Creativity", with_ends(self.creativity, "Careful", "Wild")),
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
        return QSize(self.fontMetrics().height() * 15, 300)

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
            voice=self.voice.strength,
        )

    def _update(self) -> None:
        record = self._state.library.record
        is_writing = self._state.generation.is_running
        is_list = record is not None and record.form != "text"
        is_tuned = record is not None and bool(record.base)
        self.advanced.show_rows_for(is_list=is_list, is_tuned=is_tuned)
        self.writer_choice.setVisible(record is not None and can_lend_voice(record.base))
        self.voice.setVisible(is_tuned)
        self._prose_options.setVisible(not is_list)
        self._list_options.setVisible(is_list)
        self._generate.setVisible(not is_writing)
        self._stop.setVisible(is_writing)

    def _show_temperature(self) -> None:
        temperature = self.advanced.temperature.value()
        with QSignalBlocker(self.creativity):  # A temperature may be beyond the slider's end.
            self.creativity.setValue(round(temperature * 100))
        self.creativity.setToolTip(f"Temperature {temperature:.2f}")
