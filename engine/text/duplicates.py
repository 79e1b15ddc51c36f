"""Finds near-duplicate text, such as the drafts of a story, by shingling (Broder, 1997).

A shingle is a short run of folded text. Two passages are near-duplicates where they share
shingles in the same order and at about the same distances, whatever was changed between them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from engine.text.corpus import ByteSpan
from engine.text.folding import chunks, fold_span

Offsets = NDArray[np.int64]
SpanArray = NDArray[np.int64]  # [spans, 2]: rows of (start, end).

_SHINGLE_LETTERS = 20  # Four or five words.
_SHINGLE_BYTES = 24  # About what it takes with its spaces.
_FIRST_CJK_CODE_POINT = 0x2E80
_LETTERS_PER_CJK = 3  # One such character says about as much as this many letters.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing: 2**64 / the golden ratio.
_MAX_SHINGLES = 4_000_000
_MAX_CHAIN_LAG = 16  # How many stray matches may lie between two that are aligned.
_MIN_COPY_BYTES = 256  # A shorter repeat is a phrase or a refrain, and not another draft.
_MIN_PHRASE_BYTES = 48  # A shorter one is a stock phrase, which unseen text would have too.
_MAX_OCCURRENCES = 1000
_MAX_DRAFTS = 24  # More items that are alike were made from one template.


class ShingleIndex:
    """An inverted index of a sample of some texts' shingles. Offsets run on through them all."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self._size = sum(map(len, texts))
        self._stride = max(4, math.ceil(self._size / _MAX_SHINGLES))  # One in this many is kept.
        self._max_edit_bytes = max(_MIN_COPY_BYTES, 24 * self._stride)  # Between two drafts.
        self._offsets, hashes = _sample_shingles(texts, self._stride)

        # Packing each index under its hash gives a stable argsort at the speed of a plain sort.
        keys = hashes << np.uint64(32) | np.arange(len(hashes), dtype=np.uint64)
        keys.sort()
        order = keys.astype(np.uint32)
        no_hash = np.uint64(1 << 32)
        group_starts = np.flatnonzero(np.diff(keys >> np.uint64(32), prepend=no_hash))
        group_sizes = np.diff(group_starts, append=len(keys))

        # Shingle i occurs at `_postings[_postings_start[i]:][: _counts[i]]`, in order.
        self._postings = self._offsets[order]
        self._postings_start = np.empty(len(keys), np.int32)
        self._postings_start[order] = group_starts.repeat(group_sizes)
        self._counts = np.empty(len(keys), np.int32)
        self._counts[order] = group_sizes.repeat(group_sizes)

    def repeated_spans(self) -> SpanArray:
        """Find the text that repeats something earlier, nearly or exactly."""
        offsets, first_offsets = self._repeated_shingles()
        spans = _chain_matches(offsets, first_offsets, self._max_edit_bytes)
        lengths = spans[:, 1] - spans[:, 0]
        return spans[lengths >= _MIN_PHRASE_BYTES].clip(max=self._size)

    def copies_of(self, passage: ByteSpan, duplication: float) -> list[ByteSpan]:
        """Find where a passage stands in other drafts. A refrain has none.

        `duplication` is how often the text says an average thing. What it says far more often,
        or again and again at short distances, is a refrain.
        """
        start, end = passage
        max_count = min(3 * duplication, self._size / (2 * _MIN_COPY_BYTES), _MAX_OCCURRENCES)
        shingles = self._shingles_between(start - _MIN_COPY_BYTES, end + _MIN_COPY_BYTES)
        here, there = self._other_occurrences(shingles[self._counts[shingles] <= max_count])
        order = there.argsort()
        here = here[order]
        there = there[order]

        copies = []
        for chain_start, chain_end in _chain_matches(there, here, self._max_edit_bytes).tolist():
            matches = np.arange(*there.searchsorted([chain_start, chain_end]))
            overlaps_passage = (here[matches] > start - _SHINGLE_BYTES) & (here[matches] < end)
            matches = matches[overlaps_passage]
            if chain_end - chain_start >= _MIN_COPY_BYTES and len(matches) > 0:
                # Move each end of the passage by the shift of the match that is nearest to it.
                shifts = there[matches] - here[matches]
                copy_start = max(start + shifts[0], chain_start - _MIN_PHRASE_BYTES, 0)
                copy_end = min(end + shifts[-1], chain_end + _MIN_PHRASE_BYTES, self._size)
                copies.append((int(copy_start), int(copy_end)))
        return copies

    def leaked_parts(self, passage: ByteSpan, excluded: SpanArray) -> list[ByteSpan]:
        """Find the parts of a passage that also stand outside the sorted, disjoint `excluded`."""
        start, end = passage
        max_gap = max(_MIN_PHRASE_BYTES, 6 * self._stride)  # Too short to bridge the passage.
        shingles = self._shingles_between(start - max_gap, end + max_gap)
        here, there = self._other_occurrences(shingles)
        # An offset is outside every span if an even number of their ends lie before it.
        ends_before = excluded.ravel().searchsorted(there + _SHINGLE_BYTES // 2, side="right")
        is_outside = ends_before % 2 == 0
        here, first_matches = np.unique(here[is_outside], return_index=True)
        there = there[is_outside][first_matches]

        parts = []
        for chain_start, chain_end in _chain_matches(here, there, max_gap).tolist():
            overlap = min(chain_end, end) - max(chain_start, start)
            if chain_end - chain_start >= _MIN_PHRASE_BYTES and overlap > _SHINGLE_BYTES:
                part_start = max(chain_start - self._stride, start)
                part_end = min(chain_end + self._stride, end)
                parts.append((part_start, part_end))
        return parts

    def cluster_items(self, item_ends: Offsets) -> list[list[int]]:
        """Group the items that are drafts of one another. Item i ends before `item_ends[i]`."""
        item_count = len(item_ends)
        offsets, first_offsets = self._repeated_shingles()
        items = item_ends.searchsorted(offsets, side="right")
        sources = item_ends.searchsorted(first_offsets, side="right")
        # Count the shingles that each item shares with each earlier one, its source.
        pairs, shared = np.unique(items * item_count + sources, return_counts=True)
        items, sources = np.divmod(pairs, item_count)
        shingle_counts = np.diff(self._offsets.searchsorted(item_ends), prepend=0)
        is_long = np.diff(item_ends, prepend=0) >= _MIN_PHRASE_BYTES
        shares_enough = shared > 1 + 0.2 * shingle_counts[items]
        is_draft = is_long[items] & (items != sources) & shares_enough

        original_of: dict[int, int] = {}
        for item, source in zip(items[is_draft].tolist(), sources[is_draft].tolist(), strict=True):
            original_of.setdefault(item, original_of.get(source, source))
        draft_counts = Counter(original_of.values())
        drafts_of = defaultdict(list)
        for item, original in original_of.items():
            if draft_counts[original] < min(_MAX_DRAFTS, item_count / 4):
                drafts_of[original].append(item)
        return [[original, *drafts] for original, drafts in drafts_of.items()]

    def _shingles_between(self, start: int, end: int) -> NDArray[np.intp]:
        return np.arange(*self._offsets.searchsorted([start, end]))

    def _repeated_shingles(self) -> tuple[Offsets, Offsets]:
        """Pair the offset of each shingle that has occurred before with its first offset."""
        first_offsets = self._postings[self._postings_start]
        is_repeat = first_offsets != self._offsets
        return self._offsets[is_repeat], first_offsets[is_repeat]

    def _other_occurrences(self, shingles: NDArray[np.intp]) -> tuple[Offsets, Offsets]:
        """Pair the offset of each of these shingles (here) with its every other offset (there)."""
        counts = np.minimum(self._counts[shingles], _MAX_OCCURRENCES)
        # 0, 1, ..., count - 1 for each shingle in turn.
        ranks = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        here = self._offsets[shingles].repeat(counts)
        there = self._postings[self._postings_start[shingles].repeat(counts) + ranks]
        is_elsewhere = here != there
        return here[is_elsewhere], there[is_elsewhere]


def merge_spans(spans: SpanArray) -> SpanArray:
    """Sort spans, and merge those that overlap or touch."""
    if len(spans) == 0:
        return spans.reshape(0, 2)
    spans = spans[spans[:, 0].argsort(kind="stable")]
    furthest_ends = np.maximum.accumulate(spans[:, 1])
    has_gap = spans[1:, 0] > furthest_ends[:-1]  # Between each span and the next.
    starts = spans[np.r_[True, has_gap], 0]
    ends = furthest_ends[np.r_[has_gap, True]]
    return np.stack([starts, ends], axis=1)


def _chain_matches(offsets: Offsets, matched_offsets: Offsets, max_gap: int) -> SpanArray:
    """Chain matches into spans of the sorted `offsets`, as sequence aligners chain their seeds.

    Two matches are linked if they are at most `max_gap` apart and have about the same shift.
    """
    shifts = offsets - matched_offsets
    ends = np.zeros_like(offsets)  # Of the furthest link from each match, or 0 for none.
    for lag in range(1, _MAX_CHAIN_LAG + 1):
        distance = offsets[lag:] - offsets[:-lag]
        drift = np.abs(shifts[lag:] - shifts[:-lag])
        is_linked = (distance <= max_gap) & (2 * drift <= distance)
        np.copyto(ends[:-lag], offsets[lag:] + _SHINGLE_BYTES, where=is_linked)
    return merge_spans(np.stack([offsets, ends], axis=1)[ends > 0])


def _sample_shingles(texts: Sequence[bytes], stride: int) -> tuple[Offsets, NDArray[np.uint64]]:
    """Return the offsets and 32-bit hashes of about one shingle in `stride`."""
    all_offsets = [np.empty(0, np.int64)]
    all_hashes = [np.empty(0, np.uint64)]
    text_offset = 0
    for data in texts:
        for start, end in chunks(data):
            folded = fold_span(data, start, end)
            letters = folded.code_points.astype(np.uint8)  # The low byte is enough to hash.
            offsets = folded.offsets
            is_cjk = folded.code_points >= _FIRST_CJK_CODE_POINT
            if is_cjk.any():
                weights = np.where(is_cjk, _LETTERS_PER_CJK, 1)
                letters = letters.repeat(weights)
                offsets = offsets.repeat(weights)
            if len(letters) >= _SHINGLE_LETTERS:
                starts, hashes = _hash_shingles(letters, stride)
                all_offsets.append(text_offset + offsets[starts])
                all_hashes.append(hashes)
        text_offset += len(data)
    return np.concatenate(all_offsets), np.concatenate(all_hashes)


def _hash_shingles(
    letters: NDArray[np.uint8], stride: int
) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
    """Sample shingles by the hash of their first letters, so that copies choose the same ones."""
    # The eight letters from each position, read as one integer.
    windows: NDArray[np.uint64] = np.ndarray(
        shape=(len(letters) - 7,), dtype="<u8", buffer=letters, strides=(1,)
    )
    prefix_hashes = windows[: len(letters) - _SHINGLE_LETTERS + 1] * _HASH_MULTIPLIER
    starts = np.flatnonzero(prefix_hashes < np.uint64(2**64 // stride))
    hashes = prefix_hashes[starts]
    for offset in (8, _SHINGLE_LETTERS - 8):
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ windows[starts + offset]) * _HASH_MULTIPLIER
    return starts, hashes >> np.uint64(32)
