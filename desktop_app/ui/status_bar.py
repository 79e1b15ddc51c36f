"""The status bar: what just happened, the share of generated text that is new, and a word count."""

from PySide6.QtWidgets import QStatusBar

from desktop_app.core.document.word_count import WordCounter
from desktop_app.core.formatting import format_count
from desktop_app.core.state import AppState
from desktop_app.ui.widgets import label

MESSAGE_MILLISECONDS = 8000
_SHARE = "Of the generated text in this page. Underlined passages stand in the training text."
_UNCHECKED = "The model came without all of its training text, so there is nothing to compare with."


class StatusBar(QStatusBar):
    def __init__(self, state: AppState) -> None:
        super().__init__(sizeGripEnabled=False)
        self._copies = state.generation.copies
        self.new_share = label(role="status")
        self.word_count = label(role="status")
        self.addPermanentWidget(self.new_share)
        self.addPermanentWidget(self.word_count)
        WordCounter(state.buffer.document).counted.connect(self._show_word_count)
        state.notifications.status_changed.connect(self._show_status)
        self._copies.changed.connect(self._show_new_share)
        self._show_new_share()

    def _show_status(self, message: str) -> None:
        self.showMessage(message, MESSAGE_MILLISECONDS)

    def _show_word_count(self, words: int) -> None:
        self.word_count.setText(format_count(words, "word"))

    def _show_new_share(self) -> None:
        stats = self._copies.stats()
        checked = stats.new + stats.copied
        if stats.unchecked:  # With part of it unknown, any share would claim too much.
            which = "Some generated" if stats.new else "Generated"
            text = f"{which} text cannot be checked for copying"
            tip = _UNCHECKED
        elif checked:
            percent = 100 * stats.new // checked  # Never rounded up to 100.
            text = f"Generated text is {percent}% new"
            tip = _SHARE
        else:
            text = "Your text stays on this computer"
            tip = ""
        self.new_share.setText(text)
        self.new_share.setToolTip(tip)
