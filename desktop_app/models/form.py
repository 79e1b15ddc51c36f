"""What the dialogs that ask and then act have in common."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QDialog, QWidget

from desktop_app.widgets import STRETCH, button, column, label, row


class FormDialog(QDialog):
    """Stays open, and says why, until what it was asked for has worked."""

    def __init__(self, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.problem = label(role="warning", wrap=True)
        self.problem.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.problem.setMinimumWidth(1)  # A long path has nowhere to wrap.
        self.problem.hide()
        self.cancel = button("Cancel")
        self.cancel.clicked.connect(self.reject)
        self.start = button(verb, "primary")
        self.start.setDefault(True)
        self.start.clicked.connect(self.act)
        self.finished.connect(self.deleteLater)

    def act(self) -> None:
        raise NotImplementedError

    def show_problem(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        if problem:
            QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, problem))

    def arrange(self, heading: str, *parts: QWidget) -> None:
        """The layout of a small dialog, which is always as tall as what it shows."""
        buttons = row(STRETCH, self.cancel, self.start)
        title = label(heading, "title", wrap=True)
        layout = column(title, *parts, self.problem, buttons, spacing=12, margin=20)
        layout.addStrut(self.fontMetrics().height() * 25)
        layout.setSizeConstraint(layout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)
