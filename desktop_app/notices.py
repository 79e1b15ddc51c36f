"""Messages above the page. They wait to be read, and never interrupt typing."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from desktop_app.widgets import button, column, label, named, row

MOST_SHOWN = 3  # Of the offers that stay, and of the notices that do not.

Callback = Callable[[], object]


@dataclass(frozen=True)
class _Notice:
    message: str
    bar: QFrame
    stays: bool
    is_offer: bool


class Notices(QWidget):
    """Each notice has a topic, and takes the place of the last one on it.

    Later notices push out earlier ones, but never one that stays until it is dealt with.
    """

    def __init__(self) -> None:
        super().__init__()
        self._notices: dict[Hashable, _Notice] = {}
        self._stack = column(spacing=1)
        self.setLayout(self._stack)

    def messages(self) -> list[str]:
        return [notice.message for notice in self._notices.values()]

    def tell(self, topic: Hashable, message: str) -> None:
        self._show(topic, message, "notice", stays=False)

    def warn(self, topic: Hashable, problem: str, *, stays: bool = False) -> None:
        """An empty `problem`, as from a job that went well, takes the topic's last one away."""
        if problem:
            self._show(topic, problem, "problem", stays=stays)
        else:
            self.dismiss(topic)

    def offer(
        self, topic: Hashable, message: str, answers: Mapping[str, Callback], *, stays: bool = True
    ) -> None:
        """A notice with a button for each answer. The first is the usual one."""
        buttons: list[QWidget] = []
        for text, callback in answers.items():
            answer = button(text, "" if buttons else "primary")
            answer.clicked.connect(lambda: self.dismiss(topic))
            answer.clicked.connect(lambda _=False, callback=callback: callback())
            buttons.append(answer)
        self._show(topic, message, "notice", *buttons, stays=stays)

    def reporter(self, topic: Hashable) -> Callable[[str], None]:
        """What a job on this topic calls when it ends."""
        return partial(self.warn, topic)

    def dismiss(self, *topics: Hashable) -> None:
        for topic in topics:
            if notice := self._notices.pop(topic, None):
                notice.bar.hide()
                notice.bar.deleteLater()
        self._fit()

    def dismiss_kind(self, kind: str) -> None:
        """Dismiss every topic of the form (kind, anything)."""
        self.dismiss(*(t for t in self._notices if isinstance(t, tuple) and t[0] == kind))

    def _show(
        self, topic: Hashable, message: str, role: str, *answers: QWidget, stays: bool
    ) -> None:
        self.dismiss(topic)
        text = label(message, wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # A long path has nowhere to wrap, and must not widen the window.
        text.setMinimumWidth(1)
        text.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        close = button("Dismiss", "quiet")
        close.clicked.connect(lambda: self.dismiss(topic))
        line = row(text, *answers, close)
        line.setContentsMargins(18, 8, 10, 8)
        bar = named(QFrame(), message)
        bar.setProperty("role", role)
        bar.setLayout(line)
        self._stack.addWidget(bar)
        self._notices[topic] = _Notice(message, bar, stays, is_offer=bool(answers))
        passing = [topic for topic, notice in self._notices.items() if not notice.stays]
        self.dismiss(*passing[:-MOST_SHOWN])
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, message))

    def _fit(self) -> None:
        """Of many offers, the later ones wait until there is room."""
        offers = [notice for notice in self._notices.values() if notice.stays and notice.is_offer]
        for rank, notice in enumerate(offers):
            notice.bar.setVisible(rank < MOST_SHOWN)
