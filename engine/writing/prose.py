"""Continuous text, ended at a natural place."""

import re
from collections.abc import Generator

from engine.events import Piece
from engine.model.gpt import GPT
from engine.settings import WritingSettings
from engine.text.tokenizer import Tokenizer
from engine.writing.sampling import Sampler
from engine.writing.stream import Stream

_ROWS_AT_ONCE = 16
_SENTENCE_END = re.compile(r"(?:[.!?…।][\"'”’»)_]*(?=\s)|[。！？][”’」』]*(?=[^”’」』])|(?=\n))")
_WORD_END = re.compile(r"(?=\s)")


class Ending:
    """Lets text through up to a length, and then on to the end of a sentence or at least a word."""

    def __init__(self, length: int) -> None:
        self._length, self._patience = length, length + min(length // 3, 200)
        self._count, self._tail = 0, ""
        self.reached = False

    def admit(self, piece: str) -> str:
        text, offset = self._tail + piece, self._count - len(self._tail)
        start = len(self._tail)
        ends = [len(text)] if self._count + len(piece) >= self._patience + 16 else []
        if self._count + len(piece) >= self._length:
            for pattern, earliest in (_SENTENCE_END, self._length), (_WORD_END, self._patience):
                found = (match.end() for match in pattern.finditer(text))
                ends += [end for end in found if end >= max(start, earliest - offset)]
        self.reached = bool(ends)
        self._count, self._tail = self._count + len(piece), text[-8:]
        return text[start : min(ends, default=len(text))]


def write_prose(
    model: GPT, tokenizer: Tokenizer, prompt: str, settings: WritingSettings
) -> Generator[Piece, None, int]:
    """Returns how many tokens it wrote."""
    sample, tokens = Sampler(settings), 0
    for first in range(0, settings.count, _ROWS_AT_ONCE):
        rows = min(_ROWS_AT_ONCE, settings.count - first)
        stream = Stream(model, tokenizer, prompt, rows, sample)
        endings = [Ending(settings.length) for _ in range(rows)]
        # An untrained model can go on for ever writing bytes that make no character.
        while stream.rows and stream.tokens < rows * 8 * (settings.length + 20):
            for row, piece in stream.advance().items():
                if text := endings[row].admit(piece):
                    yield Piece(text, first + row)
            stream.finish({row for row in stream.rows if endings[row].reached})
        tokens += stream.tokens
    return tokens
