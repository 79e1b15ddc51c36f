"""The dialogs behind Open, Save and closing."""

import os
import re
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from desktop_app.core.document.controller import ConflictAnswer, UnsavedAnswer
from desktop_app.core.preferences import last_folder, remember_folder
from desktop_app.ui.dialogs import ask, ask_save_path

_SUFFIX = re.compile(r"\.[A-Za-z]{1,10}")  # Unlike the ends of "Chapter 1.2" and "Mr. Bell".


class DocumentDialogs:
    """Implements `DocumentPrompts`."""

    def __init__(self, parent: QWidget) -> None:
        self._parent = parent

    def ask_about_unsaved_changes(self, name: str) -> UnsavedAnswer | None:
        answers = {UnsavedAnswer.SAVE: "Save", UnsavedAnswer.DISCARD: "Don't Save"}
        return ask(self._parent, f"Save your changes to “{name}”?", answers)

    def ask_about_conflict(self, name: str) -> ConflictAnswer | None:
        question = f"Another program has changed “{name}” since you opened or saved it."
        answers = {
            ConflictAnswer.SAVE_COPY: "Save a Copy…",
            ConflictAnswer.OVERWRITE: "Replace Its Changes",
        }
        return ask(self._parent, question, answers)

    def ask_open_path(self) -> Path | None:
        name, _ = QFileDialog.getOpenFileName(self._parent, "Open", str(last_folder()))
        if not name:
            return None
        remember_folder(Path(name))
        return Path(name)

    def ask_save_path(self, title: str, suggestion: Path) -> Path | None:
        if not os.path.isdir(suggestion.parent):  # noqa: PTH112 Unlike Path's, it never raises.
            suggestion = Path.home() / suggestion.name
        filters = "Text files (*.txt *.md);;All files (*)"
        return ask_save_path(self._parent, title, suggestion, filters=filters, add_suffix=_add_txt)


def _add_txt(path: Path) -> Path:
    is_complete = _SUFFIX.fullmatch(path.suffix) or os.path.isfile(path)  # noqa: PTH113
    return path if is_complete else Path(f"{str(path).rstrip('.')}.txt")
