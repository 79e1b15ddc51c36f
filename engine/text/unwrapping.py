"""Joins hard-wrapped prose into paragraphs, and leaves verse, lists and code alone.

A program that wraps text ends a line only when the next word would not fit: the break is forced.
A poet or a list ends it anywhere. So text is wrapped when nearly all of its mid-sentence breaks
were forced.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from engine.text.heuristics import (
    CJK,
    SENTENCE_ENDS,
    display_width,
    ends_clause,
    ends_sentence,
    fraction,
    is_capitalised,
    is_mid_sentence,
    looks_like_code,
    quantile,
    sample_evenly,
)

UNWRAPPED_NOTE = "Joined wrapped lines"

_Measure = Callable[[str], int]  # Gives a line's width, in characters or in columns.

# Bullets, numbers, headings, quoted mail, table rows and rules start a line of their own.
_LINE_MARKER = re.compile(r"\s*([-*+•◦▪‣] |\d{1,2}[.)] |#+ |[>|]|```|[-=*_~]{3})")
_BLANK_LINES = re.compile(r"(\n(?:\n+|\Z))")
_PADDING = re.compile(r"(?<=\S)  +")  # The spaces that justify a line.
_THAI_OR_LAO = re.compile("[\u0e00-\u0eff]")  # They have no full stop.
_HYPHENATED_AT_BREAK = re.compile(r"-(?<=[^\W\d]-)\n *(\w+)")
_LAST_WORD = re.compile(r"\w*$")
_FIRST_WORD = re.compile(r"\w*")
_BELOW_CJK = "\u2000"  # Comparing with this spares most text a regex search.


class _LineBreak(NamedTuple):
    line: str
    next_line: str


@dataclass(frozen=True)
class _WrapStyle:
    """How a text was wrapped."""

    measure: _Measure
    width: float
    forced_width: float  # A break was forced if the next word would have reached past this.
    indent: int  # Of the lines that continue a paragraph.
    justified: bool


def unwrap(text: str) -> str:
    """Join wrapped lines, or return `text` itself. It must have no trailing spaces."""
    style = _detect_wrapping(text)
    if style is None:
        return text
    joiner = LineJoiner(text)
    result = []
    # The added blank line makes any at the start of the text split off like the others.
    for block in _BLANK_LINES.split(f"\n\n{text}"):
        if "\n" not in block or block[0] == "\n":  # A single line, or the gap between two blocks.
            result.append(block)
        else:
            result.append(_unwrap_block(block.split("\n"), style, joiner))
    return "".join(result)[2:]


def _detect_wrapping(text: str) -> _WrapStyle | None:
    """Judge from a sample of its line breaks whether a text is wrapped prose, and how."""
    lines = text.split("\n")
    sampled = sample_evenly(range(len(lines) - 1), 200)
    breaks = [_LineBreak(lines[i], lines[i + 1]) for i in sampled if lines[i] and lines[i + 1]]
    if not breaks:
        return None
    sample = [each.line for each in breaks]
    if fraction(CJK.search, sample) > 0.5:
        # Some programs wrap Chinese and Japanese by columns, and others by characters.
        if _mode_count(map(display_width, sample)) > _mode_count(map(len, sample)):
            style = _fit_style(breaks, display_width, min_width=36)
        else:
            style = _fit_style(breaks, len, min_width=18)
    else:
        style = _fit_style([each for each in breaks if " " in each.line], len, min_width=36)
    if style is None or looks_like_code(sample):
        return None
    has_sentences = any(mark in text for mark in SENTENCE_ENDS) or _THAI_OR_LAO.search(text)
    return style if has_sentences else None


def _fit_style(breaks: list[_LineBreak], measure: _Measure, min_width: int) -> _WrapStyle | None:
    """Find the wrapping that explains these breaks, if any does."""

    def needed_width(each: _LineBreak) -> int:
        return _width_with_next_word(each.line, each.next_line, measure)

    mid_sentence = [
        each for each in breaks if is_mid_sentence(*each) and not _LINE_MARKER.match(each.next_line)
    ]
    width = quantile([measure(each.line) for each in mid_sentence if len(each.line) <= 160], 0.9)
    if width < min_width:
        return None
    near_width = 0.88 * width  # Allows for wrapping by hand, or in a proportional font.
    max_width = 1.2 * width

    mid_sentence = [each for each in mid_sentence if needed_width(each) > width / 2]
    needed = [needed_width(each) for each in mid_sentence if measure(each.line) < max_width]
    is_exact = fraction(lambda value: value > width, needed) > 0.97
    if width < 1.5 * min_width:  # Lines of verse are this long, so ask for more proof.
        is_wrapped = is_exact and len(needed) >= 8
    else:
        min_forced = max(min(2, len(breaks)), 0.85 * len(mid_sentence))
        is_wrapped = sum(1 for value in needed if value > near_width) >= min_forced
    if not is_wrapped:
        return None

    forced = [
        each for each in breaks if needed_width(each) > near_width and len(each.line) < max_width
    ]
    if not _breaks_like_prose(forced, width):
        return None

    def is_justified(each: _LineBreak) -> bool:
        return len(each.line) == width and _PADDING.search(each.line) is not None

    return _WrapStyle(
        measure,
        width,
        forced_width=width if is_exact else near_width,
        indent=int(quantile([_indent(each.next_line) for each in mid_sentence], 0.4)),
        justified=fraction(is_justified, mid_sentence) > 0.5,
    )


def _breaks_like_prose(forced: list[_LineBreak], width: float) -> bool:
    """Whether full lines end anywhere in a sentence, unlike verse or records of even length."""
    distinct = set(forced)
    same_start = _mode_count(each.next_line.lstrip()[:4] for each in distinct)
    if same_start > max(3, len(distinct) / 2):  # Records, such as the lines of a log.
        return False
    # German starts many a line with a noun. Narrow lines may be a play that has some prose.
    min_mid_sentence = 0.25 if width >= 64 else 0.4
    if fraction(lambda each: is_mid_sentence(*each), forced) < min_mid_sentence:
        return False
    punctuated = fraction(_ends_in_punctuation, [each.line for each in forced])
    return len(forced) <= 2 or punctuated <= 0.7


def _unwrap_block(lines: list[str], style: _WrapStyle, joiner: LineJoiner) -> str:
    """Join the forced breaks in a run of lines that has no blank line in it."""
    if _is_preformatted(lines, style):
        return "\n".join(lines)
    measure = style.measure
    nearly_full = 0.8 * style.width
    max_width = 1.2 * style.width
    margin = style.indent
    if lines[-1][0].isspace():  # The whole block may be indented, as a quotation is.
        margin = max(margin, min(map(_indent, lines)))

    pieces = lines.copy()  # Each line, and then whatever comes between it and the next.
    for index, next_line in enumerate(lines[1:]):
        line = lines[index]
        is_full = nearly_full < measure(line) < max_width
        if is_full and next_line[0].islower() and line[-1] not in "-—":
            pieces[index] += " "  # By far the commonest case, so it has a fast path.
            continue
        unindented = next_line.lstrip()
        if is_full and unindented[0].islower():
            joins = True
        elif measure(line) >= max_width or len(next_line) - len(unindented) > margin:
            joins = False  # The line is a whole paragraph, or an indent opens the next.
        elif not unindented[0].isalpha() and _LINE_MARKER.match(unindented):
            joins = False
        else:
            needed = _width_with_next_word(line, unindented, measure)
            is_forced = needed > style.forced_width
            joins = is_forced or (needed > nearly_full and is_mid_sentence(line, unindented))
        if joins:
            pieces[index] = joiner.with_separator(pieces[index], unindented)
            pieces[index + 1] = unindented
        else:
            pieces[index] += "\n"
    text = "".join(pieces)
    if style.justified and text.count("\n") < len(lines) - 1:
        return _PADDING.sub(" ", text)
    return text


def _is_preformatted(lines: list[str], style: _WrapStyle) -> bool:
    """Whether a block amid wrapped prose is a poem, a list or a piece of code."""
    first = lines[0]
    if lines[1][0].islower() and style.measure(first) > style.forced_width and "=" not in first:
        return False
    are_forced = (
        _width_with_next_word(line, next_line, style.measure) > style.forced_width
        for line, next_line in pairwise(lines)
    )
    if not any(are_forced):
        return True
    may_be_code = first[0] in " \t`" or "=" in first
    if may_be_code and looks_like_code(lines):
        return True
    if not all(map(is_capitalised, lines[1:])):
        return False
    if min(map(_indent, lines)) > style.indent:
        return True
    if fraction(_ends_in_punctuation, lines[:-1]) <= 0.5:
        return False
    # In prose, one or two lines in a row may start with a name by chance.
    # `any` has consumed the generator up to the first forced break, so this tests the rest.
    return len(lines) > 3 or not all(are_forced)


def _width_with_next_word(line: str, next_line: str, measure: _Measure) -> int:
    """How wide the line would be with one more word."""
    word = next_line.split(maxsplit=1)[0]
    if word[-1] > _BELOW_CJK and CJK.search(word):
        return measure(line + word[:2])  # Punctuation may not start a line, so two move together.
    return measure(line) + 1 + measure(word)


def _mode_count(values: Iterable[object]) -> int:
    """How often the commonest value occurs."""
    return max(Counter(values).values())


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _ends_in_punctuation(line: str) -> bool:
    return ends_sentence(line) or ends_clause(line)


class LineJoiner:
    """Decides what goes between two lines of a paragraph: a space, nothing, or one hyphen fewer.

    Dehyphenation goes by how the rest of `text` spells its words. A `typeset` text is taken to be
    hyphenated unless it shows otherwise.
    """

    def __init__(self, text: str, *, typeset: bool = False) -> None:
        self._text = text
        self._typeset = typeset

    def with_separator(self, line: str, next_line: str) -> str:
        """Return `line`, changed so that `next_line` can be put straight after it."""
        last = line[-1]
        first = next_line[0]
        if last == "-" and line[-2:-1].isalnum():
            return line[:-1] if self._hyphen_splits_word(line, next_line) else line
        # A dash that touches the word on one side touches the word on the other.
        if last in "-—" and line.rstrip("-—")[-1:].strip() and first.isalpha():
            return line
        if next_line.startswith("--") and next_line[2:3].strip("- ") and last.isalnum():
            return line
        if max(last, first) > _BELOW_CJK and CJK.search(line[-2:] + next_line[:2]):
            return line
        return line + " "

    def _hyphen_splits_word(self, line: str, next_line: str) -> bool:
        if not (line[-2].isalpha() and next_line[0].islower() and self._is_hyphenated):
            return False
        head = _matched_text(_LAST_WORD, line[-30:-1])
        tail = _matched_text(_FIRST_WORD, next_line)
        return f"{head}-{tail}".lower() not in self._compound_words

    @cached_property
    def _is_hyphenated(self) -> bool:
        """Whether the words broken at the ends of lines are written solid elsewhere."""
        votes = 0
        for match in islice(_HYPHENATED_AT_BREAK.finditer(self._text), 12):
            before = self._text[max(0, match.start() - 30) : match.start()]
            head = _matched_text(_LAST_WORD, before)
            tail = match[1]
            if head + tail in self._text:
                votes += 1
            if f"{head}-{tail}" in self._text:
                votes -= 1
        return votes >= 0 if self._typeset else votes >= 2

    @cached_property
    def _compound_words(self) -> set[str]:
        return set(re.findall(r"\b\w+-\w+", self._text.lower()))


def _matched_text(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.search(text)
    return match[0] if match else ""
