"""A row of continuations under the page, to choose from."""

from PySide6.QtCore import QCoreApplication, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QSizePolicy

from desktop_app.editor.generation import Generation
from desktop_app.editor.highlights import highlight
from desktop_app.theme import book_font, copied_look
from desktop_app.widgets import STRETCH, button, column, key_name, label, named, row

SUGGESTIONS = 3
LINES_SHOWN = {"text": 5, "blocks": 5, "lines": 2}


class Card(QFrame):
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
        self.view.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        self.view.viewport().setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.view.document().setDocumentMargin(0)
        self.view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        keys = label(key_name(QKeySequence(f"Ctrl+{number}")), "small")
        self.setLayout(column(keys, self.view, spacing=2, margin=10))

    def show_text(self, generation: Generation) -> None:
        lines, text = LINES_SHOWN[generation.form], generation.text.strip()
        self.view.setFixedHeight(self.view.fontMetrics().lineSpacing() * lines + 8)
        if text != self.view.toPlainText():
            self.view.setPlainText(text)
            self.setAccessibleDescription(text)
        document = self.view.document()
        marks = [highlight(document, span, copied_look()) for span, _ in generation.copies_in(text)]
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


class Suggestions(QFrame):
    chosen = Signal(int)
    more_wanted = Signal()
    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("suggestions")
        self.cards = [Card(number) for number in range(1, SUGGESTIONS + 1)]
        for index, card in enumerate(self.cards):
            card.chosen.connect(lambda index=index: self.chosen.emit(index))
        more, close = button("Others", "quiet"), button("Close", "quiet")
        more.clicked.connect(self.more_wanted)
        close.clicked.connect(self.dismissed)
        heading = row(label("SUGGESTIONS", "heading"), STRETCH, more, close, spacing=0)
        layout = column(heading, row(*self.cards), spacing=2)
        layout.setContentsMargins(16, 4, 16, 12)
        self.setLayout(layout)
        self.hide()

    def show_texts(self, generations: list[Generation]) -> None:
        for card, generation in zip(self.cards, generations, strict=True):
            card.show_text(generation)
        self.show()
