"""How strongly a tuned model's voice comes through, and which others are blended with it."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QSlider, QWidget

from desktop_app.core.generation.voices import Voices
from desktop_app.core.library.controller import LibraryController
from desktop_app.core.preferences import Preference
from desktop_app.ui.widgets import (
    STRETCH,
    button,
    column,
    escape_menu_text,
    label,
    named,
    persist,
    row,
    with_ends,
)
from engine.bases.catalogue import family_of
from engine.settings import WritingSettings

if TYPE_CHECKING:
    from engine.library.record import Record
    from engine.library.shelf import SavedModel

STEPS_PER_UNIT = 10  # Coarse, so that the middle is easy to find again.
STRONGEST = 2


class VoiceOptions(QWidget):
    def __init__(self, library: LibraryController, voices: Voices) -> None:
        super().__init__()
        self._library = library
        self._voices = voices
        self.slider = named(QSlider(Qt.Orientation.Horizontal), "Voice")
        self.slider.setRange(0, STRONGEST * STEPS_PER_UNIT)
        self.slider.setValue(round(WritingSettings().voice * STEPS_PER_UNIT))
        persist(self.slider, Preference.VOICE)
        self.blend_menu = named(QMenu(self), "Voices to blend")
        self.blend_button = named(button("Blend…", role="link"), "Blend with other voices")
        self.blend_button.setToolTip("Mix in the voices of your other models")
        self.blend_button.setMenu(self.blend_menu)
        heading = row(label("Voice", role="muted"), STRETCH, self.blend_button)
        self.setLayout(column(heading, with_ends(self.slider, "Plain", "Strong"), spacing=4))

        self.slider.valueChanged.connect(self._show_strength)
        self.blend_menu.aboutToShow.connect(self._fill_menu)
        library.changed.connect(self._update)
        self._show_strength()
        self._update()

    @property
    def strength(self) -> float:
        return self.slider.value() / STEPS_PER_UNIT

    def _show_strength(self) -> None:
        self.slider.setToolTip(f"Strength {self.strength:.1f}. At 0, the base writes untouched")

    def _update(self) -> None:
        record = self._library.record
        self.blend_button.setVisible(record is not None and bool(family_of(record.base)))

    def _fill_menu(self) -> None:
        self.blend_menu.clear()
        record = self._library.record
        if record is None:
            return
        blend = self._voices.blend_for(record)
        for other in self._voices.candidates(record):
            action = self.blend_menu.addAction(escape_menu_text(other.name))
            action.setCheckable(True)
            action.setChecked(other in blend)
            action.toggled.connect(partial(self._set_blended, record, other))
        if self.blend_menu.isEmpty():
            kind = "text" if record.form == "text" else "list"
            hint = f"First train on another {kind}, with Best writing or Quick"
            self.blend_menu.addAction(hint).setEnabled(False)

    def _set_blended(self, record: Record, other: SavedModel, is_checked: bool) -> None:
        self._voices.set_blended(record, other, blended=is_checked)
