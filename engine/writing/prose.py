"""Continuous text."""

from collections.abc import Generator
from threading import Event

from engine.events import Piece, Searching
from engine.settings import WritingSettings
from engine.writing.corpus_index import CorpusIndex
from engine.writing.ending import Ending
from engine.writing.memory import Memory
from engine.writing.sampling import Sampler
from engine.writing.stream import Stream

_LONGEST_SILENCE = 500  # Steps. An untrained model can write bytes that never make a character.


def write_prose(
    memory: Memory, prompt: str, settings: WritingSettings, avoided: CorpusIndex | None, stop: Event
) -> Generator[Piece | Searching, None, int]:
    """Returns how many tokens it wrote."""
    sample, tokens, most_rows = Sampler(settings), 0, min(16, memory.most_rows)
    for first in range(0, settings.count, most_rows):
        rows = min(most_rows, settings.count - first)
        stream = Stream(memory, prompt, rows, sample, avoided)
        endings, silence = [Ending(settings) for _ in range(rows)], 0
        try:
            while stream.rows and silence < _LONGEST_SILENCE and not stop.is_set():
                silence += 1
                for row, piece in stream.advance().items():
                    if text := endings[row].admit(piece):
                        silence = 0
                        yield Piece(text, first + row)
                if silence:
                    yield Searching()
                if ended := {row for row in stream.rows if endings[row].reached}:
                    stream.finish(ended)
        finally:
            stream.remember()
        tokens += stream.tokens
        if stop.is_set():
            break
    return tokens
