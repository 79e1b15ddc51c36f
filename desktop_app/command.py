"""A menu entry, as data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PySide6.QtGui import QKeySequence

if TYPE_CHECKING:
    from desktop_app.window import Window

Key = QKeySequence.StandardKey
SEPARATOR = None


@dataclass(frozen=True)
class Command:
    name: str
    text: str
    does: str  # A method, as a path from the window.
    keys: tuple[Key | str, ...] = ()
    when: Callable[[Window], bool] = lambda _: True
    arguments: tuple[object, ...] = ()
