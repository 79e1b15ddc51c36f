"""How far writing is from an author's in its use of common words, marks and line ends."""

import re
from collections import Counter
from statistics import fmean

import numpy as np

SAMPLE_SIZE = 3000  # Words and marks. A smaller sample is further away by chance alone.
CLASSES = 300
_UNIT = re.compile(r"\w+(?:'\w+)*|\n+|[^\w\s]")
_STRAIGHT = str.maketrans("“”‘’", "\"\"''")


def units(text: str) -> list[str]:
    return _UNIT.findall(text.lower().translate(_STRAIGHT))


class VoiceGap:
    """A distance from the training text, over that of the author's own test text."""

    def __init__(self, training: str, test: str) -> None:
        counts = Counter(units(training))
        self._classes = [unit for unit, _ in counts.most_common(CLASSES)]
        self._shares = self._shares_of(counts)
        own = units(test)
        starts = range(0, max(1, len(own) - SAMPLE_SIZE + 1), SAMPLE_SIZE // 4)
        self._own_distance = fmean(self._distance(own[start:]) for start in starts)

    def __call__(self, written: list[str]) -> float:
        return self._distance(written) / self._own_distance

    def _distance(self, sample: list[str]) -> float:
        """Return the Jensen-Shannon divergence of a sample's start."""
        shares = self._shares_of(Counter(sample[:SAMPLE_SIZE]))
        middle = (shares + self._shares) / 2
        sides = shares, self._shares
        return fmean(side[side > 0] @ np.log2(side[side > 0] / middle[side > 0]) for side in sides)

    def _shares_of(self, counts: Counter) -> np.ndarray:
        common = [counts[unit] for unit in self._classes]
        return np.array([*common, counts.total() - sum(common)]) / counts.total()
