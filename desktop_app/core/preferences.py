"""What the app remembers between launches, in `window.ini`."""

from contextlib import suppress
from enum import Enum
from pathlib import Path

from PySide6.QtCore import QSettings

from engine.files import data_directory


class Preference(Enum):
    """The keys of `window.ini`. Users' files have these values, so they outlast any label."""

    GEOMETRY = "geometry"
    LAYOUT = "layout"
    ZOOM = "zoom"
    LAST_FOLDER = "folder"
    RECENT_FILES = "recent"
    CURSOR_POSITIONS = "positions"
    SELECTED_MODEL = "model"
    LARGE_WRITER = "large writer"
    BLENDS = "blends"
    VOICE = "controls/Voice"
    NEW_WORDS = "controls/New words"
    EXTENT = "controls/Length"
    AVOID_COPYING = "controls/Avoid copying"
    ITEM_COUNT = "controls/How many"
    LONGEST_ITEM = "controls/Most characters in an item"
    ADVANCED_IS_OPEN = "controls/Advanced"
    PROSE_TEMPERATURE = "controls/Temperature"
    LIST_TEMPERATURE = "controls/List temperature"
    TOP_K = "controls/Top-k"
    TOP_P = "controls/Top-p"
    MIN_P = "controls/Min-p"
    REPETITION_PENALTY = "controls/Repetition penalty"
    STOP_TEXT = "controls/Stop text"
    SEED = "controls/Seed"
    DEVICE = "controls/Device"

    def read(self, default: object = None) -> object:
        return _settings().value(self.value, default)

    def read_int(self) -> int:
        """Return the stored number, or 0 if there is none."""
        with suppress(ValueError):
            return int(str(self.read()))
        return 0

    def write(self, value: object) -> None:
        _settings().setValue(self.value, value)

    def remove(self) -> None:
        _settings().remove(self.value)


def last_folder() -> Path:
    """Return the folder in which a file dialog starts."""
    return Path(str(Preference.LAST_FOLDER.read(default=str(Path.home()))))


def remember_folder(chosen: Path) -> None:
    Preference.LAST_FOLDER.write(str(chosen.parent))


def _settings() -> QSettings:
    return QSettings(str(data_directory() / "window.ini"), QSettings.Format.IniFormat)
