"""What the window remembers between launches."""

from pathlib import Path

from PySide6.QtCore import QSettings

from engine.files import data_directory


def preferences() -> QSettings:
    return QSettings(str(data_directory() / "window.ini"), QSettings.Format.IniFormat)


def last_folder() -> Path:
    """Where a file dialog starts."""
    return Path(str(preferences().value("folder", str(Path.home()))))


def remember_folder(chosen: Path) -> None:
    preferences().setValue("folder", str(chosen.parent))
