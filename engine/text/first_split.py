"""Works out what was held out of a stored text that does not list its held-out passages.

Its model has trained on all the rest, so this must never change.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from engine.text.corpus import Corpus
from engine.text.split import blocks, cut, held_out_bytes, passage_places

_SURVEY_BYTES = 8 << 20
_SHINGLE_BYTES = 64
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def with_held_out(stored: Sequence[Corpus]) -> list[Corpus]:
    """The stored corpora of one model, each continuous text with its `held_out`."""
    corpora = list(stored)
    earlier = np.empty(0, np.uint64)
    for number, corpus in enumerate(stored):
        if corpus.form != "text" or corpus.held_out is not None:
            continue
        data = corpus.data
        survey = blocks(data, min(1.0, _SURVEY_BYTES / len(data)))
        hashes = np.concatenate([_hashes(data[start:end]) for start, end in survey])
        new = np.setdiff1d(hashes, earlier)
        distinct = len(data) * (len(new) + 1) / (len(hashes) + 1)
        places, size = passage_places(len(data), held_out_bytes(distinct))
        starts = [cut(data, place, reach=size // 4) for place in places]
        spans = [(start, cut(data, start + size, reach=size // 4)) for start in starts]
        unseen = [(a, b) for a, b in spans if not np.isin(earlier, _hashes(data[a:b])).any()]
        corpora[number] = replace(corpus, held_out=tuple(unseen))
        earlier = np.concatenate([earlier, new])
    return corpora


def _hashes(data: bytes) -> NDArray[np.uint64]:
    count = len(data) - _SHINGLE_BYTES + 1
    if count <= 0:
        return np.empty(0, np.uint64)
    eights: NDArray[np.uint64] = np.ndarray((len(data) - 7,), "<u8", data, strides=(1,))
    starts = np.flatnonzero(eights[:count] * _MIXER < np.uint64(1 << 61))
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(0, _SHINGLE_BYTES, 8):
        hashes = (hashes ^ hashes >> np.uint64(29) ^ eights[starts + offset]) * _MIXER
    return hashes
