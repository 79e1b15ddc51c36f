"""Divides a corpus into text to train on and text to hold out."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.text.corpus import END, Corpus

_BLOCK = 1 << 14  # Large texts are sampled, and all are tokenised, in blocks of about this size.
_PASSAGE = 768
_REPEAT = 64  # This many bytes in a row make a repeated passage rather than a stock phrase.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_END = END.encode()

Span = tuple[int, int]


@dataclass(frozen=True)
class Split:
    training: list[str]
    held_out: list[str]
    distinct_bytes: int  # Of all that could be trained on, sampled or not, repeats counted once.
    flattered: bool  # The text repeats itself so much that nothing unseen could be held out.


def held_out_bytes(size: float) -> int:
    """Enough for a steady score, and no more, because training would profit from it."""
    return int(min(0.06 * size + 32, 18 * math.sqrt(size), 32_768))


def split_corpora(corpora: Sequence[Corpus], limit: int) -> Split:
    """About `limit` bytes at most are given to train on, drawn from all over each corpus.

    What a corpus holds out depends only on itself and on those before it. It therefore stays
    the same, and unseen, when a model is trained longer or given more text.
    """
    total = sum(len(corpus.data) for corpus in corpora)
    share = min(1.0, limit / total)
    if corpora[0].form == "text":
        training, held_out, novelty, flattered = _split_texts(corpora, share)
    else:
        training, held_out, novelty, flattered = _split_lists(corpora, share)
    return Split(_decoded(training), _decoded(held_out), round(total * novelty), flattered)


def _decoded(pieces: list[bytes]) -> list[str]:
    # A cut in text without spaces can fall inside a character.
    return [text for piece in pieces if (text := piece.decode(errors="ignore"))]


def _blocks(data: bytes, share: float, boundary: bytes) -> list[Span]:
    """Evenly spaced blocks that make up `share` of the data."""
    count = math.ceil(len(data) / _BLOCK)
    chosen = np.linspace(0, count - 1, math.ceil(count * share)).round().astype(int).tolist()
    spans = [
        (_cut(data, i * _BLOCK, boundary), _cut(data, (i + 1) * _BLOCK, boundary)) for i in chosen
    ]
    return [(start, end) for start, end in spans if start < end]


def _cut(data: bytes, position: int, boundary: bytes = b" ", reach: int = 64) -> int:
    """A place to cut at or after `position`: after an item, before a word or at a character."""
    if not 0 < position < len(data):
        return min(position, len(data))
    if boundary == _END:
        return data.index(_END, position - 1) + 1
    if (space := data.find(boundary, position, position + reach)) >= 0:
        return space
    while position < len(data) and data[position] & 0xC0 == 0x80:
        position += 1
    return position


def _anchors(data: bytes) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
    """Starts and hashes of one stretch in eight, chosen by content, so that copies agree."""
    count = len(data) - _REPEAT + 1
    if count <= 0:
        return np.empty(0, np.intp), np.empty(0, np.uint64)
    words: NDArray[np.uint64] = np.ndarray((len(data) - 7,), "<u8", data, strides=(1,))
    starts = np.flatnonzero(words[:count] * _MIXER < np.uint64(1 << 61))
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(0, _REPEAT, 8):
        hashes = (hashes ^ hashes >> np.uint64(29) ^ words[starts + offset]) * _MIXER
    return starts, hashes


def _hashes(pieces: list[bytes]) -> NDArray[np.uint64]:
    return np.concatenate([_anchors(piece)[1] for piece in [b"", *pieces]])


def _among(hashes: NDArray[np.uint64], known: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Which hashes are in the sorted array `known`."""
    if not len(known):
        return np.zeros(len(hashes), bool)
    return known[np.searchsorted(known, hashes).clip(max=len(known) - 1)] == hashes


def _without(data: bytes, span: Span, gaps: list[Span]) -> list[bytes]:
    """What is left of a span when the sorted gaps are taken out."""
    position, end = span
    pieces = []
    for gap_start, gap_end in gaps:
        if gap_start < end and gap_end > position:
            pieces.append(data[position : max(position, gap_start)])
            position = gap_end
    return [piece for piece in [*pieces, data[position:end]] if piece]


