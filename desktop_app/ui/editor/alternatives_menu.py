"""The menu of other words that the model considered, each with its probability."""

from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QMenu, QWidget

from desktop_app.core.document.spans import cursor_over
from desktop_app.core.formatting import format_percentage
from desktop_app.core.generation.alternatives import AlternativesController, WordChoices
from desktop_app.ui.editor.page import Page
from desktop_app.ui.widgets import escape_menu_text


class AlternativesMenu(QMenu):
    def __init__(self, alternatives: AlternativesController, page: Page, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAccessibleName("Alternatives")
        self._page = page
        page.control_clicked.connect(alternatives.look_up)
        alternatives.found.connect(self._show_choices)
        alternatives.cancelled.connect(self.hide)

    def _show_choices(self, choices: WordChoices) -> None:
        self.clear()
        highest = max(probability for _, probability in choices.words)
        for word, probability in choices.words:
            text = escape_menu_text(word.strip(" ").replace("\n", "¶") or "␣")
            percentage = format_percentage(probability)
            action = self.addAction(f"{text}\t{percentage}", partial(choices.pick, word))
            action.setIcon(self._bar_icon(probability / highest if highest else 0))
            action.setIconVisibleInMenu(True)
            if word == choices.written:
                self.setDefaultAction(action)
        start = choices.position + 1 if choices.written.startswith(" ") else choices.position
        cursor = cursor_over(self._page.document(), start, start)
        self.popup(self._page.viewport().mapToGlobal(self._page.cursorRect(cursor).bottomLeft()))
        self.setActiveAction(self.defaultAction())

    def _bar_icon(self, share: float) -> QIcon:
        palette = self._page.palette()
        pixmap = QPixmap(64, 64)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.fillRect(QRectF(0, 20, 64, 24), palette.mid())
            painter.fillRect(QRectF(0, 20, max(64 * share, 4), 24), palette.accent())
        return QIcon(pixmap)
