"""Which start is likely to write best, for a text and this computer. It needs no torch."""

from enum import Enum, auto

from engine.text.corpus import EOS, Corpus

# Together they make a fifth of English prose, and almost none of any other language.
_ENGLISH = frozenset(b"the and of that with you it his her she have this not but they".split())


class Start(Enum):
    BEST = auto()  # Tune the small base, and write through the large one.
    QUICK = auto()  # Tune the small base, and write with that.
    SCRATCH = auto()


def recommend(corpus: Corpus) -> Start:
    step = len(corpus.data) // 16 + 1
    starts = range(0, len(corpus.data), step)
    sample = b" ".join(corpus.data[start : start + min(step, 2000)] for start in starts)
    words = sample.replace(EOS.encode(), b" ").lower().split()
    is_english = sum(word in _ENGLISH for word in words) > 0.07 * len(words)
    return Start.BEST if is_english else Start.SCRATCH
