"""Layout analysis: turns the lines on a PDF's pages back into paragraphs and stanzas."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from engine.text.heuristics import (
    CJK,
    ends_sentence,
    fraction,
    is_mid_sentence,
    quantile,
    sample_evenly,
)
from engine.text.unwrapping import LineJoiner

_PAGE_NUMBER = re.compile(r"(?i:page )?[-–—\[( ]*(\d{1,4}|[ivx]{1,6})( ?(/|of) ?\d+)?[-–—\]) ]*")
_NUMBER = re.compile(r"\d{1,6}")
_BULLET = re.compile(r"[•◦▪‣\uf0b7]|\d{1,2}[.)] ")
_JUSTIFIED_TOLERANCE = 2  # Points by which a justified line may miss the margin.


@dataclass(frozen=True, slots=True)
class PdfLine:
    """A line of text, and its place in points from the bottom left of its page."""

    text: str
    page: int
    left: float
    right: float
    bottom: float
    height: float


class _ColumnEdges(NamedTuple):
    left: float
    right: float


def remove_headers_footers(pages: list[list[PdfLine]]) -> list[PdfLine]:
    """Leave out page numbers, and the lines that page after page has in its margins."""
    lines = [line for page in pages for line in page]
    spacing = _line_spacing(lines)
    usual_height = quantile([line.height for line in lines], 0.5)
    candidates = [line for page in pages for line in _lines_in_margins(page, spacing)]
    counts = Counter(key for line in candidates for key in _running_head_keys(line))
    min_count = 2 if len(pages) < 6 else 3

    def is_header_or_footer(line: PdfLine) -> bool:
        is_lowest = line.bottom <= min(other.bottom for other in pages[line.page])
        if is_lowest and _PAGE_NUMBER.fullmatch(line.text):
            return True
        is_heading = line.height > 1.25 * usual_height
        return not is_heading and any(counts[key] >= min_count for key in _running_head_keys(line))

    removed = set(filter(is_header_or_footer, candidates))
    body = [line for line in lines if line not in removed]
    return body or lines


def _lines_in_margins(page: list[PdfLine], spacing: float) -> set[PdfLine]:
    """Find the few lines at the top and at the foot of a page that stand clear of the rest."""
    if len(page) == 1:
        return set(page)
    bottom_up = sorted(page, key=lambda line: line.bottom)
    top_down = bottom_up[::-1]
    found = set()
    for outermost in (bottom_up[:4], top_down[:4]):
        for count, (line, inner) in enumerate(pairwise(outermost), start=1):
            if abs(line.bottom - inner.bottom) > 1.3 * spacing:
                found.update(outermost[:count])
                break
    return found


def _running_head_keys(line: PdfLine) -> set[Hashable]:
    """Make keys that a running head shares across pages.

    It stays at one height, and either repeats exactly or has a number in step with the pages.
    """
    level = round(line.bottom / 4)
    keys: set[Hashable] = {(line.text, level)}
    for number in _NUMBER.findall(line.text):
        keys.add((int(number) - line.page, level))
    return keys


def reflow(lines: list[PdfLine]) -> str:
    """Join the lines that reach the margin, and put a blank line where the page shows a gap."""
    if fraction(_is_right_to_left, sample_evenly(lines, 100)) > 0.5:
        lines = [replace(line, left=-line.right, right=-line.left) for line in lines]
    spacing = _line_spacing(lines)
    wrapped = _find_wrapped_lines(lines, spacing)
    joiner = LineJoiner("\n".join(line.text for line in lines), typeset=True)
    pieces = []
    for index, (line, next_line) in enumerate(pairwise(lines)):
        if index in wrapped:
            pieces.append(joiner.with_separator(line.text, next_line.text))
            continue
        ends_paragraph = index - 1 in wrapped
        precedes_paragraph = index + 1 in wrapped and ends_sentence(line.text)
        ends_page = line.page != next_line.page and ends_sentence(line.text)
        if ends_paragraph or precedes_paragraph or ends_page or _has_gap(line, next_line, spacing):
            pieces.append(line.text + "\n\n")
        else:
            pieces.append(line.text + "\n")
    pieces.append(lines[-1].text)
    return "".join(pieces)


def _find_wrapped_lines(lines: list[PdfLine], spacing: float) -> set[int]:
    """Find the indices of the lines whose paragraph carries on in the next."""
    columns = _column_edges(lines)
    slack = [column.right - line.right for line, column in zip(lines, columns, strict=True)]
    mid_sentence = {
        index
        for index, (line, next_line) in enumerate(pairwise(lines))
        if is_mid_sentence(line.text, next_line.text)
        and line.right - line.left > slack[index]  # It fills over half of its column.
        and not _has_gap(line, next_line, spacing)
    }
    mid_sentence_slack = [abs(slack[index]) for index in mid_sentence]
    is_justified = fraction(lambda gap: gap < _JUSTIFIED_TOLERANCE, mid_sentence_slack) > 0.7

    full: set[int] = set()
    for index, (line, next_line) in enumerate(pairwise(lines)):
        is_short = len(line.text) <= 24 and not CJK.search(line.text[10:])
        if is_short or _has_gap(line, next_line, spacing) or _BULLET.match(next_line.text):
            continue
        column_width = columns[index].right - columns[index].left
        max_slack = _first_word_width(next_line) + 0.12 * column_width
        if ends_sentence(line.text):  # It may end its paragraph, so it must be really full.
            max_slack = _JUSTIFIED_TOLERANCE if is_justified else max_slack - 0.08 * column_width
            next_is_indented = next_line.left - columns[index + 1].left > 0.6 * line.height
            in_block_quote = index - 1 in full and abs(line.left - next_line.left) < 1
            if next_is_indented and not in_block_quote:
                continue
        if slack[index] < max_slack:
            full.add(index)
    # The longest lines of a poem reach the margin too, but few of them end in mid-sentence.
    is_prose = len(full & mid_sentence) >= max(0.4 * len(full), 0.7 * len(mid_sentence))
    return full if is_prose else set()


def _first_word_width(line: PdfLine) -> float:
    word = line.text[:1] if CJK.match(line.text) else line.text.split()[0]
    return (line.right - line.left) * (len(word) + 1) / len(line.text)


def _column_edges(lines: list[PdfLine]) -> list[_ColumnEdges]:
    """Find, for each line, the edges of the column that it stands in."""
    text_left = quantile([line.left for line in lines], 0.05)
    text_right = quantile([line.right for line in lines], 0.95)
    middle = (text_left + text_right) / 2
    crossing_middle = Counter(line.page for line in lines if line.left < middle < line.right)
    right_of_middle = Counter(line.page for line in lines if line.left >= middle)
    two_column_pages = {
        page for page, count in right_of_middle.items() if count > max(3, crossing_middle[page])
    }

    def column_key(line: PdfLine) -> Hashable:
        side = line.left >= middle if line.page in two_column_pages else None
        return side, line.page % 2  # Facing pages mirror their margins.

    lines_by_column = defaultdict(list)
    for line in lines:
        lines_by_column[column_key(line)].append(line)
    edges = {
        key: _ColumnEdges(
            left=quantile([line.left for line in column], 0.1),
            right=quantile([line.right for line in column], 0.93),
        )
        for key, column in lines_by_column.items()
    }
    return [edges[column_key(line)] for line in lines]


def _line_spacing(lines: list[PdfLine]) -> float:
    """Estimate the usual distance from one line down to the next, within a paragraph."""
    height = quantile([line.height for line in lines], 0.5)
    distances = []
    distances_in_prose = []
    for line, next_line in pairwise(lines):
        distance = line.bottom - next_line.bottom
        if height / 2 < distance < 3 * height:
            distances.append(distance)
            if len(line.text) > 30 and is_mid_sentence(line.text, next_line.text):
                distances_in_prose.append(distance)
    if len(distances_in_prose) > 5:
        distances = distances_in_prose
    return quantile(distances, 0.3) or 1.2 * height


def _has_gap(line: PdfLine, next_line: PdfLine, spacing: float) -> bool:
    """Whether extra space, or a change of font size, sets two lines apart."""
    if line.page == next_line.page and line.bottom - next_line.bottom > 1.2 * spacing:
        return True
    changes_size = max(line.height, next_line.height) > 1.3 * min(line.height, next_line.height)
    return changes_size and not is_mid_sentence(line.text, next_line.text)


def _is_right_to_left(line: PdfLine) -> bool:
    middle_character = line.text[len(line.text) // 2]
    return unicodedata.bidirectional(middle_character) in ("R", "AL")
