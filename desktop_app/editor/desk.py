"""The centre of the window: the page, and what is shown above, over and under it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QCoreApplication, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QFrame, QMenu

from desktop_app.actions import Actions
from desktop_app.editor.copies import Copies
from desktop_app.editor.finder import Finder
from desktop_app.editor.highlights import Highlights
from desktop_app.editor.page import Page
from desktop_app.editor.spans import text_between
from desktop_app.editor.tints import Run, Tints
from desktop_app.notices import Notices
from desktop_app.welcome import Welcome
from desktop_app.widgets import STRETCH, column, key_name, named, row
from desktop_app.writing.suggestions import Suggestions

if TYPE_CHECKING:
    from engine.library.record import Record

_CONTEXT_MENU = (
    ("alternatives", "generate", "suggest"),
    ("undo", "redo"),
    ("cut", "copy", "paste", "select_all"),
)


class Desk(QFrame):
    changed = Signal()  # In some way that bears on which commands can be used.

    def __init__(self, page: Page, notices: Notices, actions: Actions) -> None:
        super().__init__()
        self.setObjectName("desk")
        self.page = page
        self._newcomer = False
        self._generate_keys = key_name(actions["generate"].shortcut())
        highlights = Highlights(page)
        self.tints = Tints(page)
        self.copies = Copies(page, self.tints, highlights, notices)
        self.finder = Finder(page, highlights)
        self.suggestions = Suggestions()
        self.setLayout(column(notices, self.finder, page, self.suggestions, spacing=0))
        # Over the page, not in its place, so that the user can also just start typing.
        self.welcome = Welcome(actions)
        page.setLayout(column(STRETCH, row(STRETCH, self.welcome, STRETCH), STRETCH))
        page.textChanged.connect(self._show_welcome)
        self.menu = named(QMenu(self), "Page")
        for names in _CONTEXT_MENU:
            self.menu.addSeparator()
            self.menu.addActions([actions[name] for name in names])
        page.menu_wanted.connect(lambda point: self.menu.popup(point))
        for signal in (
            page.undoAvailable,
            page.redoAvailable,
            page.copyAvailable,
            self.finder.toggled,
            self.copies.changed,
        ):
            signal.connect(self.changed)

    def text_of(self, run: Run) -> str:
        return text_between(self.page.document(), run.start, run.end)

    def show_state(self, newcomer: bool, record: Record | None) -> None:
        self._newcomer = newcomer
        self._show_welcome()
        if record is None:
            hint = "" if newcomer else "Start writing here."
        elif record.form == "text":
            hint = f"Write a few words, then press {self._generate_keys} to have them continued."
        else:
            hint = f"Press {self._generate_keys} for new items."
        self.page.setPlaceholderText(hint)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """The page's margins pass the wheel up to here, and they should scroll it too."""
        QCoreApplication.sendEvent(self.page.verticalScrollBar(), event)

    def _show_welcome(self) -> None:
        self.welcome.setVisible(self._newcomer and self.page.document().isEmpty())
