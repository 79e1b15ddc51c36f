"""Undo typesetting: turn lines on pages back into paragraphs and stanzas."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import pairwise

from engine.text.joining import Joiner
from engine.text.signs import WIDE, ends_sentence, percentile, runs_on, share, spread

_PAGE_NUMBER = re.compile(r"(?i:page )?[-–—\[( ]*(\d{1,4}|[ivx]{1,6})( ?(/|of) ?\d+)?[-–—\]) ]*")
_NUMBER = re.compile(r"\d{1,6}")
_BULLET = re.compile(r"[•◦▪‣\uf0b7]|\d{1,2}[.)] ")


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    page: int
    left: float
    right: float
    bottom: float  # Measured upwards.
    height: float


def drop_furniture(pages: list[list[Line]]) -> list[Line]:
    """Leave out page numbers, and the lines that page after page has in its margins."""
    lines = [line for page in pages for line in page]
    leading = _leading(lines)
    height = percentile([line.height for line in lines], 0.5)
    margins = [line for page in pages for line in _in_margins(page, leading)]
    repeats = Counter(key for line in margins for key in _repeat_keys(line))
    needed = 2 if len(pages) < 6 else 3

    def is_furniture(line: Line) -> bool:
        is_last = line.bottom <= min(other.bottom for other in pages[line.page])
        if is_last and _PAGE_NUMBER.fullmatch(line.text):
            return True
        is_heading = line.height > 1.25 * height
        return not is_heading and any(repeats[key] >= needed for key in _repeat_keys(line))

    furniture = set(filter(is_furniture, margins))
    return [line for line in lines if line not in furniture] or lines


def flow(lines: list[Line]) -> str:
    """Join the lines that reach the margin, and put a blank line where the page shows a gap."""
    if share(_is_right_to_left, spread(lines, 100)) > 0.5:
        lines = [replace(line, left=-line.right, right=-line.left) for line in lines]
    leading = _leading(lines)
    wrapped = _find_wrapped(lines, leading)
    joiner = Joiner("\n".join(line.text for line in lines), typeset=True)
    pieces = []
    for index, (line, following) in enumerate(pairwise(lines)):
        if index in wrapped:
            pieces.append(joiner.lead_in(line.text, following.text))
            continue
        beside_prose = index - 1 in wrapped or (index + 1 in wrapped and ends_sentence(line.text))
        turns_page = line.page != following.page and ends_sentence(line.text)
        apart = beside_prose or turns_page or _is_apart(line, following, leading)
        pieces.append(line.text + ("\n\n" if apart else "\n"))
    return "".join([*pieces, lines[-1].text])


def _find_wrapped(lines: list[Line], leading: float) -> set[int]:
    """The indices of the lines whose paragraph carries on in the next."""
    edges = _column_edges(lines)
    spare = [right - line.right for line, (_, right) in zip(lines, edges, strict=True)]
    inside = {  # The long lines that end in mid-sentence.
        index
        for index, (line, following) in enumerate(pairwise(lines))
        if runs_on(line.text, following.text)
        and line.right - line.left > spare[index]
        and not _is_apart(line, following, leading)
    }
    justified = share(lambda index: abs(spare[index]) < 2, list(inside)) > 0.7

    full: set[int] = set()
    for index, (line, following) in enumerate(pairwise(lines)):
        is_short = len(line.text) <= 24 and not WIDE.search(line.text[10:])
        if is_short or _is_apart(line, following, leading) or _BULLET.match(following.text):
            continue
        left, right = edges[index]
        room = _first_word_width(following) + 0.12 * (right - left)
        if ends_sentence(line.text):  # It may end its paragraph, so it must be really full.
            room = 2 if justified else room - 0.08 * (right - left)
            in_quotation = index - 1 in full and abs(line.left - following.left) < 1
            if following.left - edges[index + 1][0] > 0.6 * line.height and not in_quotation:
                continue
        if spare[index] < room:
            full.add(index)
    # The longest lines of a poem reach the margin too, but few of them end in mid-sentence.
    return full if len(full & inside) >= max(0.4 * len(full), 0.7 * len(inside)) else set()


def _first_word_width(line: Line) -> float:
    word = line.text[:1] if WIDE.match(line.text) else line.text.split()[0]
    return (line.right - line.left) * (len(word) + 1) / len(line.text)


def _column_edges(lines: list[Line]) -> list[tuple[float, float]]:
    """The left and right edge of the column that each line stands in."""
    middle = (
        percentile([line.left for line in lines], 0.05)
        + percentile([line.right for line in lines], 0.95)
    ) / 2
    crossing = Counter(line.page for line in lines if line.left < middle < line.right)
    beyond = Counter(line.page for line in lines if line.left >= middle)
    two_columns = {page for page in beyond if beyond[page] > max(3, crossing[page])}

    def column(line: Line) -> Hashable:
        side = line.left >= middle if line.page in two_columns else None
        return side, line.page % 2  # Facing pages mirror their margins.

    members = defaultdict(list)
    for line in lines:
        members[column(line)].append(line)
    edges = {
        key: (
            percentile([line.left for line in group], 0.1),
            percentile([line.right for line in group], 0.93),
        )
        for key, group in members.items()
    }
    return [edges[column(line)] for line in lines]


def _leading(lines: list[Line]) -> float:
    """The usual distance from one line down to the next."""
    height = percentile([line.height for line in lines], 0.5)
    pairs = [(a, b) for a, b in pairwise(lines) if height / 2 < a.bottom - b.bottom < 3 * height]
    prose = [(a, b) for a, b in pairs if len(a.text) > 30 and runs_on(a.text, b.text)]
    steps = [a.bottom - b.bottom for a, b in (prose if len(prose) > 5 else pairs)]
    return percentile(steps, 0.3) or 1.2 * height


def _is_apart(line: Line, following: Line, leading: float) -> bool:
    resized = max(line.height, following.height) > 1.3 * min(line.height, following.height)
    gap = line.page == following.page and line.bottom - following.bottom > 1.2 * leading
    return gap or (resized and not runs_on(line.text, following.text))


def _in_margins(page: list[Line], leading: float) -> set[Line]:
    """The few lines at the top and at the foot of a page that stand clear of the rest."""
    ordered = sorted(page, key=lambda line: line.bottom)
    found = set(ordered) if len(ordered) == 1 else set()
    for edge in (ordered[:4], ordered[:-5:-1]):
        for count, (line, inner) in enumerate(pairwise(edge), 1):
            if abs(line.bottom - inner.bottom) > 1.3 * leading:
                found.update(edge[:count])
                break
    return found


def _repeat_keys(line: Line) -> set[Hashable]:
    """A running head repeats exactly, or holds a number that keeps step with the pages."""
    level = round(line.bottom / 4)
    steps = (int(number) - line.page for number in _NUMBER.findall(line.text))
    return {(line.text, level), *((step, level) for step in steps)}


def _is_right_to_left(line: Line) -> bool:
    return unicodedata.bidirectional(line.text[len(line.text) // 2]) in ("R", "AL")
