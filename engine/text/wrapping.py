"""Join hard-wrapped prose into paragraphs, and leave verse, lists and code alone.

A program that wraps text ends a line only when the next word would not fit. A poet or a list
ends it anywhere. So text is wrapped when nearly all of its mid-sentence breaks were forced.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from engine.text.joining import Joiner
from engine.text.signs import (
    STOPS,
    WIDE,
    columns,
    ends_clause,
    ends_sentence,
    is_capitalised,
    is_code,
    percentile,
    runs_on,
    share,
    spread,
)

Break = tuple[str, str]  # A line, and the one that follows it.

# Bullets, numbers, headings, quoted mail, table rows and rules start a line of their own.
_MARKER = re.compile(r"\s*([-*+•◦▪‣] |\d{1,2}[.)] |#+ |[>|]|```|[-=*_~]{3})")
_BLANK_LINES = re.compile(r"(\n(?:\n+|\Z))")
_GAPS = re.compile(r"(?<=\S)  +")
_THAI_OR_LAO = re.compile("[\u0e00-\u0eff]")  # They have no full stop.


@dataclass(frozen=True)
class _Layout:
    measure: Callable[[str], int]
    width: float
    full: float  # A line was ended by force if the next word would have reached past this.
    indent: int  # Of the lines that continue a paragraph.
    justified: bool


def unwrap(text: str) -> str:
    """Expects text that has no trailing spaces."""
    lines = text.split("\n")
    layout = _find_layout(lines, text)
    if layout is None:
        return text
    joiner = Joiner(text)
    result: list[str] = []
    for block in _BLANK_LINES.split(f"\n\n{text}"):
        is_one_line = "\n" not in block or block[0] == "\n"
        result.append(block if is_one_line else _join_block(block.split("\n"), layout, joiner))
    return "".join(result)[2:]


def _find_layout(lines: list[str], text: str) -> _Layout | None:
    places = spread(range(len(lines) - 1), 200)
    breaks = [(lines[i], lines[i + 1]) for i in places if lines[i] and lines[i + 1]]
    if not breaks:
        return None
    if share(lambda pair: WIDE.search(pair[0]), breaks) > 0.5:
        # Some programs wrap Chinese and Japanese by columns, and others by characters.
        measure = max(len, columns, key=lambda measure: _commonest(measure(a) for a, _ in breaks))
        layout = _fit(breaks, measure, narrowest=18 if measure is len else 36)
    else:
        layout = _fit([pair for pair in breaks if " " in pair[0]], len, narrowest=36)
    if layout is None or is_code([line for line, _ in breaks]):
        return None
    return layout if any(stop in text for stop in STOPS) or _THAI_OR_LAO.search(text) else None


def _fit(breaks: list[Break], measure: Callable[[str], int], narrowest: int) -> _Layout | None:
    """The layout that explains these breaks, if wrapping does."""
    inside = [pair for pair in breaks if runs_on(*pair) and not _MARKER.match(pair[1])]
    width = percentile([measure(line) for line, _ in inside if len(line) <= 160], 0.9)
    if width < narrowest:
        return None
    inside = [pair for pair in inside if _reach(*pair, measure) > width / 2]
    reaches = [_reach(*pair, measure) for pair in inside if measure(pair[0]) < 1.2 * width]
    exact = share(lambda reach: reach > width, reaches) > 0.97
    near = 0.88 * width
    if width < 1.5 * narrowest:  # Lines of verse are this long, so ask for more proof.
        forced = exact and len(reaches) >= 8
    else:
        needed = max(min(2, len(breaks)), 0.85 * len(inside))
        forced = sum(reach > near for reach in reaches) >= needed
    if not forced:
        return None

    full = [pair for pair in breaks if _reach(*pair, measure) > near and len(pair[0]) < 1.2 * width]
    alike = _commonest(following.lstrip()[:4] for _, following in set(full))
    # German starts many a line with a noun. Narrow lines may be a play that has some prose.
    if (
        share(lambda pair: runs_on(*pair), full) < (0.25 if width >= 64 else 0.4)
        or (len(full) > 2 and share(lambda pair: _is_punctuated(pair[0]), full) > 0.7)
        or alike > max(3, len(set(full)) / 2)  # Records, such as the lines of a log.
    ):
        return None
    return _Layout(
        measure,
        width,
        full=width if exact else near,
        indent=int(percentile([_indent(following) for _, following in inside], 0.4)),
        justified=share(lambda pair: len(pair[0]) == width and _GAPS.search(pair[0]), inside) > 0.5,
    )


def _join_block(lines: list[str], layout: _Layout, joiner: Joiner) -> str:
    if _keeps_its_lines(lines, layout):
        return "\n".join(lines)
    measure, nearly_full, longest = layout.measure, 0.8 * layout.width, 1.2 * layout.width
    margin = max(layout.indent, min(map(_indent, lines)) if lines[-1][0].isspace() else 0)
    pieces = lines.copy()  # Each line, and then whatever comes between it and the next.
    for index, following in enumerate(lines[1:]):
        line = lines[index]
        is_long = nearly_full < measure(line) < longest
        if is_long and following[0].islower() and line[-1] not in "-—":
            pieces[index] += " "  # By far the commonest case, so it has a short cut.
            continue
        start = following.lstrip()
        if is_long and start[0].islower():
            joins = True
        elif measure(line) >= longest or len(following) - len(start) > margin:
            joins = False  # The line is a whole paragraph, or an indent opens the next.
        elif not start[0].isalpha() and _MARKER.match(start):
            joins = False
        else:
            reach = _reach(line, start, measure)
            joins = reach > layout.full or (reach > nearly_full and runs_on(line, start))
        if joins:
            pieces[index : index + 2] = joiner.lead_in(pieces[index], start), start
        else:
            pieces[index] += "\n"
    text = "".join(pieces)
    is_joined = layout.justified and text.count("\n") < len(lines) - 1
    return _GAPS.sub(" ", text) if is_joined else text


def _keeps_its_lines(lines: list[str], layout: _Layout) -> bool:
    """Whether a block amid wrapped prose is a poem, a list or a piece of code."""
    if lines[1][0].islower() and layout.measure(lines[0]) > layout.full and "=" not in lines[0]:
        return False
    forced = (_reach(*pair, layout.measure) > layout.full for pair in pairwise(lines))
    if not any(forced) or ((lines[0][0] in " \t`" or "=" in lines[0]) and is_code(lines)):
        return True
    if not all(map(is_capitalised, lines[1:])):
        return False
    if min(map(_indent, lines)) > layout.indent:
        return True
    # In prose, one or two lines in a row may start with a name by chance.
    return share(_is_punctuated, lines[:-1]) > 0.5 and (len(lines) > 3 or not all(forced))


def _reach(line: str, following: str, measure: Callable[[str], int]) -> int:
    """How wide the line would be with one more word."""
    word = following.split(None, 1)[0]
    if word[-1] > "\u2000" and WIDE.search(word):
        return measure(line + word[:2])  # Punctuation may not start a line, so two move together.
    return measure(line) + 1 + measure(word)


def _commonest(values: Iterable[object]) -> int:
    """How often the commonest value occurs."""
    return max(Counter(values).values())


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_punctuated(line: str) -> bool:
    return ends_sentence(line) or ends_clause(line)
