"""Draws tokens from logits, with temperature, top-k, top-p (nucleus) and min-p sampling.

It happens in NumPy on the CPU, where seeds repeat and MPS cannot go wrong.
"""

import math

import numpy as np
from numpy.typing import NDArray

from engine.errors import UnderstudyError
from engine.settings import WritingSettings

Logits = NDArray[np.float32]

_MIN_PROBABILITY = 1e-13  # A token this much less likely than the best would never be drawn.
_DEFAULT_MIN_P = 0.02
_GREEDY_TEMPERATURE = 1e-4  # Anything lower counts as zero.


def log_softmax(logits: Logits) -> Logits:
    """Return the log-probabilities for logits (rows, vocabulary)."""
    scores = logits - logits.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


class Sampler:
    """Draws tokens as the settings ask, from one random stream."""

    def __init__(self, settings: WritingSettings) -> None:
        self.settings = settings
        self._random = np.random.default_rng(settings.seed)
        min_p = _DEFAULT_MIN_P if settings.min_p is None else settings.min_p
        self._min_p_threshold = math.log(max(min_p, _MIN_PROBABILITY))

    def __call__(self, logits: Logits) -> list[int]:
        """Draw one token for each row of logits (rows, vocabulary), never one at minus infinity."""
        if self.settings.temperature < _GREEDY_TEMPERATURE:
            _require_finite(logits.max(axis=1))
            return logits.argmax(axis=1).tolist()
        return self._draw(*self._scores(logits))

    def new_seed(self) -> int:
        return int(self._random.integers(2**63))

    def draw_with_noise(self, logits: Logits, seed: int, position: int) -> tuple[int, float]:
        """Draw from logits (vocabulary,) by the Gumbel-max trick, with noise fixed by the rest.

        Similar logits then tend to give the same token. Also returns about how likely that is.
        """
        if self.settings.temperature < _GREEDY_TEMPERATURE:
            [token] = self(logits[None])
            return token, float(np.exp(log_softmax(logits[None])[0, token]))
        scores, threshold = self._scores(logits[None])
        kept = np.flatnonzero(scores >= threshold)
        uniform = np.random.default_rng([seed, position]).random(kept[-1] + 1)[kept]
        weights = np.exp(scores[0, kept], dtype=float) / -np.log(uniform)
        best = weights.argmax()
        return int(kept[best]), weights[best] / weights.sum()

    def _scores(self, logits: Logits) -> tuple[Logits, Logits | float]:
        """Apply the temperature. Also returns the lowest score that passes the filters."""
        settings = self.settings
        best = logits.max(axis=1, keepdims=True)
        _require_finite(best)
        scores = (logits - best) * (1 / settings.temperature)
        threshold: Logits | float = self._min_p_threshold
        if settings.top_k:
            threshold = np.maximum(threshold, _top_k_threshold(scores, settings.top_k))
        if settings.top_p < 1:
            threshold = np.maximum(threshold, _top_p_threshold(scores, settings.top_p))
        return scores, threshold

    def _draw(self, scores: Logits, threshold: Logits | float) -> list[int]:
        """Sample every row by its inverse CDF, from one running sum over the whole batch."""
        rows, vocab_size = scores.shape
        # Few of a large vocabulary pass the filters, so the rest of the work is on those alone.
        kept = np.flatnonzero(scores >= threshold)
        cumulative = np.zeros(len(kept) + 1)
        np.exp(scores.ravel()[kept], dtype=float).cumsum(out=cumulative[1:])
        row_starts = kept.searchsorted(np.arange(0, scores.size + 1, vocab_size))  # (rows + 1,)
        edges = cumulative[row_starts]
        draws = edges[:-1] + self._random.random(rows) * (edges[1:] - edges[:-1])
        chosen = kept[cumulative[1:-1].searchsorted(draws, side="right")]
        return (chosen % vocab_size).tolist()


def _require_finite(best_logits: Logits) -> None:
    if not np.isfinite(best_logits).all():
        raise UnderstudyError("This model cannot write, because its weights are damaged.")


def _top_k_threshold(scores: Logits, top_k: int) -> Logits:
    """Return each row's k-th highest score, as (rows, 1)."""
    rank = max(0, scores.shape[1] - top_k)
    return np.partition(scores, rank)[:, rank, None]


def _top_p_threshold(scores: Logits, top_p: float) -> Logits:
    """Return the lowest score in each row's nucleus, as (rows, 1)."""
    descending = np.sort(scores)[:, ::-1]
    cumulative = np.exp(descending).cumsum(axis=1)
    last = (cumulative < top_p * cumulative[:, -1:]).sum(axis=1, keepdims=True)
    return np.take_along_axis(descending, last, axis=1)
