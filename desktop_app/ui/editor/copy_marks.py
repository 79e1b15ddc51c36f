"""Underlines the copied passages in the page, and shows their sources."""

import html

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QToolTip

from desktop_app.core.document.spans import Span
from desktop_app.core.generation.copy_tracker import CopyTracker
from desktop_app.core.notifications import Notifications, Topic
from desktop_app.ui.editor.page import Page
from desktop_app.ui.theme import copied_format
from engine.events import Copied


class CopyMarks(QObject):
    def __init__(self, page: Page, copies: CopyTracker, notifications: Notifications) -> None:
        super().__init__(page)
        self._page = page
        self._copies = copies
        self._notifications = notifications
        page.highlights.add_layer(self._spans_between, copied_format())
        copies.changed.connect(page.highlights.refresh)
        page.viewport().installEventFilter(self)

    def show_next(self) -> None:
        """Select the next copied passage, and say where it comes from."""
        marks = self._copies.marks()
        if not marks:
            return
        position = self._page.textCursor().position()
        mark = next((mark for mark in marks if mark.end > position), marks[0])
        self._page.buffer.select(mark.start, mark.end)
        self._page.setFocus()
        before, passage, after = _in_context(mark.copied)
        message = f"{_heading(mark.copied)}:\n{before}[{passage}]{after}"
        self._notifications.inform(Topic.COPIED_PASSAGE, message)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip):
            return False
        QToolTip.showText(event.globalPos(), self._tooltip_for(event), self._page)
        return True

    def _tooltip_for(self, event: QHelpEvent) -> str:
        position = self._page.position_under(event.pos())
        for mark in self._copies.marks():
            if position is not None and mark.start <= position <= mark.end:
                heading = html.escape(_heading(mark.copied))
                before, passage, after = map(html.escape, _in_context(mark.copied))
                return f"<p><b>{heading}</b></p><p>{before}<u>{passage}</u>{after}</p>"
        return ""

    def _spans_between(self, start: int, end: int) -> list[Span]:
        marks = self._copies.marks()
        return [(mark.start, mark.end) for mark in marks if mark.start <= end and mark.end >= start]


def _heading(copied: Copied) -> str:
    return f"Word for word in “{copied.source}”"


def _in_context(copied: Copied) -> list[str]:
    """Return the text before the passage, the passage and the text after it, each on one line."""
    passage = copied.passage
    if len(passage) > 300:
        passage = f"{passage[:140]} … {passage[-140:]}"
    before = f"…{copied.before}" if copied.before else ""
    after = f"{copied.after}…" if copied.after else ""
    return [part.replace("\n", " ") for part in (before, passage, after)]
