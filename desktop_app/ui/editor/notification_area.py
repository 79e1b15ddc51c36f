"""Shows the notifications above the page. They wait to be read, and never interrupt typing."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy, QWidget

from desktop_app.core.notifications import Notification, Notifications, Response
from desktop_app.ui.widgets import button, column, label, named, row

MAX_OFFERS_SHOWN = 3


class NotificationArea(QWidget):
    def __init__(self, notifications: Notifications) -> None:
        super().__init__()
        self._notifications = notifications
        self._bars: dict[Notification, QFrame] = {}
        self._layout = column(spacing=1)
        self.setLayout(self._layout)
        notifications.added.connect(self._add_bar)
        notifications.removed.connect(self._remove_bar)

    def _add_bar(self, notification: Notification) -> None:
        text = label(notification.message, wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # A long path has nowhere to wrap, and must not widen the window.
        text.setMinimumWidth(1)
        text.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        buttons = [
            self._button(notification, response, role="primary" if index == 0 else "")
            for index, response in enumerate(notification.responses)
        ]
        dismiss = self._button(notification, Response("Dismiss", lambda: None), role="quiet")
        layout = row(text, *buttons, dismiss)
        layout.setContentsMargins(18, 8, 10, 8)
        bar = named(QFrame(), notification.message)
        bar.setProperty("role", "problem" if notification.is_error else "notice")
        bar.setLayout(layout)
        self._layout.addWidget(bar)
        self._bars[notification] = bar
        self._limit_offers()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, notification.message))

    def _button(self, notification: Notification, response: Response, role: str) -> QPushButton:
        def respond() -> None:
            self._notifications.dismiss(notification.topic, subject=notification.subject)
            response.callback()

        widget = button(response.text, role=role)
        widget.clicked.connect(respond)
        return widget

    def _remove_bar(self, notification: Notification) -> None:
        bar = self._bars.pop(notification)
        bar.hide()
        bar.deleteLater()
        self._limit_offers()

    def _limit_offers(self) -> None:
        """Hide the later of many persistent offers until there is room."""
        offers = [bar for each, bar in self._bars.items() if each.is_persistent and each.responses]
        for index, bar in enumerate(offers):
            bar.setVisible(index < MAX_OFFERS_SHOWN)
