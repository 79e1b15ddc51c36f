"""The list of models, with its keys and its context menu."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QContextMenuEvent, QFont, QKeyEvent, QPainter
from PySide6.QtWidgets import QListWidget, QMenu, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from desktop_app.core.library.controller import LibraryController
from desktop_app.ui.actions import ActionId, Actions
from desktop_app.ui.library.descriptions import describe_briefly
from desktop_app.ui.widgets import ModelIndex, plain_tooltip

if TYPE_CHECKING:
    from engine.library.shelf import SavedModel

SUBTITLE_ROLE = Qt.ItemDataRole.AccessibleDescriptionRole
PADDING = 9
CONTEXT_MENU = (
    (ActionId.DETAILS, ActionId.TRAIN_LONGER, ActionId.ADD_TEXT, ActionId.FINISH_TRAINING),
    (ActionId.RENAME, ActionId.DUPLICATE, ActionId.EXPORT, ActionId.SHOW_IN_FOLDER),
    (ActionId.DELETE,),
)
KEYS = {
    Qt.Key.Key_Return: ActionId.DETAILS,
    Qt.Key.Key_Enter: ActionId.DETAILS,
    Qt.Key.Key_F2: ActionId.RENAME,
    Qt.Key.Key_Delete: ActionId.DELETE,
    Qt.Key.Key_Backspace: ActionId.DELETE,  # The key that a Mac calls Delete.
}


class ModelList(QListWidget):
    def __init__(self, library: LibraryController, actions: Actions) -> None:
        super().__init__()
        self._library = library
        self._actions = actions
        self.setAccessibleName("Models")
        self.setObjectName("models")
        self.setItemDelegate(_ModelDelegate(self))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.doubleClicked.connect(lambda: actions[ActionId.DETAILS].trigger())
        self.currentRowChanged.connect(library.select_row)
        library.models_changed.connect(self._show_models)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if action_id := KEYS.get(Qt.Key(event.key())):
            self._actions[action_id].trigger()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self._library.selected:
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for section in CONTEXT_MENU:
                menu.addActions([self._actions[action_id] for action_id in section])
                menu.addSeparator()
            menu.popup(event.globalPos())

    def _show_models(self, selection_moved: bool) -> None:
        """Fill the rows. They are reused, so that the list stays scrolled to where it was."""
        models = self._library.models
        scroll = self.verticalScrollBar().value()
        with QSignalBlocker(self):
            self.addItems([model.name for model in models[self.count() :]])
            while self.count() > len(models):
                self.takeItem(self.count() - 1)
            for index, model in enumerate(models):
                item = self.item(index)
                item.setText(model.name)
                item.setData(SUBTITLE_ROLE, self._subtitle(model))
                item.setToolTip(plain_tooltip(model.problem or model.name))
            self.setCurrentRow(self._library.selected_row)
        if selection_moved:
            self.scrollTo(self.currentIndex())
        else:
            self.verticalScrollBar().setValue(scroll)

    def _subtitle(self, model: SavedModel) -> str:
        if model.name == self._library.name_in_training:
            return "Training…"
        return describe_briefly(model.record) if model.record else "Damaged"


class _ModelDelegate(QStyledItemDelegate):
    """Draws a model's name, with a quieter line under it."""

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return QSize(0, 2 * (option.fontMetrics.height() + PADDING) + 2)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        palette = option.palette
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_Selected:
            has_focus = option.state & QStyle.StateFlag.State_HasFocus
            painter.setPen(palette.accent().color() if has_focus else palette.highlight().color())
            painter.setBrush(palette.highlight())
            painter.drawRoundedRect(option.rect.toRectF().adjusted(0.5, 1.5, -0.5, -1.5), 7, 7)
        area = option.rect.adjusted(PADDING + 2, PADDING, -PADDING, -PADDING)
        bold = QFont(option.font)
        bold.setWeight(QFont.Weight.DemiBold)
        small = QFont(option.font)
        small.setPointSizeF(small.pointSizeF() * 0.9)
        subtitle = index.data(SUBTITLE_ROLE)
        for text, font, brush, alignment in (
            (index.data(), bold, palette.text(), Qt.AlignmentFlag.AlignTop),
            (subtitle, small, palette.placeholderText(), Qt.AlignmentFlag.AlignBottom),
        ):
            painter.setFont(font)
            painter.setPen(brush.color())
            metrics = painter.fontMetrics()
            elided = metrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area, alignment, elided)
        painter.restore()
