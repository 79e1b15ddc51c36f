"""What the window remembers between launches."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import (
    QWidget,
)

from engine.files import data_directory


def preferences() -> QSettings:
    return QSettings(str(data_directory() / "window.ini"), QSettings.Format.IniFormat)


def remembered_number(key: str) -> int:
    with suppress(ValueError):
        return int(str(preferences().value(key)))
    return 0


def remember(control: QWidget) -> Callable[[], object]:
    """Keep a control's value between launches. Returns what puts its default back.

    Only a value that differs is stored, so that a later release can improve a default.
    """
    key = f"controls/{control.accessibleName()}"
    value = control.metaObject().userProperty()  # What the user edits: the text, the value...
    default = value.read(control)

    def store(new: object) -> None:
        preferences().remove(key) if new == default else preferences().setValue(key, new)

    if (stored := preferences().value(key)) is not None:
        value.write(control, stored)  # Qt converts it, and ignores one that makes no sense.
    getattr(control, bytes(value.notifySignal().name().data()).decode()).connect(store)
    return lambda: value.write(control, default)


def last_folder() -> Path:
    """Where a file dialog starts."""
    return Path(str(preferences().value("folder", str(Path.home()))))


def remember_folder(chosen: Path) -> None:
    preferences().setValue("folder", str(chosen.parent))
