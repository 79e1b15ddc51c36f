"""The list of models, with its keys and its context menu."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent
from PySide6.QtWidgets import QListWidget, QMenu

from desktop_app.actions import Actions
from desktop_app.models import facts
from desktop_app.models.card import DETAIL, Card
from desktop_app.widgets import tooltip

if TYPE_CHECKING:
    from engine.library.shelf import SavedModel

MENU = (
    ("details", "longer", "add_text", "finish"),
    ("rename", "duplicate", "export", "reveal"),
    ("delete",),
)
KEYS = {
    Qt.Key.Key_Return: "details",
    Qt.Key.Key_Enter: "details",
    Qt.Key.Key_F2: "rename",
    Qt.Key.Key_Delete: "delete",
    Qt.Key.Key_Backspace: "delete",  # The key that a Mac calls Delete.
}


class Roll(QListWidget):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self._actions = actions
        self.models: list[SavedModel] = []
        self.setAccessibleName("Models")
        self.setObjectName("models")
        self.setItemDelegate(Card(self))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.doubleClicked.connect(lambda: actions["details"].trigger())

    @property
    def current(self) -> SavedModel | None:
        return self.models[index] if (index := self.currentRow()) >= 0 else None

    def show_models(
        self, models: list[SavedModel], training: str | None, select: str | None
    ) -> None:
        """Rows are reused, so that a refresh leaves the list scrolled to where it was."""
        earlier = self.current.name if self.current else None
        place, scroll = max(self.currentRow(), 0), self.verticalScrollBar().value()
        self.models, names = models, [model.name for model in models]
        with QSignalBlocker(self):
            self.addItems(names[self.count() :])
            while self.count() > len(models):
                self.takeItem(self.count() - 1)
            for index, model in enumerate(models):
                item = self.item(index)
                item.setText(model.name)
                item.setData(DETAIL, "Training…" if model.name == training else _detail(model))
                item.setToolTip(tooltip(model.problem or model.name))
            kept = next((name for name in (select, earlier) if name in names), None)
            self.setCurrentRow(names.index(kept) if kept else min(place, len(names) - 1))
        if kept == earlier and not select:
            self.verticalScrollBar().setValue(scroll)
        else:
            self.scrollTo(self.currentIndex())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if command := KEYS.get(Qt.Key(event.key())):
            self._actions[command].trigger()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.current:
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for names in MENU:
                menu.addActions([self._actions[name] for name in names])
                menu.addSeparator()
            menu.popup(event.globalPos())


def _detail(model: SavedModel) -> str:
    return facts.brief(model.record) if model.record else "Damaged"
