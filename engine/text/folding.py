"""`words.fold` for megabytes of text at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.text.words import fold_character, is_letter

_CHUNK_BYTES = 1 << 16  # Small enough to stay in the processor's cache.

# Each code point's entry is its folded code point, under these flags and its size in UTF-8.
_CODE_POINT = (1 << 21) - 1
_KEPT = 1 << 21
_LETTER = 1 << 22
_SIZE_SHIFT = 23
_TABLE = np.zeros(0x110000, np.uint32)  # Filled in as characters are met.


@dataclass(frozen=True)
class Folded:
    """The characters that folding keeps."""

    code_points: NDArray[np.uint32]
    offsets: NDArray[np.intp]  # Of each in the original data.
    starts_word: NDArray[np.bool_]

    def encode(self) -> bytes:
        return self.code_points.tobytes().decode("utf-32-le").encode()


def character_start(data: bytes, offset: int) -> int:
    """The first place at or after `offset` that is not inside a character."""
    while offset < len(data) and data[offset] & 0xC0 == 0x80:
        offset += 1
    return min(offset, len(data))


def chunks(data: bytes, size: int = _CHUNK_BYTES) -> Iterator[tuple[int, int]]:
    """Spans of whole characters that cover the data."""
    for start in range(0, len(data), size):
        yield character_start(data, start), character_start(data, start + size)


def fold_span(data: bytes, start: int, end: int) -> Folded:
    text = data[start:end].decode(errors="surrogateescape")
    entries = _look_up(np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32))
    previous = data[max(0, start - 4) : start].decode(errors="ignore")[-1:]
    letters = np.concatenate([[is_letter(previous)], (entries & _LETTER) != 0])
    continues_word = letters[1:] & letters[:-1]
    kept = np.flatnonzero((entries & _KEPT) != 0)
    offsets = kept
    if len(text) < end - start:
        sizes = (entries >> _SIZE_SHIFT).astype(np.intp)
        offsets = (sizes.cumsum() - sizes)[kept]
    return Folded(entries[kept] & np.uint32(_CODE_POINT), start + offsets, ~continues_word[kept])


def _look_up(code_points: NDArray[np.uint32]) -> NDArray[np.uint32]:
    entries = _TABLE.take(code_points)
    if entries.all():
        return entries
    for code_point in set(code_points[entries == 0].tolist()):
        _TABLE[code_point] = _entry(chr(code_point))
    return _TABLE.take(code_points)


def _entry(character: str) -> int:
    entry = len(character.encode(errors="surrogateescape")) << _SIZE_SHIFT
    if folded := fold_character(character):
        entry |= _KEPT | ord(folded)
    return entry | _LETTER if is_letter(character) else entry
