"""The questions, file dialogs and dialog base class that the rest of the window shares."""

import os
from collections.abc import Callable, Mapping
from enum import Enum, auto
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from desktop_app.core.preferences import last_folder, remember_folder
from desktop_app.ui.widgets import STRETCH, button, column, label, row


class _NameTakenAnswer(Enum):
    CHOOSE_ANOTHER = auto()
    REPLACE = auto()


def ask[AnswerT: Enum](
    parent: QWidget, question: str, answers: Mapping[AnswerT, str]
) -> AnswerT | None:
    """Return the answer whose button is clicked, or None for Cancel. The first is the default."""
    box = QMessageBox(parent, text=question, textFormat=Qt.TextFormat.PlainText)
    box.setWindowTitle("Understudy")
    role = QMessageBox.ButtonRole
    buttons = {answer: box.addButton(text, role.AcceptRole) for answer, text in answers.items()}
    box.setEscapeButton(box.addButton("Cancel", role.RejectRole))
    box.setDefaultButton(next(iter(buttons.values())))
    box.exec()
    box.deleteLater()
    return next((answer for answer in answers if buttons[answer] is box.clickedButton()), None)


def ask_open_paths(parent: QWidget, title: str, filters: str) -> list[Path]:
    chosen, _ = QFileDialog.getOpenFileNames(parent, title, str(last_folder()), filters)
    if chosen:
        remember_folder(Path(chosen[0]))
    return [Path(each) for each in chosen]


def ask_save_path(
    parent: QWidget,
    title: str,
    suggestion: Path,
    *,
    filters: str,
    add_suffix: Callable[[Path], Path],
) -> Path | None:
    """Ask where to save, and ask again if the added suffix makes it the name of another file.

    The system's dialog asks only about the name as it was typed.
    """
    while True:
        name, _ = QFileDialog.getSaveFileName(parent, title, str(suggestion), filters)
        if not name:
            return None
        typed = Path(name)
        remember_folder(typed)
        path = add_suffix(typed)
        if path == typed or not os.path.lexists(path):
            return path
        answer = ask(
            parent,
            f"There is already something called “{path.name}” there. Replace it?",
            {
                _NameTakenAnswer.CHOOSE_ANOTHER: "Choose Another Name",
                _NameTakenAnswer.REPLACE: "Replace",
            },
        )
        if answer is not _NameTakenAnswer.CHOOSE_ANOTHER:
            return path if answer is _NameTakenAnswer.REPLACE else None
        suggestion = path


class FormDialog(QDialog):
    """A dialog that stays open, and says why, until what it was asked for has worked."""

    def __init__(self, parent: QWidget, title: str, *, submit_text: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.error_label = label(role="warning", wrap=True)
        self.error_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.error_label.setMinimumWidth(1)  # A long path has nowhere to wrap.
        self.error_label.hide()
        self.cancel_button = button("Cancel")
        self.cancel_button.clicked.connect(self.reject)
        self.submit_button = button(submit_text, role="primary")
        self.submit_button.setDefault(True)
        self.submit_button.clicked.connect(self.submit)
        self.finished.connect(self.deleteLater)

    def submit(self) -> None:
        raise NotImplementedError

    def show_error(self, error: str) -> None:
        self.error_label.setText(error)
        self.error_label.setVisible(bool(error))
        if error:
            QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, error))

    def clear_error(self) -> None:
        self.show_error("")

    def lay_out_compactly(self, heading: str, *parts: QWidget) -> None:
        """Lay out a small dialog, which is always as tall as what it shows."""
        buttons = row(STRETCH, self.cancel_button, self.submit_button)
        title = label(heading, role="title", wrap=True)
        layout = column(title, *parts, self.error_label, buttons, spacing=12, margin=20)
        layout.addStrut(self.fontMetrics().height() * 25)
        layout.setSizeConstraint(layout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)
