"""Draws a model in the list: its name, with a quieter line under it."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QFont, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

DETAIL = Qt.ItemDataRole.AccessibleDescriptionRole
PADDING = 9

Index = QModelIndex | QPersistentModelIndex


class Card(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, 2 * (option.fontMetrics.height() + PADDING) + 2)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        palette, state = option.palette, QStyle.StateFlag
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & state.State_Selected:
            focused = option.state & state.State_HasFocus
            painter.setPen(palette.accent().color() if focused else palette.highlight().color())
            painter.setBrush(palette.highlight())
            painter.drawRoundedRect(option.rect.toRectF().adjusted(0.5, 1.5, -0.5, -1.5), 7, 7)
        area = option.rect.adjusted(PADDING + 2, PADDING, -PADDING, -PADDING)
        strong, small = QFont(option.font), QFont(option.font)
        strong.setWeight(QFont.Weight.DemiBold)
        small.setPointSizeF(small.pointSizeF() * 0.9)
        for text, font, brush, side in (
            (index.data(), strong, palette.text(), Qt.AlignmentFlag.AlignTop),
            (index.data(DETAIL), small, palette.placeholderText(), Qt.AlignmentFlag.AlignBottom),
        ):
            painter.setFont(font)
            painter.setPen(brush.color())
            shown = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideRight, area.width()
            )
            painter.drawText(area, side, shown)
        painter.restore()
