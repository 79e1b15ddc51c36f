"""Divides corpora into text to train on and text to hold out.

Nothing that training sees may count towards the score. So the other drafts of a held-out passage
are left out of training, while a refrain stays in training and is left out of the score.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from engine.text.corpus import END, Corpus
from engine.text.duplicates import Offsets, ShingleIndex, Span, merge_spans
from engine.text.folding import character_start

_BLOCK = 1 << 14  # Large texts are sampled, and all are tokenised, in blocks of about this size.
_PASSAGE = 768
_LEAST_SCORED = 16  # Bytes of a passage.
_LIST_SURVEY_BYTES = 2 << 20
_SHORT_ITEM = 24  # Bytes. Such items are either the same or different.
_END = END.encode()


@dataclass(frozen=True)
class HeldOut:
    """A passage or an item that training never sees."""

    text: str
    unscored: tuple[Span, ...] = ()  # The bytes of it that training sees elsewhere.


@dataclass(frozen=True)
class Split:
    corpora: list[Corpus]  # Each continuous text with its `held_out` chosen.
    held_out: list[HeldOut]
    distinct_bytes: int  # With copies and drafts counted once.
    has_leakage: bool  # The text repeats itself so much that nothing unseen could be held out.
    gaps: list[list[Span]]  # For each continuous text, what training leaves out.
    excluded_items: frozenset[bytes] = frozenset()

    def training(self, limit: int) -> list[str]:
        """About `limit` bytes at most, drawn from all over each corpus."""
        share = min(1.0, limit / sum(len(corpus.data) for corpus in self.corpora))
        pieces = []
        for corpus, gaps in zip(self.corpora, self.gaps, strict=True):
            if corpus.form == "text":
                for block in blocks(corpus.data, share):
                    pieces += _without(corpus.data, block, gaps)
            else:
                for block in blocks(corpus.data, share, _END):
                    items = _items(corpus.data, [block])
                    pieces.append(b"".join(i for i in items if i not in self.excluded_items))
        return [piece.decode(errors="ignore") for piece in pieces if piece]


def split_corpora(corpora: Sequence[Corpus]) -> Split:
    """What a corpus holds out stays the same when a model is trained longer or given more text."""
    return _split_texts(corpora) if corpora[0].form == "text" else _split_lists(corpora)


def held_out_bytes(size: float) -> int:
    """Enough for a steady score, and no more, because training would profit from it."""
    return int(min(0.06 * size + 32, 18 * math.sqrt(size), 32_768))


def passage_places(extent: int, total: int) -> tuple[list[int], int]:
    """A start in each of several equal parts, and the size that makes them `total` together.

    The places are uneven, so that they cannot fall in step with the text.
    """
    count = max(total // _PASSAGE, min(4, total // 128), 1)
    stride = extent / count
    places = [int((part + (0.5 + part * 0.618) % 1 * 0.7) * stride) for part in range(count)]
    return places, max(total // count, 16)


def blocks(data: bytes, share: float, boundary: bytes = b" ") -> list[Span]:
    """Evenly spaced blocks that make up `share` of the data."""
    count = math.ceil(len(data) / _BLOCK)
    chosen = np.linspace(0, count - 1, math.ceil(count * share)).round().astype(int).tolist()
    spans = [
        (cut(data, i * _BLOCK, boundary), cut(data, (i + 1) * _BLOCK, boundary)) for i in chosen
    ]
    return [(start, end) for start, end in spans if start < end]


def cut(data: bytes, position: int, boundary: bytes = b" ", reach: int = 64) -> int:
    """A place to cut at or after `position`: after an item, before a word or at a character."""
    if not 0 < position < len(data):
        return min(position, len(data))
    if boundary == _END:
        return data.index(_END, position - 1) + 1
    space = data.find(boundary, position, position + reach)
    return space if space >= 0 else character_start(data, position)


def _without(data: bytes, span: Span, gaps: list[Span]) -> list[bytes]:
    """What is left of a span when the sorted gaps are taken out."""
    position, end = span
    pieces = []
    for gap_start, gap_end in gaps:
        if gap_start < end and gap_end > position:
            pieces.append(data[position : max(position, gap_start)])
            position = gap_end
    return [*pieces, data[position:end]]


def _within(spans: Offsets, start: int, end: int) -> Offsets:
    """The parts of these spans that lie between two offsets, counted from the first."""
    clipped = spans.clip(start, end) - start
    return clipped[clipped[:, 0] < clipped[:, 1]]


def _split_texts(given: Sequence[Corpus]) -> Split:
    index = ShingleIndex([corpus.data for corpus in given])
    bounds = list(pairwise(accumulate((len(corpus.data) for corpus in given), initial=0)))
    repeats = index.repeats()
    size = bounds[-1][1]
    distinct = max(1, size - int(np.diff(repeats).sum()))
    corpora = [
        _with_held_out(corpus, _within(repeats, *bound))
        for corpus, bound in zip(given, bounds, strict=True)
    ]
    passages = [
        (base, (base + start, base + end), corpus.data[start:end].decode(errors="ignore"))
        for corpus, (base, _) in zip(corpora, bounds, strict=True)
        for start, end in corpus.held_out or ()
    ]
    left_out = [span for _, span, _ in passages]
    for base, span, _ in passages:  # An earlier corpus has been trained on, so cutting is too late.
        left_out += [copy for copy in index.copies_of(span, size / distinct) if copy[0] >= base]
    gaps = merge_spans(np.array(left_out, np.int64))
    held_out = []
    for _, (start, end), text in passages:
        seen = merge_spans(np.array(index.repeated_in((start, end), gaps), np.int64)) - start
        if not len(seen) or end - start - np.diff(seen).sum() >= _LEAST_SCORED:
            held_out.append(HeldOut(text, tuple(map(tuple, seen.tolist()))))
    if len(held_out) <= len(passages) / 8:
        every = [HeldOut(text) for _, _, text in passages]
        return Split(corpora, every, distinct, True, [list(c.held_out or ()) for c in corpora])
    own_gaps = [
        _at_words(corpus, _within(gaps, *bound))
        for corpus, bound in zip(corpora, bounds, strict=True)
    ]
    return Split(corpora, held_out, distinct, False, own_gaps)


def _at_words(corpus: Corpus, gaps: Offsets) -> list[Span]:
    """Move the ends of the gaps on to the ends of words, so that no stump is learned."""
    exact = {end for span in corpus.held_out or () for end in span}
    ends = [
        end if end in exact else cut(corpus.data, end, reach=24) for end in gaps.ravel().tolist()
    ]
    return list(zip(ends[::2], ends[1::2], strict=True))


def _with_held_out(corpus: Corpus, repeats: Offsets) -> Corpus:
    """Choose passages evenly from the text that repeats nothing earlier, unless it has some."""
    if corpus.held_out is not None:
        return corpus
    data = corpus.data
    skipped = np.r_[0, np.diff(repeats).ravel().cumsum()]
    distinct_before = repeats[:, 0] - skipped[:-1]
    distinct = len(data) - int(skipped[-1])

    def locate(place: int) -> int:
        return place + int(skipped[distinct_before.searchsorted(place, "right")])

    places, size = passage_places(distinct, held_out_bytes(distinct))
    spans = []
    for place in places:
        start = cut(data, locate(place), reach=size // 4)
        end = min(max(locate(place + size), start + size), start + 2 * size)
        spans.append((start, cut(data, end, reach=size // 4)))
    return replace(corpus, held_out=tuple(span for span in spans if span[0] < span[1]))


def _split_lists(corpora: Sequence[Corpus]) -> Split:
    """Items are held out whole, and their copies and drafts are left out of training."""
    drafts = _drafts(corpora)
    held_out: list[bytes] = []
    excluded: set[bytes] = set()
    earlier: set[bytes] = set()
    surveyed = 0
    for corpus in corpora:
        data = corpus.data
        survey = _items(data, blocks(data, min(1.0, _LIST_SURVEY_BYTES / len(data)), _END))
        fresh = set(survey) - earlier
        room = held_out_bytes(sum(map(len, fresh)))
        for item in sorted(fresh, key=lambda item: (zlib.crc32(item), item))[:-1]:
            if room > 0 and item not in excluded:
                group = drafts.get(item, {item})
                room -= sum(map(len, group & fresh))
                if group.isdisjoint(earlier):  # Or the model has been trained on a draft of it.
                    held_out.append(item)
                    excluded |= group
        earlier |= fresh
        surveyed += len(survey)
    originals = {min(drafts[item]) if item in drafts else item for item in earlier}
    size = sum(len(corpus.data) for corpus in corpora)
    distinct = round(size * len(originals) / surveyed)
    texts = [HeldOut(item.decode(errors="ignore")) for item in held_out or earlier]
    no_gaps: list[list[Span]] = [[] for _ in corpora]
    return Split(list(corpora), texts, distinct, not held_out, no_gaps, frozenset(excluded))


def _drafts(corpora: Sequence[Corpus]) -> dict[bytes, set[bytes]]:
    """For each item that has near-duplicates, all of them."""
    data = b"".join(corpus.data for corpus in corpora)
    if len(data) < _SHORT_ITEM * data.count(_END):
        return {}
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0) + 1
    starts = np.r_[0, ends]
    drafts = {}
    for numbers in ShingleIndex([data]).similar_items(ends):
        group = {data[starts[number] : ends[number]] for number in numbers}
        drafts.update(dict.fromkeys(group, group))
    return drafts


def _items(data: bytes, spans: list[Span]) -> list[bytes]:
    return [item + _END for start, end in spans for item in data[start:end].split(_END)[:-1]]
