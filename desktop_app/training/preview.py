"""Each source with its word count, and the start of its text as training will see it."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from desktop_app.models.card import Index
from desktop_app.training.glimpse import Glimpse
from desktop_app.training.material import Entry, Material
from desktop_app.widgets import STRETCH, button, choice, column, label, named, row, tooltip
from desktop_app.wording import counted
from engine.text.documents import Document, Skipped

EXCERPT_CHARACTERS = 2000
Role = Qt.ItemDataRole
ROOT = QModelIndex()


def _outcome(entry: Entry) -> str:
    if isinstance(entry, Document):
        return counted(entry.words, "word")
    return "Which column?" if entry.columns else "Duplicate" if entry.duplicate else "Left out"


class _Entries(QAbstractTableModel):
    """A model rather than items, so that only the rows in view cost anything."""

    def __init__(self, view: QTableView) -> None:
        super().__init__(view)
        self._view = view
        self.entries: tuple[Entry, ...] = ()
        self._unsaved: set[Path] = set()

    def show(self, material: Material) -> None:
        self.beginResetModel()
        self.entries = material.entries
        self._unsaved = {each.path for each in material.choice.sources if each.data is not None}
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 2

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        entry, second = self.entries[index.row()], index.column() == 1
        if role == Role.DisplayRole:
            remark = " (as in the page)" if entry.path in self._unsaved else ""
            return _outcome(entry) if second else entry.path.name + remark
        if role == Role.ToolTipRole:
            return tooltip(entry.reason if isinstance(entry, Skipped) else str(entry.path))
        if role == Role.ForegroundRole and second:
            palette = self._view.palette()
            return palette.brightText() if isinstance(entry, Skipped) else palette.placeholderText()
        if role == Role.TextAlignmentRole and second:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return None


class Preview(QWidget):
    removed = Signal(object)  # A set of paths.
    overridden = Signal(object, object)  # A set of paths, and the fields of Source to change.

    def __init__(self) -> None:
        super().__init__()
        self._material = Material()
        self.table = named(QTableView(), "Files to learn from")
        self.table.setObjectName("sources")
        self._rows = _Entries(self.table)
        self._set_up_table()
        self.add_files = button("Add &files…")
        self.add_folder = button("Add f&older…")
        self.remove = button("&Remove")
        self.excerpt = Glimpse("Start of the text")
        self.tidied = label(role="small", wrap=True)
        self.encoding = choice("Encoding", {})
        self.encoding.setToolTip("If the letters look wrong, try another encoding")
        self.column = choice("Text column", {})
        self.column.setPlaceholderText("Choose the text column")
        for box in (self.encoding, self.column):
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setMinimumContentsLength(14)

        files = column(self.table, row(self.add_files, self.add_folder, STRETCH, self.remove))
        text = column(self.excerpt, self.tidied, row(self.column, self.encoding))
        layout = row(files, text, spacing=14)
        layout.setStretch(0, 4)
        layout.setStretch(1, 5)
        self.setLayout(layout)
        self.remove.clicked.connect(self._remove)
        self.encoding.activated.connect(self._choose_encoding)
        self.column.activated.connect(self._choose_column)

    @property
    def current(self) -> Entry | None:
        index = self.table.currentIndex()
        return self._rows.entries[index.row()] if index.isValid() else None

    def show_material(self, material: Material) -> None:
        current, place = self.current, max(self.table.currentIndex().row(), 0)
        self._material = material
        self._rows.show(material)
        paths = [entry.path for entry in material.entries]
        if current and current.path in paths:
            place = paths.index(current.path)
        if paths:
            self.table.selectRow(min(place, len(paths) - 1))

    def _set_up_table(self) -> None:
        table = self.table
        table.setModel(self._rows)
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
        if (entry := self.current) is None:
            return
        if isinstance(entry, Document):
            self.excerpt.setPlainText(entry.text[:EXCERPT_CHARACTERS])
            self.tidied.setText(f"Tidied: {'; '.join(entry.tidied)}")
        else:
            self.excerpt.setPlainText(entry.reason)
        self.tidied.setVisible(isinstance(entry, Document) and bool(entry.tidied))
        self.column.clear()
        self.column.addItems(entry.columns)
        self.column.setVisible(bool(entry.columns))
        if isinstance(entry, Document) and entry.column in entry.columns:
            self.column.setCurrentIndex(entry.columns.index(entry.column))
        self._show_encodings(entry)

    def _show_encodings(self, entry: Entry) -> None:
        from engine.text.reading import ENCODINGS  # By now the file worker has imported it.

        sources = self._material.choice.sources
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

    def _selected(self) -> set[Path]:
        ranges = self.table.selectionModel().selection()
        spans = (ranges.at(index) for index in range(ranges.count()))
        entries = self._rows.entries
        return {entry.path for span in spans for entry in entries[span.top() : span.bottom() + 1]}

    def _remove(self) -> None:
        self.removed.emit(self._selected())

    def _choose_encoding(self) -> None:
        self.overridden.emit(self._selected(), {"encoding": self.encoding.currentData()})

    def _choose_column(self, index: int) -> None:
        """An export often comes as many files with one header, so answer for all of them."""
        if current := self.current:
            alike = {entry.path for entry in self._rows.entries if entry.columns == current.columns}
            self.overridden.emit(alike, {"column": current.columns[index]})
