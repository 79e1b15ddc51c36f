"""Everything about the selected model, in a window that follows the selection."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from desktop_app.actions import Actions
from desktop_app.models import facts
from desktop_app.models.chores import Belongings
from desktop_app.models.replay import Replay
from desktop_app.widgets import STRETCH, action_button, button, column, group, label, row

if TYPE_CHECKING:
    from engine.library.shelf import SavedModel

BUTTONS = {
    "rename": "Rename…",
    "duplicate": "Duplicate",
    "export": "Export…",
    "reveal": "Show in folder",
    "delete": "Delete…",
}


class Details(QDialog):
    def __init__(self, parent: QWidget, actions: Actions) -> None:
        super().__init__(parent)
        self.setWindowTitle("Model Details")
        self.title = label(role="title", wrap=True)
        self.verdict = label(role="verdict")
        self.problem = label(role="warning", wrap=True)
        self._table = QFormLayout(horizontalSpacing=14, verticalSpacing=8)
        self._table.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.replay = Replay()
        close = button("Close")
        close.clicked.connect(self.reject)
        about = group(column(self.title, self.verdict, self.problem, self._table, STRETCH))
        about.setMinimumWidth(self.fontMetrics().height() * 19)  # Whatever the files' names.
        body = row(about, self.replay, spacing=28)
        body.setStretch(0, 4)
        body.setStretch(1, 5)
        buttons = (action_button(actions[name], text) for name, text in BUTTONS.items())
        self.setLayout(column(body, row(*buttons, STRETCH, close), spacing=18, margin=20))
        self.resize((self.screen().availableSize() * 0.88).boundedTo(QSize(860, 460)))

    def show_model(self, model: SavedModel, belongings: Belongings) -> None:
        record = model.record
        self.title.setText(model.name)
        self.verdict.setText(record.verdict if record else "")
        self.verdict.setVisible(record is not None)
        self.problem.setText(model.problem)
        self.problem.setVisible(record is None)
        while self._table.rowCount():
            self._table.removeRow(0)
        for caption, fact in (facts.table(record, belongings) if record else {}).items():
            value = label(fact, wrap=True)
            value.setAlignment(Qt.AlignmentFlag.AlignTop)
            value.setMinimumWidth(1)
            self._table.addRow(label(caption, "muted"), value)
        self.replay.setVisible(record is not None)
        self.replay.show_history(record.curve if record else (), belongings.samples)
