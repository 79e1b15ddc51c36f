"""Finds near-duplicate text, such as the drafts of a story, by shingling (Broder, 1997).

A shingle is a short run of folded text. Two passages are near-duplicates where they share
shingles in the same order and at about the same distances, whatever was changed between them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from engine.text.folding import chunks, fold_span

Span = tuple[int, int]
Offsets = NDArray[np.int64]

_SHINGLE_LETTERS = 20  # Four or five words.
_SHINGLE_BYTES = 24  # About what it takes with its spaces.
_WIDE_CODE_POINTS = 0x2E80  # From here on, a character says as much as three letters.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SHINGLES_KEPT = 4_000_000
_LAGS = 16  # How many stray matches may lie between two that are aligned.
_COPY_BYTES = 256  # A shorter repeat is a phrase or a refrain, and not another draft.
_PHRASE_BYTES = 48  # A shorter one is a stock phrase, which unseen text would have too.
_MOST_OCCURRENCES = 1000
_MOST_DRAFTS = 24  # More items that are alike were made from one template.


class ShingleIndex:
    """A content-defined sample of the shingles of some texts. Offsets run on through them all."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self._size = sum(map(len, texts))
        self._stride = max(4, math.ceil(self._size / _SHINGLES_KEPT))
        self._reach = max(_COPY_BYTES, 24 * self._stride)  # Of a change between two drafts.
        self._offsets, hashes = _sample_shingles(texts, self._stride)
        keys = hashes << np.uint64(32) | np.arange(len(hashes), dtype=np.uint64)
        keys.sort()
        order = keys.astype(np.uint32)
        group_starts = np.flatnonzero(np.diff(keys >> np.uint64(32), prepend=np.uint64(1 << 32)))
        group_sizes = np.diff(group_starts, append=len(keys))
        # Shingle i occurs at `_grouped[_group_start[i]:][: _count[i]]`, in order.
        self._grouped = self._offsets[order]
        self._group_start = np.empty(len(keys), np.int32)
        self._group_start[order] = group_starts.repeat(group_sizes)
        self._count = np.empty(len(keys), np.int32)
        self._count[order] = group_sizes.repeat(group_sizes)

    def repeats(self) -> Offsets:
        """Rows of (start, end): the text that repeats something earlier, nearly or exactly."""
        spans = _aligned(*self._matches_with_first(), self._reach)
        return spans[spans[:, 1] - spans[:, 0] >= _PHRASE_BYTES].clip(max=self._size)

    def copies_of(self, passage: Span, multiplicity: float) -> list[Span]:
        """Where a passage stands in other drafts. A refrain has none.

        `multiplicity` is how often the text says an average thing. What it says far more often,
        or again and again at short distances, is a refrain.
        """
        start, end = passage
        most = min(3 * multiplicity, self._size / (2 * _COPY_BYTES), _MOST_OCCURRENCES)
        shingles = self._between(start - _COPY_BYTES, end + _COPY_BYTES)
        here, there = self._occurrences(shingles[self._count[shingles] <= most])
        order = there.argsort()
        here, there = here[order], there[order]
        copies = []
        for first, last in _aligned(there, here, self._reach).tolist():
            matches = np.arange(*there.searchsorted([first, last]))
            inside = matches[(here[matches] > start - _SHINGLE_BYTES) & (here[matches] < end)]
            if last - first >= _COPY_BYTES and len(inside):
                shifts = there[inside] - here[inside]
                copy_start = max(start + shifts[0], first - _PHRASE_BYTES, 0)
                copy_end = min(end + shifts[-1], last + _PHRASE_BYTES, self._size)
                copies.append((int(copy_start), int(copy_end)))
        return copies

    def repeated_in(self, passage: Span, gaps: Offsets) -> list[Span]:
        """The parts of a passage that also stand somewhere outside the sorted, disjoint `gaps`."""
        start, end = passage
        reach = max(_PHRASE_BYTES, 6 * self._stride)  # Too short to bridge the passage itself.
        here, there = self._occurrences(self._between(start - reach, end + reach))
        is_outside = gaps.ravel().searchsorted(there + _SHINGLE_BYTES // 2, "right") % 2 == 0
        here, firsts = np.unique(here[is_outside], return_index=True)
        return [
            (max(first - self._stride, start), min(last + self._stride, end))
            for first, last in _aligned(here, there[is_outside][firsts], reach).tolist()
            if last - first >= _PHRASE_BYTES and min(last, end) - max(first, start) > _SHINGLE_BYTES
        ]

    def similar_items(self, ends: Offsets) -> list[list[int]]:
        """Groups of items that are drafts of one another. Item i ends just before `ends[i]`."""
        items, sources = (ends.searchsorted(each, "right") for each in self._matches_with_first())
        pairs, shared = np.unique(items * len(ends) + sources, return_counts=True)
        items, sources = np.divmod(pairs, len(ends))
        shingles = np.diff(self._offsets.searchsorted(ends), prepend=0)
        is_long = np.diff(ends, prepend=0) >= _PHRASE_BYTES
        is_draft = is_long[items] & (items != sources) & (shared > 1 + 0.2 * shingles[items])
        originals: dict[int, int] = {}
        for item, source in zip(items[is_draft].tolist(), sources[is_draft].tolist(), strict=True):
            originals.setdefault(item, originals.get(source, source))
        sizes = Counter(originals.values())
        groups = defaultdict(list)
        for item, original in originals.items():
            if sizes[original] < min(_MOST_DRAFTS, len(ends) / 4):
                groups[original].append(item)
        return [[original, *drafts] for original, drafts in groups.items()]

    def _between(self, start: int, end: int) -> NDArray[np.intp]:
        return np.arange(*self._offsets.searchsorted([start, end]))

    def _matches_with_first(self) -> tuple[Offsets, Offsets]:
        """The offset of each shingle that has occurred before, and that of its first occurrence."""
        firsts = self._grouped[self._group_start]
        is_repeat = firsts != self._offsets
        return self._offsets[is_repeat], firsts[is_repeat]

    def _occurrences(self, shingles: NDArray[np.intp]) -> tuple[Offsets, Offsets]:
        """Pairs of offsets: each of these shingles, with each other place where it occurs."""
        counts = np.minimum(self._count[shingles], _MOST_OCCURRENCES)
        ranks = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        here = self._offsets[shingles].repeat(counts)
        there = self._grouped[self._group_start[shingles].repeat(counts) + ranks]
        return here[here != there], there[here != there]


def _aligned(offsets: Offsets, sources: Offsets, reach: int) -> Offsets:
    """The spans in which matches keep step with their sources, never more than `reach` apart."""
    shifts = offsets - sources
    ends = np.zeros_like(offsets)
    for lag in range(1, _LAGS + 1):
        distance = offsets[lag:] - offsets[:-lag]
        drift = np.abs(shifts[lag:] - shifts[:-lag])
        is_linked = (distance <= reach) & (2 * drift <= distance)
        np.copyto(ends[:-lag], offsets[lag:] + _SHINGLE_BYTES, where=is_linked)
    return merge_spans(np.stack([offsets, ends], 1)[ends > 0])


def merge_spans(spans: Offsets) -> Offsets:
    """Rows of (start, end), sorted, with those that overlap made one."""
    if not len(spans):
        return spans.reshape(0, 2)
    spans = spans[spans[:, 0].argsort(kind="stable")]
    reached = np.maximum.accumulate(spans[:, 1])
    is_apart = spans[1:, 0] > reached[:-1]
    return np.stack([spans[np.r_[True, is_apart], 0], reached[np.r_[is_apart, True]]], 1)


def _sample_shingles(texts: Sequence[bytes], stride: int) -> tuple[Offsets, NDArray[np.uint64]]:
    """Offsets and 32-bit hashes of one shingle in `stride`, chosen so that copies agree."""
    all_offsets = [np.empty(0, np.int64)]
    all_hashes = [np.empty(0, np.uint64)]
    base = 0
    for data in texts:
        for span in chunks(data):
            folded = fold_span(data, *span)
            letters, offsets = folded.code_points.astype(np.uint8), folded.offsets
            if (is_wide := folded.code_points >= _WIDE_CODE_POINTS).any():
                letters = letters.repeat(1 + 2 * is_wide)
                offsets = offsets.repeat(1 + 2 * is_wide)
            if len(letters) >= _SHINGLE_LETTERS:
                starts, hashes = _hash_shingles(letters, stride)
                all_offsets.append(base + offsets[starts])
                all_hashes.append(hashes)
        base += len(data)
    return np.concatenate(all_offsets), np.concatenate(all_hashes)


def _hash_shingles(
    letters: NDArray[np.uint8], stride: int
) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
    eights: NDArray[np.uint64] = np.ndarray((len(letters) - 7,), "<u8", letters, strides=(1,))
    openings = eights[: len(letters) - _SHINGLE_LETTERS + 1] * _MIXER
    starts = np.flatnonzero(openings < np.uint64(2**64 // stride))
    hashes = openings[starts]
    for offset in 8, _SHINGLE_LETTERS - 8:
        hashes = (hashes ^ hashes >> np.uint64(29) ^ eights[starts + offset]) * _MIXER
    return starts, hashes >> np.uint64(32)
