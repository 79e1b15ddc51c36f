"""Recomputes the held-out spans of a stored text that was saved without them.

Its model has trained on all the rest, so the result must never change. That is why this module has
its own shingle hash, and does not use `duplicates`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from engine.text.corpus import Corpus
from engine.text.split import held_out_bytes, next_boundary, place_passages, sample_blocks

_SAMPLE_BYTES = 8 << 20
_SHINGLE_BYTES = 64
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def with_held_out(stored: Sequence[Corpus]) -> list[Corpus]:
    """Return the stored corpora of one model, each continuous text with its `held_out`."""
    corpora = list(stored)
    earlier_hashes = np.empty(0, np.uint64)
    for index, corpus in enumerate(stored):
        if corpus.form != "text" or corpus.held_out is not None:
            continue
        data = corpus.data
        sample = sample_blocks(data, min(1.0, _SAMPLE_BYTES / len(data)))
        hashes = np.concatenate([_shingle_hashes(data[start:end]) for start, end in sample])
        new_hashes = np.setdiff1d(hashes, earlier_hashes)
        distinct_bytes = len(data) * (len(new_hashes) + 1) / (len(hashes) + 1)
        positions, size = place_passages(len(data), held_out_bytes(distinct_bytes))
        held_out = []
        for position in positions:
            start = next_boundary(data, position, max_distance=size // 4)
            end = next_boundary(data, start + size, max_distance=size // 4)
            was_trained_on = np.isin(earlier_hashes, _shingle_hashes(data[start:end])).any()
            if not was_trained_on:
                held_out.append((start, end))
        corpora[index] = replace(corpus, held_out=tuple(held_out))
        earlier_hashes = np.concatenate([earlier_hashes, new_hashes])
    return corpora


def _shingle_hashes(data: bytes) -> NDArray[np.uint64]:
    """Hash about one shingle in eight, chosen by its first bytes."""
    shingle_count = len(data) - _SHINGLE_BYTES + 1
    if shingle_count <= 0:
        return np.empty(0, np.uint64)
    # The eight bytes from each position, read as one integer.
    windows: NDArray[np.uint64] = np.ndarray(
        shape=(len(data) - 7,), dtype="<u8", buffer=data, strides=(1,)
    )
    starts = np.flatnonzero(windows[:shingle_count] * _HASH_MULTIPLIER < np.uint64(1 << 61))
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(0, _SHINGLE_BYTES, 8):
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ windows[starts + offset]) * _HASH_MULTIPLIER
    return hashes
