"""The rows of a CSV file, whatever its delimiter, with or without a title and a header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from engine.text.formats.columns import is_column_name, is_writing
from engine.text.formats.tables import Record
from engine.text.signs import ends_sentence, percentile, share
from engine.text.tidying import note
from engine.text.work import Unreadable, counted, sections

Row = list[str]
Dialect = dict[str, Any]

_SAMPLE_ROWS = 200
_EXCEL_HINT = re.compile(r'"?sep=."?\n')
# Between equals the earlier wins, so the delimiters that are rare in prose come first.
_DIALECTS: tuple[Dialect, ...] = (
    *({"delimiter": delimiter} for delimiter in "\t;|,"),
    *({"delimiter": delimiter, "escapechar": "\\"} for delimiter in "\t;|,"),
    *({"delimiter": delimiter, "quoting": csv.QUOTE_NONE} for delimiter in "\t|"),
)
_ONE_COLUMN: tuple[Dialect, ...] = (
    {"delimiter": "\x1f"},
    {"delimiter": "\x1f", "quoting": csv.QUOTE_NONE},
)


def csv_records(text: str, notes: list[str]) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)  # A cell may hold a whole book.
    if hint := _EXCEL_HINT.match(text):
        text = text[hint.end() :]
    dialect, width = _sniff(text)
    rows = _rows(text, dialect)
    head = list(islice(rows, _SAMPLE_ROWS))
    if not head:
        return
    start = _first_row(head, width)
    if start:
        note(notes, f"Left out {counted(start, 'line')} above the table")
    header = head[start] if _is_header(head[start], head[start + 1 :]) else []
    names = _name_columns(header, width)
    for row in chain(head[start:], rows):
        if len(row) > width and any(row[width:]):  # The last cell has a delimiter, but no quotes.
            row[width - 1 :] = [dialect["delimiter"].join(row[width - 1 :])]
            note(notes, "Added surplus cells to the last column")
        if row != header:  # Exports that were pasted together repeat it.
            yield dict(zip(names, row, strict=False))


def _rows(text: str, dialect: Dialect) -> Iterator[Row]:
    lines = chain.from_iterable(map(io.StringIO, sections(text)))
    padded = re.search(f'^[^"]*{re.escape(dialect["delimiter"])} +"', text[:2000]) is not None
    reader = csv.reader(lines, strict=True, skipinitialspace=padded, **dialect)
    line = 1
    try:
        for row in reader:
            if "".join(row).strip():
                yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(f"has a stray quotation mark in the row at line {line}") from error


def _sniff(text: str) -> tuple[Dialect, int]:
    """The dialect that puts the most text into rows of one width, and that width.

    The standard sniffer is misled by titles, and by the commas in prose.
    """
    best: tuple[float, Dialect, int] | None = None
    for dialect in _DIALECTS:
        rows: list[Row] = []
        with suppress(Unreadable):
            rows += islice(_rows(text, dialect), _SAMPLE_ROWS)
        fit, width = _fit(rows)
        score = fit * len(rows) ** 0.1  # A dialect that failed early has proved less.
        if fit > 0.6 and (best is None or score > 1.001 * best[0]):
            best = score, dialect, width
    if best:
        return best[1:]
    with suppress(Unreadable):
        list(islice(_rows(text, _ONE_COLUMN[0]), _SAMPLE_ROWS))
        return _ONE_COLUMN[0], 1
    return _ONE_COLUMN[1], 1


def _fit(rows: list[Row]) -> tuple[float, int]:
    """How well the rows agree on a width of two cells or more, and that width."""
    for index, row in enumerate(rows[:10]):
        if len(row) > 1 and any(map(is_column_name, row)) and all(len(cell) < 40 for cell in row):
            below = rows[index:]  # A header settles the width, even if rows are ragged.
            return 1 + share(lambda other: len(other) == len(row), below), len(row)  # noqa: B023
    if not rows or (len(rows[0]) == 1 and is_column_name(rows[0][0]) and _is_prose(rows[1:])):
        return 0, 1
    weights: Counter[int] = Counter()
    for row in rows:
        weights[len(row)] += min(200, sum(map(len, row)) + len(row))  # Titles weigh little.
    width, weight = weights.most_common(1)[0]
    return (weight / weights.total() if width > 1 and not _is_prose(rows) else 0), width


def _is_prose(rows: list[Row]) -> bool:
    """Whether the delimiters are only punctuation: words before each one, and a space after."""
    split = [row for row in rows if len(row) > 1]
    return share(lambda row: is_writing(row[0]) and row[1].startswith(" "), split) > 0.9


def _first_row(rows: list[Row], width: int) -> int:
    """Where the table starts, below any title. A spreadsheet pads a title with empty cells."""
    usual = percentile([sum(map(bool, row)) for row in rows], 0.5)
    for index, row in enumerate(rows[:20]):
        if width == 1:
            if is_column_name(row[0]) and index < 3 and all(" " in row[0] for row in rows[:index]):
                return index
        elif len(row) >= width and any(row[1:]) and sum(map(bool, row)) >= usual - (not row[0]):
            return index if index == 0 or _is_title(rows[:index], row, rows[index + 1 :]) else 0
    return 0


def _is_title(above: list[Row], first: Row, below: list[Row]) -> bool:
    return _is_header(first, below) or not any(any(row[1:]) for row in above)


def _is_header(row: Row, below: list[Row]) -> bool:
    cells = [(index, cell.strip()) for index, cell in enumerate(row) if cell.strip()]
    if any(len(cell) > 60 for _, cell in cells):
        return False
    if any(is_column_name(cell) for _, cell in cells):
        return True
    if not all(cell[0].isalpha() or is_writing(cell) for _, cell in cells):
        return False
    for index, cell in cells:  # A name is unlike the cells under it.
        column = [other[index] for other in below if len(other) > index and other[index]]
        if column and is_writing(cell) and share(is_writing, column) < 0.2:
            return True
        if not ends_sentence(cell) and 3 * len(cell) < percentile(list(map(len, column)), 0.3):
            return True
    return False


def _name_columns(header: Row, width: int) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate((header + [""] * width)[:width], 1):
        name = " ".join(cell.split()) or f"Column {number}"
        names[f"{name} ({number})" if name in names else name] = None
    return list(names)
