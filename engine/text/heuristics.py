"""Cheap tests and measures of what kind of writing a line or a text is, in any script."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

# Chinese and Japanese, with their punctuation: no spaces, and two columns a character.
CJK = re.compile("[\u2e80-\u2fdf\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f\U00020000-\U0003ffff]+")
SENTENCE_ENDS = frozenset(".!?…。！？．؟۔।॥։።။។")
_CLAUSE_ENDS = frozenset(",;:—–，、；：،؛")
_OPENING_MARKS = "\"'‘“„‚«»‹([_*¿¡「『（"
_CLOSING_MARKS = "\"'’”“»«›)]_*」』）"

_CJK_LEAD_BYTES = range(0xE3, 0xEA)  # In UTF-8.
# Translates whitespace to " ", and every other byte to "x".
_SPACE_OR_X = bytes(ord(" " if byte <= ord(" ") else "x") for byte in range(256))
_SOURCE_CODE_SUFFIX = re.compile(
    r"\.(py|[jt]sx?|[ch](pp)?|cc|cs|java|kt|go|rs|rb|php|swift|lua|gd|pl|r|hs|sh|bat|sql|css|xml"
    r"|ya?ml|toml|ini|lisp|el|asm)"
)
_CODE_SYNTAX = re.compile(
    r"[{}]$|[)\]];$|\w\(.*\):?$|^\s*[\w.\[\]]+ ?[-+:]?= ?\S|==|=>|</\w+>$|^\s*(//|/\*|#include|#!)"
    r"|^\s*(import [\w.]+;?$|from [\w.]+ import |(def|class|fn|func|function) \w+ ?[(:])"
)


def fraction[T](predicate: Callable[[T], object], values: Sequence[T]) -> float:
    """The fraction of the values for which `predicate` holds, or 0 if there are none."""
    if not values:
        return 0.0
    return sum(1 for value in values if predicate(value)) / len(values)


def quantile(values: Sequence[float], q: float) -> float:
    """The value that the fraction `q` of the values lie below, or 0 if there are none."""
    return sorted(values)[int(len(values) * q)] if values else 0


def sample_evenly[T](values: Sequence[T], count: int) -> Sequence[T]:
    """Take about `count` values, evenly spaced from first to last."""
    step = max(1, len(values) // count)
    return values[::step]


def ends_sentence(line: str) -> bool:
    return line.rstrip(_CLOSING_MARKS)[-1:] in SENTENCE_ENDS


def ends_clause(line: str) -> bool:
    return line.rstrip(_CLOSING_MARKS)[-1:] in _CLAUSE_ENDS


def is_capitalised(line: str) -> bool:
    """Whether a line starts with a capital, and is not all capitals."""
    return line.lstrip().lstrip(_OPENING_MARKS)[:1].isupper() and not line.isupper()


def is_mid_sentence(line: str, next_line: str) -> bool:
    """Whether a sentence plainly carries on over the break between two lines."""
    return not ends_sentence(line) and not is_capitalised(next_line)


def looks_like_code(lines: Sequence[str]) -> bool:
    return fraction(_has_code_syntax, sample_evenly(lines, 60)) > 0.15


def _has_code_syntax(line: str) -> bool:
    return len(line) < 200 and _CODE_SYNTAX.search(line) is not None


def is_source_code_file(path: Path) -> bool:
    return _SOURCE_CODE_SUFFIX.fullmatch(path.suffix.lower()) is not None


def display_width(line: str) -> int:
    """Estimate a line's width in columns: one for an ASCII character, two for a CJK one."""
    return (len(line) + len(line.encode())) // 2


def count_words(text: str) -> int:
    """Count words as a word processor does: each Chinese or Japanese character is one."""
    data = text.encode()
    cjk_characters = 0
    if any(byte in data for byte in _CJK_LEAD_BYTES):
        without_cjk, spaces_added = CJK.subn(" ", text)
        cjk_characters = len(text) - len(without_cjk) + spaces_added
        data = without_cjk.encode()
    # Counting where words start is several times faster than making a list of them.
    word_starts = (b" " + data).translate(_SPACE_OR_X).count(b" x")
    return cjk_characters + word_starts
