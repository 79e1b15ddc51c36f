"""The centre of the window: the page, and what is shown above, over and under it."""

from PySide6.QtCore import QCoreApplication, QPoint
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QFrame, QMenu

from desktop_app.core.state import AppState
from desktop_app.ui.actions import ActionId, Actions
from desktop_app.ui.editor.alternatives_menu import AlternativesMenu
from desktop_app.ui.editor.find_bar import FindBar
from desktop_app.ui.editor.notification_area import NotificationArea
from desktop_app.ui.editor.page import Page
from desktop_app.ui.editor.suggestions import SuggestionBar
from desktop_app.ui.editor.welcome import WelcomeView
from desktop_app.ui.widgets import STRETCH, column, key_name, named, row

_CONTEXT_MENU = (
    (ActionId.ALTERNATIVES, ActionId.GENERATE, ActionId.SUGGEST),
    (ActionId.UNDO, ActionId.REDO),
    (ActionId.CUT, ActionId.COPY, ActionId.PASTE, ActionId.SELECT_ALL),
)


class EditorPane(QFrame):
    def __init__(self, page: Page, find_bar: FindBar, state: AppState, actions: Actions) -> None:
        super().__init__()
        self.setObjectName("editor")
        self._page = page
        self._state = state
        self._generate_keys = key_name(actions[ActionId.GENERATE].shortcut())
        self.notification_area = NotificationArea(state.notifications)
        self.suggestions = SuggestionBar(state.generation, page)
        self.alternatives_menu = AlternativesMenu(state.alternatives, page, self)
        self.setLayout(column(self.notification_area, find_bar, page, self.suggestions, spacing=0))
        # Over the page, not in its place, so that the user can also just start typing.
        self.welcome = WelcomeView(actions)
        page.setLayout(column(STRETCH, row(STRETCH, self.welcome, STRETCH), STRETCH))
        self._context_menu = named(QMenu(self), "Page")
        for section in _CONTEXT_MENU:
            self._context_menu.addSeparator()
            self._context_menu.addActions([actions[action_id] for action_id in section])

        page.context_menu_requested.connect(self._show_context_menu)
        page.textChanged.connect(self._update_welcome)
        state.library.changed.connect(self._update_hints)
        state.training.changed.connect(self._update_hints)
        self._update_hints()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scroll the page. Its margins pass the wheel up to here."""
        QCoreApplication.sendEvent(self._page.verticalScrollBar(), event)

    def _show_context_menu(self, point: QPoint) -> None:
        self._context_menu.popup(point)

    def _is_new_user(self) -> bool:
        return self._state.library.is_empty and not self._state.training.is_running

    def _update_welcome(self) -> None:
        self.welcome.setVisible(self._is_new_user() and self._page.document().isEmpty())

    def _update_hints(self) -> None:
        self._update_welcome()
        record = self._state.library.record
        if record is None:
            hint = "" if self._is_new_user() else "Start writing here."
        elif record.form == "text":
            hint = f"Write a few words, then press {self._generate_keys} to have them continued."
        else:
            hint = f"Press {self._generate_keys} for new items."
        self._page.setPlaceholderText(hint)
