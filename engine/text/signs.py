"""Signs of what kind of writing a line or a text is, in any script."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from engine.text.work import T

# Chinese and Japanese, with their punctuation: no spaces, and two columns a character.
WIDE = re.compile("[\u2e80-\u2fdf\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f\U00020000-\U0003ffff]+")
STOPS = frozenset(".!?…。！？．؟۔।॥։።။។")
PAUSES = frozenset(",;:—–，、；：،؛")
OPENERS = "\"'‘“„‚«»‹([_*¿¡「『（"
CLOSERS = "\"'’”“»«›)]_*」』）"

_WIDE_LEAD_BYTES = range(0xE3, 0xEA)
_SPACE_OR_X = bytes(ord(" " if byte <= ord(" ") else "x") for byte in range(256))
_SOURCE_SUFFIX = re.compile(
    r"\.(py|[jt]sx?|[ch](pp)?|cc|cs|java|kt|go|rs|rb|php|swift|lua|gd|pl|r|hs|sh|bat|sql|css|xml"
    r"|ya?ml|toml|ini|lisp|el|asm)"
)
_CODE = re.compile(
    r"[{}]$|[)\]];$|\w\(.*\):?$|^\s*[\w.\[\]]+ ?[-+:]?= ?\S|==|=>|</\w+>$|^\s*(//|/\*|#include|#!)"
    r"|^\s*(import [\w.]+;?$|from [\w.]+ import |(def|class|fn|func|function) \w+ ?[(:])"
)


def share(test: Callable[[T], object], things: Sequence[T]) -> float:
    return sum(map(bool, map(test, things))) / len(things) if things else 0.0


def percentile(values: Sequence[float], rank: float) -> float:
    return sorted(values)[int(len(values) * rank)] if values else 0


def spread(things: Sequence[T], count: int) -> Sequence[T]:
    """About `count` things, taken evenly from first to last."""
    return things[:: max(1, len(things) // count)]


def ends_sentence(line: str) -> bool:
    return line.rstrip(CLOSERS)[-1:] in STOPS


def ends_clause(line: str) -> bool:
    return line.rstrip(CLOSERS)[-1:] in PAUSES


def is_capitalised(line: str) -> bool:
    return line.lstrip().lstrip(OPENERS)[:1].isupper() and not line.isupper()


def runs_on(line: str, following: str) -> bool:
    """Whether a sentence plainly carries on over the break between two lines."""
    return not ends_sentence(line) and not is_capitalised(following)


def is_code(lines: Sequence[str]) -> bool:
    return share(lambda line: len(line) < 200 and _CODE.search(line), spread(lines, 60)) > 0.15


def is_source_file(path: Path) -> bool:
    return _SOURCE_SUFFIX.fullmatch(path.suffix.lower()) is not None


def columns(line: str) -> int:
    """The width of Chinese or Japanese: three bytes make two columns, and one byte makes one."""
    return (len(line) + len(line.encode())) // 2


def count_words(text: str) -> int:
    """As in a word processor, each Chinese or Japanese character counts as a word."""
    data, wide = text.encode(), 0
    if any(byte in data for byte in _WIDE_LEAD_BYTES):
        spaced, runs = WIDE.subn(" ", text)
        data, wide = spaced.encode(), len(text) - len(spaced) + runs
    # Counting where words start is several times faster than making a list of them.
    return wide + (b" " + data).translate(_SPACE_OR_X).count(b" x")
