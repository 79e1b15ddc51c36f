"""Messages above the page. They wait to be read, and never interrupt typing."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from desktop_app.widgets import button, column, label, named, row

MOST_SHOWN = 3

Deed = Callable[[], None]


class Notices(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[str, QFrame] = {}
        self._stack = column(spacing=1)
        self.setLayout(self._stack)

    def messages(self) -> list[str]:
        return list(self._shown)

    def tell(self, message: str) -> None:
        self._show(message, "notice")

    def warn(self, problem: str) -> None:
        """An empty `problem`, as from a job that went well, shows nothing."""
        if problem:
            self._show(problem, "problem")

    def offer(self, message: str, answer: str, accept: Deed, *others: tuple[str, Deed]) -> None:
        buttons = [button(answer, "primary"), *(button(text) for text, _ in others)]
        for each, (_, deed) in zip(buttons, [(answer, accept), *others], strict=True):
            each.clicked.connect(lambda: self.dismiss(message))
            each.clicked.connect(lambda _=False, deed=deed: deed())
        self._show(message, "notice", *buttons)

    def dismiss(self, message: str) -> None:
        if bar := self._shown.pop(message, None):
            bar.hide()
            bar.deleteLater()

    def _show(self, message: str, role: str, *answers: QWidget) -> None:
        self.dismiss(message)
        if len(self._shown) == MOST_SHOWN:
            self.dismiss(next(iter(self._shown)))
        text = label(message, wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # A long path has nowhere to wrap, and must not widen the window.
        text.setMinimumWidth(1)
        text.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        close = button("Dismiss", "quiet")
        close.clicked.connect(lambda: self.dismiss(message))
        line = row(text, *answers, close)
        line.setContentsMargins(18, 8, 10, 8)
        bar = self._shown[message] = named(QFrame(), message)
        bar.setProperty("role", role)
        bar.setLayout(line)
        self._stack.addWidget(bar)
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, message))
