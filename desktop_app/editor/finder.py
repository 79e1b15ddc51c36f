"""Find and replace, in a bar above the page."""

import re
from bisect import bisect_left

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QCheckBox, QFrame, QGridLayout, QLineEdit

from desktop_app.editor.highlights import Highlights
from desktop_app.editor.page import Page
from desktop_app.editor.spans import Span, in_units, select, text_between
from desktop_app.theme import found_look
from desktop_app.widgets import STRETCH, button, group, label, named, row
from desktop_app.wording import counted

# A keyboard has one of each, and a manuscript or a model may have used any.
_ALIKE = {"'": "['‘’]", '"': '["“”]', " ": "[ \u00a0]"}
RECOUNT_MILLISECONDS = 200


class Finder(QFrame):
    toggled = Signal()

    def __init__(self, page: Page, highlights: Highlights) -> None:
        super().__init__()
        self.setObjectName("finder")
        self._page, self._highlights = page, highlights
        self._found: list[Span] | None = None
        self.wanted = named(QLineEdit(placeholderText="Find"), "Find")
        self.replacement = named(QLineEdit(placeholderText="Replace with"), "Replace with")
        self.match_case = named(QCheckBox("Match case"), "Match case")
        self.whole_words = named(QCheckBox("Whole words"), "Whole words")
        self.count = label(role="muted")
        self._recount = QTimer(self, singleShot=True, interval=RECOUNT_MILLISECONDS)
        self._arrange()
        self.hide()
        highlights.add(self._between, found_look())
        self._recount.timeout.connect(self._show_count)
        page.textChanged.connect(self._page_changed)
        for signal in (self.wanted.textChanged, self.match_case.toggled, self.whole_words.toggled):
            signal.connect(self._search)

    def open(self, replacing: bool = False) -> None:
        selected = self._page.textCursor().selectedText()
        self.show()
        for part in (self.replacement, self._replacing):
            part.setVisible(replacing)
        if 0 < len(selected) < 200 and "\u2029" not in selected and not self._on_match():
            self.wanted.setText(selected)
        self.wanted.selectAll()
        self.wanted.setFocus()
        self._show_count()
        self.toggled.emit()

    def leave(self) -> None:
        self._page.setFocus()
        self.hide()
        self._highlights.refresh()
        self.toggled.emit()

    def next(self) -> None:
        self._go(self._page.textCursor().selectionEnd())

    def previous(self) -> None:
        self._go(self._page.textCursor().selectionStart(), -1)

    def replace(self) -> None:
        if self._on_match():
            self._page.type(self.replacement.text())
        self.next()

    def replace_all(self) -> None:
        matches, text = self._matches(), self.replacement.text()
        cursor, plain = QTextCursor(self._page.document()), QTextCharFormat()
        cursor.beginEditBlock()
        for start, end in reversed(matches):
            cursor.setPosition(start)
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
            cursor.insertText(text, plain)
        cursor.endEditBlock()
        self._recount.stop()
        self.count.setText(f"Replaced {len(matches):,}")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self.focusWidget() is self.replacement:
            self.replace()
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.previous()
        else:
            self.next()

    def _arrange(self) -> None:
        buttons = []
        for text, role, slot in (
            ("Previous", "", self.previous),
            ("Next", "", self.next),
            ("Replace", "", self.replace),
            ("Replace all", "", self.replace_all),
            ("Close", "quiet", self.leave),
        ):
            buttons.append(button(text, role))
            buttons[-1].clicked.connect(slot)
        for each in buttons[:4]:
            each.setMinimumWidth(buttons[3].fontMetrics().horizontalAdvance("Replace all") + 36)
        self._replacing = group(row(*buttons[2:4]))
        grid = QGridLayout(self)
        grid.setContentsMargins(18, 10, 10, 4)
        grid.setSpacing(6)
        grid.addWidget(self.wanted, 0, 0)
        grid.addWidget(self.replacement, 1, 0)
        grid.addLayout(row(*buttons[:2]), 0, 1)
        grid.addWidget(self._replacing, 1, 1)
        options = row(self.match_case, self.whole_words, STRETCH, self.count, spacing=14)
        grid.addLayout(options, 2, 0, 1, 2)
        grid.addWidget(buttons[4], 0, 2)
        grid.setColumnStretch(0, 1)

    def _pattern(self) -> re.Pattern[str]:
        wanted = "".join(_ALIKE.get(each, re.escape(each)) for each in in_units(self.wanted.text()))
        if wanted and self.whole_words.isChecked():
            wanted = rf"(?<!\w){wanted}(?!\w)"
        return re.compile(wanted, re.NOFLAG if self.match_case.isChecked() else re.IGNORECASE)

    def _find_in(self, text: str) -> list[Span]:
        found = self._pattern().finditer(in_units(text)) if self.wanted.text() else ()
        return list(map(re.Match.span, found))

    def _matches(self) -> list[Span]:
        if self._found is None:
            self._found = self._find_in(self._page.text()) if self.wanted.text() else []
        return self._found

    def _between(self, start: int, end: int) -> list[Span]:
        if self.isHidden():
            return []
        found = self._find_in(text_between(self._page.document(), start, end))
        return [(start + first, start + last) for first, last in found]

    def _on_match(self) -> int:
        """The number of the match that is selected, or 0."""
        cursor, matches = self._page.textCursor(), self._matches()
        span = cursor.selectionStart(), cursor.selectionEnd()
        index = bisect_left(matches, span)
        return index + 1 if matches[index : index + 1] == [span] else 0

    def _search(self) -> None:
        self._found = None
        self._go(self._page.textCursor().selectionStart())

    def _go(self, position: int, step: int = 0) -> None:
        if self.isHidden():
            self.open()
            if self.wanted.text():
                self._page.setFocus()
        if matches := self._matches():
            index = bisect_left(matches, (position, position)) + step
            self._page.setTextCursor(select(self._page.document(), *matches[index % len(matches)]))
        self._show_count()

    def _page_changed(self) -> None:
        self._found = None
        if self.isVisible():
            self._recount.start()

    def _show_count(self) -> None:
        total = len(self._matches())
        if number := self._on_match():
            self.count.setText(f"{number:,} of {total:,}")
        elif total:
            self.count.setText(counted(total, "result"))
        else:
            self.count.setText("Not found" if self.wanted.text() else "")
        self._highlights.refresh()