def _split_texts(
    corpora: Sequence[Corpus], share: float
) -> tuple[list[bytes], list[bytes], float, bool]:
    training: list[bytes] = []
    held_out: list[bytes] = []
    surroundings: list[bytes] = []  # So that a passage's ends, and a tiny one, have hashes too.
    earlier = np.empty(0, np.uint64)
    distinct = 0.0
    for corpus in corpora:
        data = corpus.data
        survey = _blocks(data, min(1.0, (8 << 20) / len(data)), b" ")
        hashes = np.sort(_hashes([data[start:end] for start, end in survey]))
        new = hashes[(np.diff(hashes, prepend=np.uint64(0)) != 0) & ~_among(hashes, earlier)]
        size = len(data) * (len(new) + 1) / (len(hashes) + 1)
        distinct += size
        # A model may already have been trained on what an earlier corpus holds.
        spans = [
            (start, end)
            for start, end in _passages(data, held_out_bytes(size))
            if not _among(_hashes([data[start:end]]), earlier).any()
        ]
        held_out += [data[start:end] for start, end in spans]
        surroundings += [data[max(0, a - _REPEAT // 2) : b + _REPEAT // 2] for a, b in spans]
        for block in _blocks(data, share, b" "):
            training += _without(data, block, spans)
        earlier = np.sort(np.concatenate([earlier, new]))
    unseen = _without_copies(training, np.sort(_hashes(surroundings)))
    flattered = sum(map(len, unseen)) < sum(map(len, training)) / 3
    novelty = distinct / sum(len(corpus.data) for corpus in corpora)
    return training if flattered else unseen, held_out, novelty, flattered


def _passages(data: bytes, total: int) -> list[Span]:
    """One passage from each of several equal parts. Uneven places cannot fall in step with it."""
    count = max(total // _PASSAGE, min(4, total // 128), 1)
    size, stride = max(total // count, 16), len(data) / count
    places = [(part + (0.5 + part * 0.618) % 1 * 0.7) * stride for part in range(count)]
    starts = [_cut(data, int(place), reach=size // 4) for place in places]
    return [(start, _cut(data, start + size, reach=size // 4)) for start in starts]


def _without_copies(pieces: list[bytes], known: NDArray[np.uint64]) -> list[bytes]:
    kept = []
    for piece in pieces:
        starts, hashes = _anchors(piece)
        copies = [(start, start + _REPEAT) for start in starts[_among(hashes, known)].tolist()]
        kept += _without(piece, (0, len(piece)), copies)
    return kept


def _split_lists(
    corpora: Sequence[Corpus], share: float
) -> tuple[list[bytes], list[bytes], float, bool]:
    """Items are held out whole, and with all their copies."""
    held_out: dict[bytes, None] = {}
    earlier: set[bytes] = set()
    for corpus in corpora:
        data = corpus.data
        survey = _items(data, _blocks(data, min(1.0, (2 << 20) / len(data)), _END))
        fresh = sorted(set(survey) - earlier, key=lambda item: (zlib.crc32(item), item))
        room = held_out_bytes(sum(map(len, fresh)))
        for item in fresh[:-1]:
            if room > 0:
                held_out[item] = None
                room -= len(item)
        earlier.update(survey)
    training: list[bytes] = []
    hashes = []
    for corpus in corpora:
        for block in _blocks(corpus.data, share, _END):
            items = _items(corpus.data, [block])
            hashes.append(np.fromiter(map(zlib.crc32, items), np.uint32))
            training.append(b"".join(item for item in items if item not in held_out))
    every = np.sort(np.concatenate(hashes))
    novelty = (np.count_nonzero(np.diff(every)) + 1) / len(every)
    if not held_out:  # One item, however often it stands there.
        return training, list(earlier), novelty, True
    return training, list(held_out), novelty, False


def _items(data: bytes, spans: list[Span]) -> list[bytes]:
    return [item + _END for start, end in spans for item in data[start:end].split(_END)[:-1]]
