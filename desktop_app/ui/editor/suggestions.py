"""A row of continuations under the page, to choose from."""

from functools import partial

from PySide6.QtCore import QCoreApplication, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QSizePolicy

from desktop_app.core.generation.controller import SUGGESTION_COUNT, GenerationController
from desktop_app.core.generation.generated_text import Generation
from desktop_app.ui.editor.highlights import extra_selection
from desktop_app.ui.theme import book_font, copied_format
from desktop_app.ui.widgets import STRETCH, button, column, key_name, label, named, row

LINES_SHOWN = {"text": 5, "blocks": 5, "lines": 2}


class SuggestionCard(QFrame):
    chosen = Signal()

    def __init__(self, number: int) -> None:
        super().__init__()
        self.setProperty("role", "suggestion")
        self.setAccessibleName(f"Suggestion {number}")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.view = named(QPlainTextEdit(readOnly=True, placeholderText="…"), "Its text")
        self.view.setFont(book_font(self.font().pointSizeF() * 1.1))
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.view.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        self.view.viewport().setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.view.document().setDocumentMargin(0)
        self.view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        keys = label(key_name(QKeySequence(f"Ctrl+{number}")), role="small")
        self.setLayout(column(keys, self.view, spacing=2, margin=10))

    def show_text(self, generation: Generation) -> None:
        lines = LINES_SHOWN[generation.form]
        text = generation.text.strip()
        self.view.setFixedHeight(self.view.fontMetrics().lineSpacing() * lines + 8)
        if text != self.view.toPlainText():
            self.view.setPlainText(text)
            self.setAccessibleDescription(text)
        document = self.view.document()
        spans = [span for span, _ in generation.copies_in(text)]
        marks = [extra_selection(document, span, copied_format()) for span in spans]
        self.view.setExtraSelections(marks)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.chosen.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        QCoreApplication.sendEvent(self.view.verticalScrollBar(), event)
        event.accept()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        bar = self.view.verticalScrollBar()
        match event.key():
            case Qt.Key.Key_Return | Qt.Key.Key_Enter | Qt.Key.Key_Space:
                self.chosen.emit()
            case Qt.Key.Key_Up | Qt.Key.Key_Down:
                bar.setValue(bar.value() + (1 if event.key() == Qt.Key.Key_Down else -1))
            case _:
                super().keyPressEvent(event)


class SuggestionBar(QFrame):
    def __init__(self, generation: GenerationController, page: QPlainTextEdit) -> None:
        super().__init__()
        self.setObjectName("suggestions")
        self._generation = generation
        self._page = page
        self.cards = [SuggestionCard(number) for number in range(1, SUGGESTION_COUNT + 1)]
        others = button("Others", role="quiet")
        close = button("Close", role="quiet")
        heading = row(label("SUGGESTIONS", role="heading"), STRETCH, others, close, spacing=0)
        layout = column(heading, row(*self.cards), spacing=2)
        layout.setContentsMargins(16, 4, 16, 12)
        self.setLayout(layout)
        self.hide()

        for index, card in enumerate(self.cards):
            card.chosen.connect(partial(generation.accept_suggestion, index))
        others.clicked.connect(generation.try_again)
        close.clicked.connect(generation.dismiss_suggestions)
        generation.suggestions_changed.connect(self._update)

    def _update(self) -> None:
        suggestions = self._generation.suggestions
        if not suggestions:
            if self.focusWidget():
                self._page.setFocus()
            self.hide()
            return
        for card, suggestion in zip(self.cards, suggestions, strict=True):
            card.show_text(suggestion)
        if self.isHidden():
            self.show()
            QTimer.singleShot(0, self, self._page.ensureCursorVisible)  # The page has shrunk.
