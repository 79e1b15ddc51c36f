"""Which start is likely to write best, for a text and this computer. It needs no torch.

docs/training.md has the measurements behind the rules.
"""

import re
from enum import Enum, auto

from engine.bases.catalogue import BASES, LARGE_BASE, SMALL_BASE
from engine.errors import UnderstudyError
from engine.text.corpus import EOS, Corpus

# Together they make a fifth of English prose, and almost none of any other language.
_ENGLISH = re.compile(r"the|and|of|that|with|you|it|his|her|she|have|this|not|but|they")
_LETTER = re.compile(r"[^\W\d_]")
_LATIN = re.compile("[a-z\u00df-\u024f]")
_CYRILLIC = re.compile("[\u0430-\u045f]")
_LONG_LIST = 10_000  # Items. A new model learns so many better than a base does.


class Start(Enum):
    BEST = auto()  # Tune the small base, and write through the large one.
    QUICK = auto()  # Tune the small base, and write with that.
    SCRATCH = auto()


def recommend(corpus: Corpus) -> Start:
    return next((start for start in _ranked(corpus) if _has_room(start)), Start.SCRATCH)


def _ranked(corpus: Corpus) -> list[Start]:
    """List the starts that are likely to beat training from scratch, the best first."""
    step = len(corpus.data) // 16 + 1
    starts = range(0, len(corpus.data), step)
    parts = b" ".join(corpus.data[start : start + min(step, 2000)] for start in starts)
    sample = parts.decode(errors="ignore").replace(EOS, " ").lower()
    most_letters = 0.9 * len(_LETTER.findall(sample))
    latin = len(_LATIN.findall(sample))
    if corpus.form == "lines":
        is_short = corpus.data.count(EOS.encode()) < _LONG_LIST
        return [Start.QUICK] if is_short and latin > most_letters else []
    words = sample.split()
    if sum(bool(_ENGLISH.fullmatch(word)) for word in words) > 0.07 * len(words):
        return [Start.BEST, Start.QUICK]
    return [Start.BEST] if latin + len(_CYRILLIC.findall(sample)) > most_letters else []


def _has_room(start: Start) -> bool:
    from engine.bases.room import check_room  # Too slow to import before the window shows.

    try:
        check_room(BASES[SMALL_BASE], to_tune=True)
        if start is Start.BEST:
            check_room(BASES[LARGE_BASE], to_tune=False)
    except UnderstudyError:
        return False
    return True
