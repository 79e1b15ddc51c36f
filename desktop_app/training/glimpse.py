"""A box for a little text that is only to be read."""

from PySide6.QtWidgets import QPlainTextEdit

from desktop_app.theme import book_font


class Glimpse(QPlainTextEdit):
    def __init__(self, name: str, placeholder: str = "") -> None:
        super().__init__(readOnly=True, tabChangesFocus=True, placeholderText=placeholder)
        self.setAccessibleName(name)
        self.setFont(book_font(self.font().pointSizeF() * 1.05))
