"""The panel that says how the model should write."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFormLayout, QLineEdit, QScrollArea, QSlider, QSpinBox

from desktop_app.actions import Actions
from desktop_app.widgets import (
    STRETCH,
    OptionalNumber,
    action_button,
    choice,
    column,
    device_choice,
    disclosure,
    field,
    group,
    label,
    named,
    row,
)
from desktop_app.writing.author import Request
from engine.settings import WritingSettings

if TYPE_CHECKING:
    from engine.library.shelf import SavedModel

LENGTHS = {"A sentence": 60, "A paragraph": 400, "A page": 1800, "Five pages": 9000}
MOST_ITEMS = 10_000


class WritingPanel(QScrollArea):
    """It scrolls, so that opening Advanced never makes the window taller than a small screen."""

    def __init__(self, actions: Actions) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._is_list = False
        self._hint = label(role="muted", wrap=True)
        self._hint.setMinimumWidth(1)  # Whatever the length of the model's name.
        self._generate = action_button(actions["generate"], "Generate", "primary")
        self._stop = action_button(actions["stop"], "Stop writing")

        self.creativity = named(QSlider(Qt.Orientation.Horizontal), "Creativity")
        self.creativity.setRange(0, 160)
        self.creativity.setSingleStep(5)
        self.creativity.valueChanged.connect(self._show_temperature)
        self.creativity.setValue(round(WritingSettings.temperature * 100))
        ends = row(label("Careful", "small"), STRETCH, label("Wild", "small"))

        self.length = choice("Length", {**LENGTHS})
        self.length.setCurrentText("A paragraph")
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

        self.top_k = OptionalNumber("Top-k", 1, 100_000, "Off")
        self.top_k.setToolTip("Choose only among this many of the likeliest tokens")
        self.seed = OptionalNumber("Seed", 0, 2**31 - 1, "Random")
        self.seed.setToolTip("The same seed and prompt give the same text again")
        self.device = device_choice()
        form = QFormLayout()
        form.setContentsMargins(0, 0, 0, 0)
        for control in (self.top_k, self.seed, self.device):
            control.setMinimumWidth(80)
            form.addRow(label(control.accessibleName(), "muted"), control)
        advanced = group(form)

        layout = column(
            label("WRITE", "heading"),
            self._generate,
            self._stop,
            self._hint,
            field("Creativity", group(column(self.creativity, ends, spacing=0))),
            self._for_text,
            self._for_list,
            row(disclosure("Advanced", advanced), STRETCH),
            advanced,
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
        self._is_list = record is not None and record.form != "text"
        self._for_text.setVisible(not self._is_list)
        self._for_list.setVisible(self._is_list)
        self._generate.setVisible(not writing)
        self._stop.setVisible(writing)
        if model is None:
            self._hint.setText("Once you have trained a model, it will write here with you.")
        elif record is None:
            self._hint.setText("This model cannot be read. Choose another.")
        elif self._is_list:
            self._hint.setText(f"“{model.name}” invents items that are not in its list.")
        else:
            self._hint.setText(f"“{model.name}” continues your text from the cursor.")

    def request(self) -> Request:
        settings = WritingSettings(
            length=WritingSettings.length if self._is_list else self.length.currentData(),
            count=self.count.value() if self._is_list else 1,
            temperature=self.creativity.value() / 100,
            top_k=self.top_k.number(),
            seed=self.seed.number(),
            longest_item=self.longest.number() if self._is_list else None,
        )
        return Request(settings, self.device.currentData(), self.start.text())

    def _show_temperature(self, hundredths: int) -> None:
        self.creativity.setToolTip(f"Temperature {hundredths / 100:.2f}")
