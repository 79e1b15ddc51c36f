"""The status bar: what just happened, the share that is new, and the word count."""

from PySide6.QtWidgets import QStatusBar

from desktop_app.editor.copies import Tally
from desktop_app.editor.desk import Desk
from desktop_app.editor.word_count import WordCount
from desktop_app.widgets import label
from desktop_app.wording import counted

MESSAGE_MILLISECONDS = 8000
_SHARE = "Of the generated text in this page. Underlined passages stand in the training text."
_UNCHECKED = "The model came without all of its training text, so there is nothing to compare with."


class Status(QStatusBar):
    def __init__(self, desk: Desk) -> None:
        super().__init__(sizeGripEnabled=False)
        self.share, self.words = label(role="status"), label(role="status")
        self.addPermanentWidget(self.share)
        self.addPermanentWidget(self.words)
        WordCount(desk.page.document()).counted.connect(self._show_words)
        desk.copies.changed.connect(lambda: self._show_share(desk.copies.tally()))
        self._show_share(desk.copies.tally())

    def report(self, message: str) -> None:
        self.showMessage(message, MESSAGE_MILLISECONDS)

    def _show_words(self, words: int) -> None:
        self.words.setText(counted(words, "word"))

    def _show_share(self, tally: Tally) -> None:
        text, meaning = "Your text stays on this computer", ""
        if tally.unchecked:  # With part of it unknown, any share would claim too much.
            which = "Some generated" if tally.new else "Generated"
            text, meaning = f"{which} text cannot be checked for copying", _UNCHECKED
        elif total := tally.new + tally.copied:
            percent = 100 * tally.new // total  # Never rounded up to 100.
            text, meaning = f"Generated text is {percent}% new", _SHARE
        self.share.setText(text)
        self.share.setToolTip(meaning)
