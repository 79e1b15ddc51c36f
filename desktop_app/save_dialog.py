"""Asks where to save, adds the extension, and asks again before anything is replaced."""

import os
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from desktop_app.preferences import remember_folder
from desktop_app.widgets import ask


def ask_where(
    parent: QWidget, title: str, suggestion: Path, kinds: str, complete: Callable[[Path], Path]
) -> Path | None:
    """`complete` adds the extension. The system's dialog asks only about the name as typed."""
    while True:
        typed, _ = QFileDialog.getSaveFileName(parent, title, str(suggestion), kinds)
        if not typed:
            return None
        remember_folder(Path(typed))
        suggestion = chosen = complete(Path(typed))
        if chosen == Path(typed) or not os.path.lexists(chosen):
            return chosen
        question = f"There is already something called “{chosen.name}” there. Replace it?"
        answer = ask(parent, question, "Choose Another Name", "Replace")
        if answer != "Choose Another Name":
            return chosen if answer else None
