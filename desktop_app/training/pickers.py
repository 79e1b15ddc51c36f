"""The system's dialogs for choosing what to train on."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from desktop_app.preferences import last_folder, remember_folder


def pick_files(parent: QWidget) -> list[Path]:
    from engine.text.reading import FILE_PATTERNS  # Too slow to import before the window shows.

    # Plain text can have any extension or none, so nothing is hidden unless the user asks.
    kinds = f"All files (*);;Text and documents ({' '.join(FILE_PATTERNS)})"
    chosen, _ = QFileDialog.getOpenFileNames(parent, "Choose Your Text", str(last_folder()), kinds)
    return _remembered(chosen)


def pick_folder(parent: QWidget) -> list[Path]:
    chosen = QFileDialog.getExistingDirectory(parent, "Choose a Folder", str(last_folder()))
    return _remembered([chosen] if chosen else [])


def _remembered(chosen: list[str]) -> list[Path]:
    if chosen:
        remember_folder(Path(chosen[0]))
    return [Path(each) for each in chosen]
