"""From logits to tokens. It happens on the CPU, where seeds repeat and MPS cannot go wrong.

Each filter gives, for each row, the lowest score that it lets through.
"""

import math

import numpy as np
from numpy.typing import NDArray

from engine.errors import UnderstudyError
from engine.settings import WritingSettings

Logits = NDArray[np.float32]

_HOPELESS = 1e-13  # A token this much less likely than the best would never be drawn.
_USUAL_MIN_P = 0.02


def _top_k(scores: Logits, count: int) -> Logits:
    place = max(0, scores.shape[1] - count)
    return np.partition(scores, place)[:, place, None]


def _top_p(scores: Logits, share: float) -> Logits:
    ordered = np.sort(scores)[:, ::-1]
    sums = np.exp(ordered).cumsum(1)
    return np.take_along_axis(ordered, (sums < share * sums[:, -1:]).sum(1, keepdims=True), 1)


class Sampler:
    def __init__(self, settings: WritingSettings) -> None:
        self.settings, self._random = settings, np.random.default_rng(settings.seed)
        min_p = _USUAL_MIN_P if settings.min_p is None else settings.min_p
        self._min_p = math.log(max(min_p, _HOPELESS))

    def __call__(self, logits: Logits) -> list[int]:
        """One token for each row. Those at minus infinity are never chosen."""
        settings, best = self.settings, logits.max(1, keepdims=True)
        if not np.isfinite(best).all():
            raise UnderstudyError("This model cannot write, because its weights are damaged.")
        if settings.temperature < 1e-4:
            return logits.argmax(1).tolist()
        scores = (logits - best) * (1 / settings.temperature)
        floor: Logits | float = self._min_p
        if settings.top_k:
            floor = np.maximum(floor, _top_k(scores, settings.top_k))
        if settings.top_p < 1:
            floor = np.maximum(floor, _top_p(scores, settings.top_p))
        # Few of a large vocabulary are left, so the rest of the work is on those alone.
        kept = np.flatnonzero(scores >= floor)
        sums = np.zeros(len(kept) + 1)
        np.exp(scores.ravel()[kept], dtype=float).cumsum(out=sums[1:])
        edges = sums[kept.searchsorted(np.arange(0, logits.size + 1, logits.shape[1]))]
        draws = edges[:-1] + self._random.random(len(logits)) * (edges[1:] - edges[:-1])
        return (kept[sums[1:-1].searchsorted(draws, "right")] % logits.shape[1]).tolist()
