"""Each source with its word count, and the start of its text as training will see it."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QTableView, QWidget

from desktop_app.core.formatting import format_count
from desktop_app.core.training.sources import Entry, LoadedSources, SourceLoader
from desktop_app.ui.widgets import (
    STRETCH,
    ModelIndex,
    ReadOnlyText,
    button,
    column,
    combo_box,
    label,
    named,
    plain_tooltip,
    row,
)
from engine.text.documents import Document, Skipped

EXCERPT_CHARACTERS = 2000
Role = Qt.ItemDataRole
ROOT = QModelIndex()


def _outcome(entry: Entry) -> str:
    if isinstance(entry, Document):
        return format_count(entry.words, "word")
    if entry.columns:
        return "Which column?"
    return "Duplicate" if entry.duplicate else "Left out"


class _SourceTableModel(QAbstractTableModel):
    """A model rather than items, so that only the rows in view cost anything."""

    def __init__(self, view: QTableView) -> None:
        super().__init__(view)
        self._view = view
        self.entries: tuple[Entry, ...] = ()
        self._unsaved: set[Path] = set()

    def set_sources(self, loaded: LoadedSources) -> None:
        self.beginResetModel()
        self.entries = loaded.entries
        self._unsaved = {each.path for each in loaded.selection.sources if each.data is not None}
        self.endResetModel()

    def rowCount(self, parent: ModelIndex = ROOT) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def columnCount(self, parent: ModelIndex = ROOT) -> int:
        return 2

    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        entry = self.entries[index.row()]
        is_outcome = index.column() == 1
        if role == Role.DisplayRole:
            remark = " (as in the page)" if entry.path in self._unsaved else ""
            return _outcome(entry) if is_outcome else entry.path.name + remark
        if role == Role.ToolTipRole:
            return plain_tooltip(entry.reason if isinstance(entry, Skipped) else str(entry.path))
        if role == Role.ForegroundRole and is_outcome:
            palette = self._view.palette()
            return palette.brightText() if isinstance(entry, Skipped) else palette.placeholderText()
        if role == Role.TextAlignmentRole and is_outcome:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None


class SourcePreview(QWidget):
    """The picker places `encoding` and `cleaning_notes` among its text options."""

    def __init__(self, loader: SourceLoader) -> None:
        super().__init__()
        self._loader = loader
        self.table = named(QTableView(), "Files to learn from")
        self.table.setObjectName("sources")
        self._model = _SourceTableModel(self.table)
        self._set_up_table()
        self.add_files_button = button("Add &files…")
        self.add_folder_button = button("Add f&older…")
        self.remove_button = button("&Remove")
        self.excerpt = ReadOnlyText("Start of the text")
        self.cleaning_notes = label(role="small", wrap=True)
        self.encoding = combo_box("Encoding")
        self.encoding.setToolTip("If the letters look wrong, try another encoding")
        self.column = combo_box("Text column")
        self.column.setPlaceholderText("Choose the text column")
        for box in (self.encoding, self.column):
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setMinimumContentsLength(14)

        files = column(
            self.table,
            row(self.add_files_button, self.add_folder_button, STRETCH, self.remove_button),
        )
        layout = row(files, column(self.excerpt, self.column), spacing=14)
        layout.setStretch(0, 4)
        layout.setStretch(1, 5)
        self.setLayout(layout)
        # On a short screen it gives way, or the dialog's other parts would be squashed.
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(self.fontMetrics().height() * 6)
        for view in (self.table, self.excerpt):
            view.setMinimumHeight(1)
        self.remove_button.clicked.connect(self._remove)
        self.encoding.activated.connect(self._choose_encoding)
        self.column.activated.connect(self._choose_column)

    @property
    def current(self) -> Entry | None:
        index = self.table.currentIndex()
        return self._model.entries[index.row()] if index.isValid() else None

    def reload(self) -> None:
        """Show what the loader has now, with the same file selected if it is still there."""
        loaded = self._loader.loaded
        current = self.current
        row_index = max(self.table.currentIndex().row(), 0)
        self._model.set_sources(loaded)
        paths = [entry.path for entry in loaded.entries]
        if current and current.path in paths:
            row_index = paths.index(current.path)
        if paths:
            self.table.selectRow(min(row_index, len(paths) - 1))

    def _set_up_table(self) -> None:
        table = self.table
        table.setModel(self._model)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.setTabKeyNavigation(False)
        table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        table.horizontalHeader().hide()
        table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        table.setColumnWidth(1, self.fontMetrics().horizontalAdvance("000,000,000 words") + 16)
        table.selectionModel().currentRowChanged.connect(self._show_current)

    def _show_current(self) -> None:
        entry = self.current
        if entry is None:
            return
        if isinstance(entry, Document):
            self.excerpt.setPlainText(entry.text[:EXCERPT_CHARACTERS])
            self.cleaning_notes.setText(f"Tidied: {'; '.join(entry.cleaning_notes)}")
        else:
            self.excerpt.setPlainText(entry.reason)
        self.cleaning_notes.setVisible(isinstance(entry, Document) and bool(entry.cleaning_notes))
        self.column.clear()
        self.column.addItems(entry.columns)
        self.column.setVisible(bool(entry.columns))
        if isinstance(entry, Document) and entry.column in entry.columns:
            self.column.setCurrentIndex(entry.columns.index(entry.column))
        self._show_encodings(entry)

    def _show_encodings(self, entry: Entry) -> None:
        from engine.text.reading import ENCODINGS  # By now the file worker has imported it.

        sources = self._loader.loaded.selection.sources
        chosen = next((source.encoding for source in sources if source.path == entry.path), None)
        found = entry.encoding if isinstance(entry, Document) else None
        names = {codec: name for name, codec in ENCODINGS}
        self.encoding.clear()
        detected = f": {names.get(found, found)}" if found and not chosen else ""
        self.encoding.addItem(f"Automatic{detected or ' encoding'}", None)
        for codec, name in names.items():
            self.encoding.addItem(name, codec)
        self.encoding.setCurrentIndex(max(self.encoding.findData(chosen), 0))
        self.encoding.setEnabled(bool(found) or isinstance(entry, Skipped))

    def _selected_paths(self) -> set[Path]:
        ranges = self.table.selectionModel().selection()
        spans = (ranges.at(index) for index in range(ranges.count()))
        entries = self._model.entries
        return {entry.path for span in spans for entry in entries[span.top() : span.bottom() + 1]}

    def _remove(self) -> None:
        self._loader.remove(self._selected_paths())

    def _choose_encoding(self) -> None:
        self._loader.set_encoding(self._selected_paths(), self.encoding.currentData())

    def _choose_column(self, index: int) -> None:
        """Set the column of every file with the same header: an export often comes as many."""
        if current := self.current:
            alike = {
                entry.path for entry in self._model.entries if entry.columns == current.columns
            }
            self._loader.set_column(alike, current.columns[index])
