"""The panel that says how the model should write."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QScrollArea, QSlider, QSpinBox

from desktop_app.actions import Actions
from desktop_app.editor.generation import Generation
from desktop_app.preferences import remember
from desktop_app.widgets import (
    STRETCH,
    OptionalNumber,
    action_button,
    choice,
    column,
    disclosure,
    field,
    group,
    label,
    named,
    row,
)
from desktop_app.writing.advanced import Advanced
from desktop_app.writing.pen import Request
from engine.settings import WritingSettings

if TYPE_CHECKING:
    from engine.library.shelf import SavedModel

LENGTHS = {
    "A sentence": "sentence",
    "A paragraph": "paragraph",
    "A page": "length",
    "Until I stop it": "endless",
}
PAGE_CHARACTERS = 1800
MOST_ITEMS = 10_000


class WritingPanel(QScrollArea):
    """It scrolls, so that opening Advanced never makes the window taller than a small screen."""

    def __init__(self, actions: Actions) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._model: SavedModel | None = None
        self._hint = label(role="muted", wrap=True)
        self._hint.setMinimumWidth(1)  # Whatever the length of the model's name.
        self._generate = action_button(actions["generate"], "Generate", "primary")
        self._stop = action_button(actions["stop"], "Stop writing")
        more = row(
            action_button(actions["suggest"], "Suggest", "compact"),
            action_button(actions["try_again"], "Try again", "compact"),
        )
        self.advanced = Advanced()

        self.creativity = named(QSlider(Qt.Orientation.Horizontal), "Creativity")
        self.creativity.setRange(0, 160)
        self.creativity.setSingleStep(5)
        self.creativity.valueChanged.connect(lambda value: self.set_creativity(value / 100))
        self.advanced.temperature_changed.connect(self._show_temperature)
        ends = row(label("Careful", "small"), STRETCH, label("Wild", "small"))

        self.length = choice("Length", {**LENGTHS})
        self.length.setCurrentText("A paragraph")
        self.avoid_copying = named(QCheckBox("Avoid copying"), "Avoid copying")
        self.avoid_copying.setToolTip("Steer away from repeating the training text word for word")
        self._for_text = field("Length", self.length)

        self.count = named(QSpinBox(minimum=1, maximum=MOST_ITEMS, value=20), "How many")
        self.start = named(QLineEdit(placeholderText="Anything"), "Starting with")
        self.longest = OptionalNumber("Most characters in an item", 1, 100_000, "None")
        self.longest.setToolTip("The most characters that an item may have")
        self._for_list = group(
            column(
                row(field("How many", self.count), field("Length limit", self.longest)),
                field("Starting with", self.start),
                action_button(actions["save_list"], "Save list…"),
                spacing=12,
            )
        )

        opener = disclosure("Advanced", self.advanced)
        for control in (self.length, self.avoid_copying, self.count, self.longest, opener):
            remember(control)

        layout = column(
            label("WRITE", "heading"),
            self._generate,
            self._stop,
            more,
            self._hint,
            field("Creativity", group(column(self.creativity, ends, spacing=0))),
            self._for_text,
            self._for_list,
            column(self.avoid_copying, row(opener, STRETCH), spacing=2),
            self.advanced,
            STRETCH,
            spacing=12,
            margin=16,
        )
        self.setWidget(group(layout))
        self.setMinimumWidth(self.sizeHint().width())

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().height() * 13, 300)

    def show_state(self, model: SavedModel | None, writing: bool) -> None:
        record = model.record if model else None
        self._model = model
        is_list = record is not None and record.form != "text"
        self.advanced.show_state(is_list)
        self._for_text.setVisible(not is_list)
        self._for_list.setVisible(is_list)
        self._generate.setVisible(not writing)
        self._stop.setVisible(writing)
        if model is None:
            self._hint.setText("Once you have trained a model, it will write here with you.")
        elif record is None:
            self._hint.setText("This model cannot be read. Choose another.")
        elif is_list:
            self._hint.setText(f"“{model.name}” invents items that are not in its list.")
        else:
            self._hint.setText(f"“{model.name}” continues your text from the cursor.")

    def set_creativity(self, temperature: float) -> None:
        self.advanced.temperature.setValue(temperature)

    def request(self, like: Generation | None = None) -> Request | None:
        """For the model that wrote `like`, or else the selected one, if there is one."""
        if like and like.model.exists():
            model, form = like.model, like.form
        elif self._model and self._model.record:
            model, form = self._model.path, self._model.record.form
        else:
            return None
        settings = WritingSettings(
            avoid_copying=self.avoid_copying.isChecked(), **self.advanced.values(form != "text")
        )
        if form == "text":
            settings = replace(settings, length=PAGE_CHARACTERS, extent=self.length.currentData())
        else:
            settings = replace(
                settings, count=self.count.value(), longest_item=self.longest.number()
            )
        return Request(model, form, settings, self.advanced.device.currentData(), self.start.text())

    def _show_temperature(self) -> None:
        temperature = self.advanced.temperature.value()
        with QSignalBlocker(self.creativity):  # A temperature may be beyond the slider's end.
            self.creativity.setValue(round(temperature * 100))
        self.creativity.setToolTip(f"Temperature {temperature:.2f}")
