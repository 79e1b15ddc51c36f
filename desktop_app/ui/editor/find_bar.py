"""Find and replace, in a bar above the page."""

import re
from bisect import bisect_left

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QCheckBox, QFrame, QGridLayout, QLineEdit

from desktop_app.core.document.spans import Span, with_surrogate_pairs
from desktop_app.core.formatting import format_count
from desktop_app.ui.editor.page import Page
from desktop_app.ui.theme import match_format
from desktop_app.ui.widgets import STRETCH, button, group, label, named, row

# A keyboard has one of each, and a writer or a model may have used any.
_LOOK_ALIKES = {"'": "['‘’]", '"': '["“”]', " ": "[ \u00a0]"}
RECOUNT_MILLISECONDS = 200


class FindBar(QFrame):
    toggled = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.setObjectName("findBar")
        self._page = page
        self._buffer = page.buffer
        self._cached_matches: list[Span] | None = None
        self.query = named(QLineEdit(placeholderText="Find"), "Find")
        self.replacement = named(QLineEdit(placeholderText="Replace with"), "Replace with")
        self.match_case = named(QCheckBox("Match case"), "Match case")
        self.whole_words = named(QCheckBox("Whole words"), "Whole words")
        self.count = label(role="muted")
        self._recount_timer = QTimer(self, singleShot=True, interval=RECOUNT_MILLISECONDS)
        self._lay_out()
        self.hide()

        page.highlights.add_layer(self._matches_between, match_format())
        self._recount_timer.timeout.connect(self._show_count)
        page.textChanged.connect(self._on_text_changed)
        for signal in (self.query.textChanged, self.match_case.toggled, self.whole_words.toggled):
            signal.connect(self._search)

    def open(self, *, replacing: bool = False) -> None:
        selected = self._page.textCursor().selectedText()
        self.show()
        self.replacement.setVisible(replacing)
        self._replace_buttons.setVisible(replacing)
        is_short_phrase = 0 < len(selected) < 200 and "\u2029" not in selected
        if is_short_phrase and self._selected_match() is None:
            self.query.setText(selected)
        self.query.selectAll()
        self.query.setFocus()
        self._show_count()
        self.toggled.emit()

    def dismiss(self) -> None:
        self._page.setFocus()
        self.hide()
        self._page.highlights.refresh()
        self.toggled.emit()

    def find_next(self) -> None:
        self._select_match(self._page.textCursor().selectionEnd())

    def find_previous(self) -> None:
        self._select_match(self._page.textCursor().selectionStart(), backwards=True)

    def replace(self) -> None:
        if self._selected_match() is not None:
            self._page.type_text(self.replacement.text())
        self.find_next()

    def replace_all(self) -> None:
        matches = self._matches()
        text = self.replacement.text()
        untinted = QTextCharFormat()
        cursor = QTextCursor(self._page.document())
        cursor.beginEditBlock()
        for start, end in reversed(matches):
            cursor.setPosition(start)
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
            cursor.insertText(text, untinted)
        cursor.endEditBlock()
        self._recount_timer.stop()
        self.count.setText(f"Replaced {len(matches):,}")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self.focusWidget() is self.replacement:
            self.replace()
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.find_previous()
        else:
            self.find_next()

    def _lay_out(self) -> None:
        previous_button = button("Previous")
        next_button = button("Next")
        replace_button = button("Replace")
        replace_all_button = button("Replace all")
        close_button = button("Close", role="quiet")
        previous_button.clicked.connect(self.find_previous)
        next_button.clicked.connect(self.find_next)
        replace_button.clicked.connect(self.replace)
        replace_all_button.clicked.connect(self.replace_all)
        close_button.clicked.connect(self.dismiss)
        width = replace_all_button.fontMetrics().horizontalAdvance(replace_all_button.text()) + 36
        for each in (previous_button, next_button, replace_button, replace_all_button):
            each.setMinimumWidth(width)
        self._replace_buttons = group(row(replace_button, replace_all_button))

        grid = QGridLayout(self)
        grid.setContentsMargins(18, 10, 10, 4)
        grid.setSpacing(6)
        grid.addWidget(self.query, 0, 0)
        grid.addWidget(self.replacement, 1, 0)
        grid.addLayout(row(previous_button, next_button), 0, 1)
        grid.addWidget(self._replace_buttons, 1, 1)
        options = row(self.match_case, self.whole_words, STRETCH, self.count, spacing=14)
        grid.addLayout(options, 2, 0, 1, 2)
        grid.addWidget(close_button, 0, 2)
        grid.setColumnStretch(0, 1)

    def _find_in(self, text: str) -> list[Span]:
        query = with_surrogate_pairs(self.query.text())
        if not query:
            return []
        pattern = "".join(_LOOK_ALIKES.get(each, re.escape(each)) for each in query)
        if self.whole_words.isChecked():
            pattern = rf"(?<!\w){pattern}(?!\w)"
        flags = re.NOFLAG if self.match_case.isChecked() else re.IGNORECASE
        return [match.span() for match in re.finditer(pattern, with_surrogate_pairs(text), flags)]

    def _matches(self) -> list[Span]:
        if self._cached_matches is None:
            self._cached_matches = self._find_in(self._buffer.text()) if self.query.text() else []
        return self._cached_matches

    def _matches_between(self, start: int, end: int) -> list[Span]:
        if self.isHidden():
            return []
        matches = self._find_in(self._buffer.text_between(start, end))
        return [(start + first, start + last) for first, last in matches]

    def _selected_match(self) -> int | None:
        """Return the index of the match that is selected, if one is."""
        cursor = self._page.textCursor()
        span = (cursor.selectionStart(), cursor.selectionEnd())
        matches = self._matches()
        index = bisect_left(matches, span)
        return index if index < len(matches) and matches[index] == span else None

    def _search(self) -> None:
        self._cached_matches = None
        self._select_match(self._page.textCursor().selectionStart())

    def _select_match(self, position: int, *, backwards: bool = False) -> None:
        if self.isHidden():
            self.open()
            if self.query.text():
                self._page.setFocus()
        if matches := self._matches():
            index = bisect_left(matches, (position, position))
            if backwards:
                index -= 1
            self._buffer.select(*matches[index % len(matches)])
        self._show_count()

    def _on_text_changed(self) -> None:
        self._cached_matches = None
        if self.isVisible():
            self._recount_timer.start()

    def _show_count(self) -> None:
        total = len(self._matches())
        index = self._selected_match()
        if index is not None:
            self.count.setText(f"{index + 1:,} of {total:,}")
        elif total:
            self.count.setText(format_count(total, "result"))
        else:
            self.count.setText("Not found" if self.query.text() else "")
        self._page.highlights.refresh()
