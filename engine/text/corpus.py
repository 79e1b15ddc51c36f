"""The corpus: all the text that a model trains on, as one string of bytes."""

from dataclasses import dataclass
from typing import Literal

# "text" is continuous. The others are lists: one item a line, or one a block, row or file.
Form = Literal["text", "lines", "blocks"]
ByteSpan = tuple[int, int]  # Start and end offsets in UTF-8 data.

EOS = "\0"  # The end-of-sequence mark after each item of a list. It never occurs in text.
MINIMUM_CHARACTERS = 100


@dataclass(frozen=True)
class Corpus:
    """Documents joined by a blank line, or items that are each followed by EOS."""

    data: bytes  # UTF-8, because one emoji makes a str take four bytes for every character.
    form: Form
    sources: tuple[tuple[str, int], ...]  # Each file's name, and the offset where it starts.
    words: int
    held_out: tuple[ByteSpan, ...] | None = None  # Of a continuous text, once they are chosen.
