"""The training text, folded and indexed by the hashes of its byte n-grams."""

import bisect
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from engine.text.corpus import EOS, Corpus
from engine.text.folding import character_start, chunks, fold_span

# Every eighth n-gram of 16 bytes is indexed, so any match of 23 bytes holds a whole one.
NGRAM_BYTES = 16
_STRIDE = 8
_PRIME = 4_294_967_291
_MAX_PLACES = 64  # Of an n-gram that stands in the text again and again.
_BATCH_BYTES = 1 << 22
_MAX_FILTER_BITS = 27
_MAX_CACHED_CHUNKS = 16


class CorpusIndex:
    """Finds where a run of folded bytes stands in the training text.

    A *place* is an index into `folded`, and an *offset* one into `data`.
    """

    def __init__(self, corpora: Sequence[Corpus]) -> None:
        self.data = EOS.encode().join(corpus.data for corpus in corpora)
        self._files = [(0, "")]  # The offset and name of each.
        offset = 0
        for corpus in corpora:
            self._files += [(offset + start, name) for name, start in corpus.sources]
            offset += len(corpus.data) + 1
        self._chunks = list(chunks(self.data))
        self._chunk_places = [0]
        self._chunk_offsets: dict[int, NDArray[np.intp]] = {}
        self.folded, self._word_starts = self._fold()
        # A Bloom filter of one hash, which spares most searches.
        filter_bits = min(len(self.folded).bit_length(), _MAX_FILTER_BITS)
        self._filter = np.zeros(1 << filter_bits, bool)
        self._keys = self._index()

    def places(self, ngram: bytes) -> list[int]:
        """Return the indexed places at which these `NGRAM_BYTES` bytes stand."""
        key = int.from_bytes(ngram, "little") % _PRIME
        if not self._filter[key & (len(self._filter) - 1)]:
            return []
        first = bisect.bisect_left(self._keys, key << 32)
        last = bisect.bisect_left(self._keys, (key + 1) << 32, first)
        keys = self._keys[first : min(last, first + _MAX_PLACES)]
        places = [_STRIDE * (each & 0xFFFFFFFF) for each in keys]
        return [place for place in places if self.folded.startswith(ngram, place)]

    def starts_word(self, place: int) -> bool:
        byte, bit = divmod(place, 8)
        return place >= len(self.folded) or bool(self._word_starts[byte] >> bit & 1)

    def character_at(self, place: int) -> str:
        return self.folded[place : place + 4].decode(errors="ignore")[:1]

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the offsets of the text that was folded into these places."""
        return self._offset(start), character_start(self.data, self._offset(end - 1) + 1)

    def source_name(self, offset: int) -> str:
        """Return the name of the file that this offset lies in."""
        following = bisect.bisect_right(self._files, offset, key=lambda file: file[0])
        _, name = self._files[following - 1]
        return name

    def text(self, start: int, end: int) -> str:
        """Return the original text between two offsets."""
        return self.data[max(0, start) : end].decode(errors="ignore").replace(EOS, "\n")

    def _fold(self) -> tuple[bytes, bytes]:
        """Return the folded text, and a bit for each of its bytes: set where a word starts."""
        parts = []
        flags = [np.empty(0, bool)]
        for span in self._chunks:
            folded = fold_span(self.data, *span)
            part = folded.encode()
            parts.append(part)
            flags.append(folded.starts_word.repeat(_character_sizes(part)) & _is_lead(part))
            self._chunk_places.append(self._chunk_places[-1] + len(part))
        return b"".join(parts), np.packbits(np.concatenate(flags), bitorder="little").tobytes()

    def _index(self) -> Sequence[int]:
        """Fill the filter, and return sorted keys: an n-gram's hash above its 32-bit number."""
        keys = np.empty(max(0, (len(self.folded) - NGRAM_BYTES) // _STRIDE + 1), np.uint64)
        for first, hashes in _hashes(self.folded):
            last = first + len(hashes)
            keys[first:last] = hashes << np.uint64(32) | np.arange(first, last, dtype=np.uint64)
            self._filter[hashes & np.uint64(len(self._filter) - 1)] = True
        keys.sort()
        return keys.data

    def _offset(self, place: int) -> int:
        """Find a place's offset by folding its chunk again: all offsets would fill the memory."""
        chunk = bisect.bisect_right(self._chunk_places, place) - 1
        if chunk not in self._chunk_offsets:
            if len(self._chunk_offsets) > _MAX_CACHED_CHUNKS:
                self._chunk_offsets.clear()
            folded = fold_span(self.data, *self._chunks[chunk])
            self._chunk_offsets[chunk] = folded.offsets.repeat(_character_sizes(folded.encode()))
        return int(self._chunk_offsets[chunk][place - self._chunk_places[chunk]])


def _is_lead(data: bytes) -> NDArray[np.bool_]:
    """Mark the bytes that start a character."""
    return np.frombuffer(data, np.uint8) & 0xC0 != 0x80


def _character_sizes(data: bytes) -> NDArray[np.intp] | int:
    """Return how many bytes each character takes."""
    return 1 if data.isascii() else np.diff(np.flatnonzero(_is_lead(data)), append=len(data))


def _hashes(data: bytes) -> Iterator[tuple[int, NDArray[np.uint64]]]:
    """Yield each indexed n-gram's remainder by a prime, in batches, after the first's number."""
    for start in range(0, len(data) - NGRAM_BYTES + 1, _BATCH_BYTES):
        part = data[start : start + _BATCH_BYTES + NGRAM_BYTES - _STRIDE]
        halves = np.frombuffer(part, "<u8", len(part) // 8) % np.uint64(_PRIME)
        hashes = halves[:-1] + halves[1:] * np.uint64(pow(2, 64, _PRIME))
        yield start // _STRIDE, hashes % np.uint64(_PRIME)
