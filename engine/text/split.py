"""The train/validation split: divides corpora into text to train on and text to hold out.

Nothing that training sees may count towards the score. So the other drafts of a held-out passage
are left out of training, while a refrain stays in training and is left out of the score.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from engine.text.corpus import EOS, ByteSpan, Corpus
from engine.text.duplicates import ShingleIndex, SpanArray, merge_spans
from engine.text.folding import character_start

_BLOCK_BYTES = 1 << 14  # Large texts are sampled, and all are tokenised, in blocks about this long.
_PASSAGE_BYTES = 768
_MIN_SCORED_BYTES = 16  # Of a passage.
_LIST_SAMPLE_BYTES = 2 << 20
_SHORT_ITEM_BYTES = 24  # Such items are either the same or different.
_EOS_BYTE = EOS.encode()


@dataclass(frozen=True)
class HeldOut:
    """A passage or an item that training never sees."""

    text: str
    unscored: tuple[ByteSpan, ...] = ()  # The parts of it that training sees elsewhere.


@dataclass(frozen=True)
class Split:
    """What is held out of some corpora, and what is left to train on."""

    corpora: list[Corpus]  # Each continuous text with its `held_out` chosen.
    held_out: list[HeldOut]
    distinct_bytes: int  # With copies and drafts counted once.
    has_leakage: bool  # The text repeats itself so much that nothing unseen could be held out.
    excluded_spans: list[list[ByteSpan]]  # What training leaves out of each continuous text.
    excluded_items: frozenset[bytes] = frozenset()  # What it leaves out of lists.

    def training_text(self, limit: int) -> list[str]:
        """Return the training text in blocks: about `limit` bytes at most, from all over it."""
        total_bytes = sum(len(corpus.data) for corpus in self.corpora)
        fraction = min(1.0, limit / total_bytes)
        pieces = []
        for corpus, excluded in zip(self.corpora, self.excluded_spans, strict=True):
            if corpus.form == "text":
                for block in sample_blocks(corpus.data, fraction):
                    pieces += _slice_around(corpus.data, block, excluded)
            else:
                for block in sample_blocks(corpus.data, fraction, separator=_EOS_BYTE):
                    items = _items_in(corpus.data, [block])
                    kept = [item for item in items if item not in self.excluded_items]
                    pieces.append(b"".join(kept))
        return [piece.decode(errors="ignore") for piece in pieces if piece]


def split_corpora(corpora: Sequence[Corpus]) -> Split:
    """Split one model's corpora, oldest first.

    What a corpus holds out stays the same when the model is trained longer or given more text.
    """
    return _split_texts(corpora) if corpora[0].form == "text" else _split_lists(corpora)


def held_out_bytes(size: float) -> int:
    """How much of a text to hold out: enough for a steady score, and no more."""
    return int(min(0.06 * size + 32, 18 * math.sqrt(size), 32_768))


def place_passages(text_bytes: int, total_bytes: int) -> tuple[list[int], int]:
    """Return a start in each of several equal parts, and the size that makes `total_bytes` in all.

    The starts are jittered by the golden ratio, so that they cannot fall in step with the text.
    """
    count = max(total_bytes // _PASSAGE_BYTES, min(4, total_bytes // 128), 1)
    stride = text_bytes / count
    starts = []
    for part in range(count):
        jitter = (0.5 + part * 0.618) % 1
        starts.append(int((part + jitter * 0.7) * stride))
    return starts, max(total_bytes // count, 16)


def sample_blocks(data: bytes, fraction: float, separator: bytes = b" ") -> list[ByteSpan]:
    """Choose evenly spaced blocks that make up `fraction` of the data."""
    count = math.ceil(len(data) / _BLOCK_BYTES)
    indices = np.linspace(0, count - 1, math.ceil(count * fraction)).round().astype(int)
    blocks = []
    for index in indices.tolist():
        start = next_boundary(data, index * _BLOCK_BYTES, separator)
        end = next_boundary(data, (index + 1) * _BLOCK_BYTES, separator)
        if start < end:
            blocks.append((start, end))
    return blocks


def next_boundary(
    data: bytes, position: int, separator: bytes = b" ", *, max_distance: int = 64
) -> int:
    """Find where to cut, from `position` on: after an item, before a word or at a character."""
    if not 0 < position < len(data):
        return min(position, len(data))
    if separator == _EOS_BYTE:
        return data.index(_EOS_BYTE, position - 1) + 1
    space = data.find(separator, position, position + max_distance)
    return space if space >= 0 else character_start(data, position)


class _Passage(NamedTuple):
    """A held-out passage, with offsets that run on through all the corpora."""

    text: str
    span: ByteSpan
    corpus_start: int


def _split_texts(given: Sequence[Corpus]) -> Split:
    """Hold out passages, and leave their near-duplicates out of training."""
    index = ShingleIndex([corpus.data for corpus in given])
    repeats = index.repeated_spans()
    total_bytes = sum(len(corpus.data) for corpus in given)
    distinct_bytes = max(1, total_bytes - _total_length(repeats))
    corpus_spans = list(pairwise(accumulate((len(corpus.data) for corpus in given), initial=0)))

    corpora = []
    passages = []
    for corpus, (corpus_start, corpus_end) in zip(given, corpus_spans, strict=True):
        spans = corpus.held_out
        if spans is None:
            spans = _choose_passages(corpus.data, _relative_to(repeats, corpus_start, corpus_end))
            corpus = replace(corpus, held_out=spans)
        corpora.append(corpus)
        for start, end in spans:
            text = corpus.data[start:end].decode(errors="ignore")
            span = (corpus_start + start, corpus_start + end)
            passages.append(_Passage(text, span, corpus_start))

    excluded = _spans_with_copies(passages, index, duplication=total_bytes / distinct_bytes)
    held_out = _mask_leaks(passages, index, excluded)
    has_leakage = len(held_out) <= len(passages) / 8
    if has_leakage:  # Too little is unseen, so score the passages as they are and keep the copies.
        held_out = [HeldOut(passage.text) for passage in passages]
        excluded_spans = [list(corpus.held_out or ()) for corpus in corpora]
    else:
        excluded_spans = [
            _snap_to_words(corpus, _relative_to(excluded, start, end))
            for corpus, (start, end) in zip(corpora, corpus_spans, strict=True)
        ]
    return Split(corpora, held_out, distinct_bytes, has_leakage, excluded_spans)


def _choose_passages(data: bytes, repeats: SpanArray) -> tuple[ByteSpan, ...]:
    """Choose passages evenly from the distinct text, which is what lies outside `repeats`."""
    repeated_before = np.r_[0, np.diff(repeats).ravel().cumsum()]  # Each repeat, and the end.
    distinct_before = repeats[:, 0] - repeated_before[:-1]
    distinct_bytes = len(data) - int(repeated_before[-1])

    def to_offset(distinct_position: int) -> int:
        repeats_passed = distinct_before.searchsorted(distinct_position, side="right")
        return distinct_position + int(repeated_before[repeats_passed])

    positions, size = place_passages(distinct_bytes, held_out_bytes(distinct_bytes))
    spans = []
    for position in positions:
        start = next_boundary(data, to_offset(position), max_distance=size // 4)
        # A passage grows to make up for the repeats in it, up to twice its size.
        end = min(max(to_offset(position + size), start + size), start + 2 * size)
        end = next_boundary(data, end, max_distance=size // 4)
        if start < end:
            spans.append((start, end))
    return tuple(spans)


def _spans_with_copies(
    passages: list[_Passage], index: ShingleIndex, duplication: float
) -> SpanArray:
    """Find what training must leave out: the passages, and their copies in other drafts."""
    spans = [passage.span for passage in passages]
    for passage in passages:
        for start, end in index.copies_of(passage.span, duplication):
            if start >= passage.corpus_start:  # An earlier corpus has already been trained on.
                spans.append((start, end))
    return merge_spans(np.array(spans, np.int64))


def _mask_leaks(
    passages: list[_Passage], index: ShingleIndex, excluded: SpanArray
) -> list[HeldOut]:
    """Mark the parts of each passage that training still sees, and drop it if little is left."""
    held_out = []
    for passage in passages:
        start, end = passage.span
        leaks = merge_spans(np.array(index.leaked_parts(passage.span, excluded), np.int64)) - start
        scored_bytes = end - start - _total_length(leaks)
        if len(leaks) == 0 or scored_bytes >= _MIN_SCORED_BYTES:
            held_out.append(HeldOut(passage.text, unscored=tuple(map(tuple, leaks.tolist()))))
    return held_out


def _snap_to_words(corpus: Corpus, spans: SpanArray) -> list[ByteSpan]:
    """Move the ends of excluded spans on to the ends of words, so that no part-word is learned."""
    held_out_ends = {offset for span in corpus.held_out or () for offset in span}

    def snap(offset: int) -> int:
        if offset in held_out_ends:
            return offset
        return next_boundary(corpus.data, offset, max_distance=24)

    return [(snap(start), snap(end)) for start, end in spans.tolist()]


def _slice_around(data: bytes, span: ByteSpan, excluded: list[ByteSpan]) -> list[bytes]:
    """Return what is left of a span when the sorted `excluded` spans are taken out."""
    position, end = span
    pieces = []
    for excluded_start, excluded_end in excluded:
        if excluded_start < end and excluded_end > position:
            pieces.append(data[position : max(position, excluded_start)])
            position = excluded_end
    pieces.append(data[position:end])
    return pieces


def _relative_to(spans: SpanArray, start: int, end: int) -> SpanArray:
    """Clip spans to `start`..`end`, and count their offsets from `start`."""
    clipped = spans.clip(start, end) - start
    return clipped[clipped[:, 0] < clipped[:, 1]]


def _total_length(spans: SpanArray) -> int:
    return int(np.diff(spans).sum())


def _split_lists(corpora: Sequence[Corpus]) -> Split:
    """Hold out whole items, and leave their copies and drafts out of training."""
    drafts = _find_drafts(corpora)
    held_out: list[bytes] = []
    excluded: set[bytes] = set()
    seen: set[bytes] = set()  # In the corpora so far.
    sampled_count = 0
    for corpus in corpora:
        fraction = min(1.0, _LIST_SAMPLE_BYTES / len(corpus.data))
        sample = _items_in(corpus.data, sample_blocks(corpus.data, fraction, separator=_EOS_BYTE))
        new_items = set(sample) - seen
        bytes_wanted = held_out_bytes(sum(map(len, new_items)))
        # Sorting by a hash is a shuffle that is the same on every run.
        shuffled = sorted(new_items, key=lambda item: (zlib.crc32(item), item))
        for item in shuffled[:-1]:  # Leave one to train on.
            if bytes_wanted <= 0:
                break
            if item in excluded:
                continue
            group = drafts.get(item, {item})
            bytes_wanted -= sum(map(len, group & new_items))
            if group.isdisjoint(seen):  # Or the model has been trained on a draft of it.
                held_out.append(item)
                excluded |= group
        seen |= new_items
        sampled_count += len(sample)

    distinct_items = {min(drafts[item]) if item in drafts else item for item in seen}
    total_bytes = sum(len(corpus.data) for corpus in corpora)
    has_leakage = not held_out
    scored = seen if has_leakage else held_out
    return Split(
        corpora=list(corpora),
        held_out=[HeldOut(item.decode(errors="ignore")) for item in scored],
        distinct_bytes=round(total_bytes * len(distinct_items) / sampled_count),
        has_leakage=has_leakage,
        excluded_spans=[[] for _ in corpora],
        excluded_items=frozenset(excluded),
    )


def _find_drafts(corpora: Sequence[Corpus]) -> dict[bytes, set[bytes]]:
    """Map each item that has near-duplicates to all of them, itself included."""
    data = b"".join(corpus.data for corpus in corpora)
    if len(data) < _SHORT_ITEM_BYTES * data.count(_EOS_BYTE):
        return {}
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(EOS)) + 1
    starts = np.r_[0, ends]
    drafts = {}
    for cluster in ShingleIndex([data]).cluster_items(ends):
        group = {data[starts[index] : ends[index]] for index in cluster}
        drafts.update(dict.fromkeys(group, group))
    return drafts


def _items_in(data: bytes, spans: list[ByteSpan]) -> list[bytes]:
    """List the items in these spans, each with its EOS."""
    return [
        item + _EOS_BYTE for start, end in spans for item in data[start:end].split(_EOS_BYTE)[:-1]
    ]
