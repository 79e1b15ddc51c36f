"""The centre of the window: notices, the page, and on the first launch a welcome."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QCoreApplication
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QFrame

from desktop_app.actions import Actions
from desktop_app.editor.page import Page
from desktop_app.notices import Notices
from desktop_app.welcome import Welcome
from desktop_app.widgets import STRETCH, column, row

if TYPE_CHECKING:
    from engine.library.record import Record


class Desk(QFrame):
    def __init__(self, page: Page, notices: Notices, actions: Actions) -> None:
        super().__init__()
        self.setObjectName("desk")
        self._page = page
        self._newcomer = False
        self._generate_keys = actions["generate"].shortcut()
        self.setLayout(column(notices, page, spacing=0))
        # Over the page, not in its place, so that the user can also just start typing.
        self.welcome = Welcome(actions)
        page.setLayout(column(STRETCH, row(STRETCH, self.welcome, STRETCH), STRETCH))
        page.textChanged.connect(self._show_welcome)

    def show_state(self, newcomer: bool, record: Record | None) -> None:
        self._newcomer = newcomer
        self._show_welcome()
        keys = self._generate_keys.toString(self._generate_keys.SequenceFormat.NativeText)
        keys = keys.replace("Return", "Enter")
        if record is None:
            hint = "" if newcomer else "Start writing here."
        elif record.form == "text":
            hint = f"Write a few words, then press {keys} to have them continued."
        else:
            hint = f"Press {keys} for new items."
        self._page.setPlaceholderText(hint)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """The page's margins pass the wheel up to here, and they should scroll it too."""
        QCoreApplication.sendEvent(self._page.verticalScrollBar(), event)

    def _show_welcome(self) -> None:
        self.welcome.setVisible(self._newcomer and self._page.document().isEmpty())
