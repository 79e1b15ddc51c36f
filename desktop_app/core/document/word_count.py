"""Counts the page's words a paragraph at a time, so that an edit costs the same in any book."""

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QTextDocument

from engine.text.heuristics import count_words

PARAGRAPHS_AT_ONCE = 500
_UNKNOWN = -1


class WordCounter(QObject):
    counted = Signal(int)

    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self._document = document
        self._counts = [_UNKNOWN] * document.blockCount()
        self._count_timer = QTimer(self, singleShot=True, interval=0)
        self._count_timer.timeout.connect(self._count)
        self._count_timer.start()
        document.contentsChange.connect(self._invalidate)

    def _invalidate(self, position: int, _removed: int, added: int) -> None:
        document = self._document
        end = document.characterCount() - 1
        first = document.findBlock(min(position, end)).blockNumber()
        last = document.findBlock(min(position + added, end)).blockNumber()
        growth = document.blockCount() - len(self._counts)
        self._counts[first : last + 1 - growth] = [_UNKNOWN] * (last + 1 - first)
        self._count_timer.start()

    def _count(self) -> None:
        number = 0
        for _ in range(PARAGRAPHS_AT_ONCE):
            try:
                number = self._counts.index(_UNKNOWN, number)
            except ValueError:
                self.counted.emit(sum(self._counts))
                return
            text = self._document.findBlockByNumber(number).text()
            self._counts[number] = count_words(text)
        self._count_timer.start()
