"""A vectorised `words.fold`, for megabytes of UTF-8 at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.text.corpus import ByteSpan
from engine.text.words import fold_character, is_letter

_CHUNK_BYTES = 1 << 16  # Small enough to stay in the processor's cache.

# A code point's entry packs its folded code point, two flags and its size in UTF-8.
_CODE_POINT_MASK = (1 << 21) - 1
_IS_KEPT = 1 << 21
_IS_LETTER = 1 << 22
_SIZE_SHIFT = 23
_LOOKUP_TABLE = np.zeros(0x110000, np.uint32)  # Filled in as characters are met.


@dataclass(frozen=True)
class FoldedSpan:
    """The characters that folding keeps. The three arrays have one entry for each."""

    code_points: NDArray[np.uint32]
    offsets: NDArray[np.intp]  # In the original data.
    starts_word: NDArray[np.bool_]

    def encode(self) -> bytes:
        return self.code_points.tobytes().decode("utf-32-le").encode()


def character_start(data: bytes, offset: int) -> int:
    """Find the first offset at or after `offset` that is not inside a character."""
    while offset < len(data) and data[offset] & 0xC0 == 0x80:  # A continuation byte.
        offset += 1
    return min(offset, len(data))


def chunks(data: bytes, size: int = _CHUNK_BYTES) -> Iterator[ByteSpan]:
    """Cover the data with spans of whole characters."""
    for start in range(0, len(data), size):
        yield character_start(data, start), character_start(data, start + size)


def fold_span(data: bytes, start: int, end: int) -> FoldedSpan:
    """Fold `data[start:end]`, and keep track of where each character came from."""
    text = data[start:end].decode(errors="surrogateescape")
    code_points = np.frombuffer(text.encode("utf-32-le", errors="surrogatepass"), np.uint32)
    entries = _look_up(code_points)
    kept = np.flatnonzero((entries & _IS_KEPT) != 0)

    previous_character = data[max(0, start - 4) : start].decode(errors="ignore")[-1:]
    are_letters = np.concatenate([[is_letter(previous_character)], (entries & _IS_LETTER) != 0])
    continues_word = are_letters[1:] & are_letters[:-1]

    offsets = kept
    if len(text) < end - start:  # Some characters take several bytes.
        byte_counts = (entries >> _SIZE_SHIFT).astype(np.intp)
        offsets = (byte_counts.cumsum() - byte_counts)[kept]
    return FoldedSpan(
        code_points=entries[kept] & np.uint32(_CODE_POINT_MASK),
        offsets=start + offsets,
        starts_word=~continues_word[kept],
    )


def _look_up(code_points: NDArray[np.uint32]) -> NDArray[np.uint32]:
    entries = _LOOKUP_TABLE.take(code_points)
    if entries.all():
        return entries
    for code_point in set(code_points[entries == 0].tolist()):
        _LOOKUP_TABLE[code_point] = _make_entry(chr(code_point))
    return _LOOKUP_TABLE.take(code_points)


def _make_entry(character: str) -> int:
    entry = len(character.encode(errors="surrogateescape")) << _SIZE_SHIFT
    folded = fold_character(character)
    if folded:
        entry |= _IS_KEPT | ord(folded)
    if is_letter(character):
        entry |= _IS_LETTER
    return entry
