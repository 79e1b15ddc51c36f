"""The training text, folded and indexed so that any stretch of it is found at once."""

import bisect
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from engine.text.corpus import END, Corpus
from engine.text.folding import character_start, chunks, fold_span

# Every eighth stretch of 16 bytes is indexed, so any match of 23 bytes holds a whole one.
STRETCH = 16
_STRIDE = 8
_PRIME = 4_294_967_291
_MOST_PLACES = 64  # Of a stretch that stands in the text again and again.
_BYTES_AT_ONCE = 1 << 22


class CorpusIndex:
    """A *place* is an index into `folded`, and an *offset* one into `data`."""

    def __init__(self, corpora: Sequence[Corpus]) -> None:
        self.data = END.encode().join(corpus.data for corpus in corpora)
        self._files = [(0, "")]
        offset = 0
        for corpus in corpora:
            self._files += [(offset + start, name) for name, start in corpus.sources]
            offset += len(corpus.data) + 1
        self._chunks = list(chunks(self.data))
        self._chunk_places = [0]
        self._chunk_offsets: dict[int, NDArray[np.intp]] = {}
        self.folded, self._word_starts = self._fold()
        self._known = np.zeros(
            1 << min(len(self.folded).bit_length(), 27), bool
        )  # Spares searches.
        self._keys = self._index()

    def places(self, stretch: bytes) -> list[int]:
        key = int.from_bytes(stretch, "little") % _PRIME
        if not self._known[key & len(self._known) - 1]:
            return []
        first = bisect.bisect_left(self._keys, key << 32)
        last = bisect.bisect_left(self._keys, (key + 1) << 32, first)
        keys = self._keys[first : min(last, first + _MOST_PLACES)]
        places = [_STRIDE * (each & 0xFFFFFFFF) for each in keys]
        return [place for place in places if self.folded.startswith(stretch, place)]

    def starts_word(self, place: int) -> bool:
        byte, bit = divmod(place, 8)
        return place >= len(self.folded) or bool(self._word_starts[byte] >> bit & 1)

    def character_at(self, place: int) -> str:
        return self.folded[place : place + 4].decode(errors="ignore")[:1]

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """The offsets of the text that was folded into these places."""
        return self._offset(start), character_start(self.data, self._offset(end - 1) + 1)

    def name(self, offset: int) -> str:
        return self._files[bisect.bisect_right(self._files, offset, key=lambda f: f[0]) - 1][1]

    def text(self, start: int, end: int) -> str:
        return self.data[max(0, start) : end].decode(errors="ignore").replace(END, "\n")

    def _fold(self) -> tuple[bytes, bytes]:
        """The folded text, and a bit for each of its bytes that is set where a word starts."""
        parts = []
        flags = [np.empty(0, bool)]
        for span in self._chunks:
            folded = fold_span(self.data, *span)
            part = folded.encode()
            parts.append(part)
            flags.append(folded.starts_word.repeat(_sizes(part)) & _is_lead(part))
            self._chunk_places.append(self._chunk_places[-1] + len(part))
        return b"".join(parts), np.packbits(np.concatenate(flags), bitorder="little").tobytes()

    def _index(self) -> Sequence[int]:
        keys = np.empty(max(0, (len(self.folded) - STRETCH) // _STRIDE + 1), np.uint64)
        for first, hashes in _hashes(self.folded):
            last = first + len(hashes)
            keys[first:last] = hashes << np.uint64(32) | np.arange(first, last, dtype=np.uint64)
            self._known[hashes & np.uint64(len(self._known) - 1)] = True
        keys.sort()
        return keys.data

    def _offset(self, place: int) -> int:
        """Fold its chunk again, because keeping every offset would take too much memory."""
        chunk = bisect.bisect_right(self._chunk_places, place) - 1
        if chunk not in self._chunk_offsets:
            if len(self._chunk_offsets) > 16:
                self._chunk_offsets.clear()
            folded = fold_span(self.data, *self._chunks[chunk])
            self._chunk_offsets[chunk] = folded.offsets.repeat(_sizes(folded.encode()))
        return int(self._chunk_offsets[chunk][place - self._chunk_places[chunk]])


def _is_lead(data: bytes) -> NDArray[np.bool_]:
    """Which bytes start a character."""
    return np.frombuffer(data, np.uint8) & 0xC0 != 0x80


def _sizes(data: bytes) -> NDArray[np.intp] | int:
    """The bytes of each character."""
    return 1 if data.isascii() else np.diff(np.flatnonzero(_is_lead(data)), append=len(data))


def _hashes(data: bytes) -> Iterator[tuple[int, NDArray[np.uint64]]]:
    """Each indexed stretch's remainder by a prime, in batches, with the number of the first."""
    for start in range(0, len(data) - STRETCH + 1, _BYTES_AT_ONCE):
        part = data[start : start + _BYTES_AT_ONCE + STRETCH - _STRIDE]
        halves = np.frombuffer(part, "<u8", len(part) // 8) % np.uint64(_PRIME)
        hashes = halves[:-1] + halves[1:] * np.uint64(pow(2, 64, _PRIME))
        yield start // _STRIDE, hashes % np.uint64(_PRIME)
