"""Everything about the selected model, in a window that follows the selection."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QWidget

from desktop_app.core.library.controller import LibraryController
from desktop_app.ui.actions import ActionId, Actions
from desktop_app.ui.library.descriptions import detail_rows
from desktop_app.ui.library.replay import TrainingReplay
from desktop_app.ui.widgets import STRETCH, action_button, button, column, group, label, row

BUTTONS = {
    ActionId.RENAME: "Rename…",
    ActionId.DUPLICATE: "Duplicate",
    ActionId.EXPORT: "Export…",
    ActionId.SHOW_IN_FOLDER: "Show in folder",
    ActionId.DELETE: "Delete…",
}


class DetailsDialog(QDialog):
    def __init__(self, parent: QWidget, library: LibraryController, actions: Actions) -> None:
        super().__init__(parent)
        self.setWindowTitle("Model Details")
        self._library = library
        self.title = label(role="title", wrap=True)
        self.verdict = label(role="verdict")
        self.error_label = label(role="warning", wrap=True)
        self._table = QFormLayout(horizontalSpacing=14, verticalSpacing=8)
        self._table.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.replay = TrainingReplay()
        close = button("Close")
        close.clicked.connect(self.reject)
        facts = group(column(self.title, self.verdict, self.error_label, self._table, STRETCH))
        facts.setMinimumWidth(self.fontMetrics().height() * 19)  # Whatever the files' names.
        body = row(facts, self.replay, spacing=28)
        body.setStretch(0, 4)
        body.setStretch(1, 5)
        buttons = [action_button(actions[action_id], text) for action_id, text in BUTTONS.items()]
        self.setLayout(column(body, row(*buttons, STRETCH, close), spacing=18, margin=20))
        self.resize((self.screen().availableSize() * 0.88).boundedTo(QSize(860, 460)))
        self.replay.slider.setFocus()

        library.changed.connect(self._update)
        library.disk_info_changed.connect(self._update)

    def present(self) -> None:
        self.show()
        self.activateWindow()
        self._update()

    def _update(self) -> None:
        model = self._library.selected
        info = self._library.disk_info
        if model is None:
            self.hide()
            return
        if info is None or not self.isVisible():
            return
        record = model.record
        self.title.setText(model.name)
        self.verdict.setText(record.verdict if record else "")
        self.verdict.setVisible(record is not None)
        self.error_label.setText(model.problem)
        self.error_label.setVisible(record is None)
        self._fill_table(detail_rows(record, info) if record else [])
        self.replay.setVisible(record is not None)
        self.replay.show_history(record.curve if record else (), info.samples)

    def _fill_table(self, rows: list[tuple[str, str]]) -> None:
        while self._table.rowCount():
            self._table.removeRow(0)
        for caption, text in rows:
            value = label(text, wrap=True)
            value.setAlignment(Qt.AlignmentFlag.AlignTop)
            value.setMinimumWidth(1)
            self._table.addRow(label(caption, role="muted"), value)
