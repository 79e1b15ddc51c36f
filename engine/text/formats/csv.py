"""Reads the rows of a CSV file, whatever its delimiter, with or without a title and a header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from engine.text.documents import UnreadableError, add_note, pluralise
from engine.text.formats.tables import TableRow, is_column_name, is_writing
from engine.text.heuristics import ends_sentence, fraction, quantile
from engine.text.progress import split_sections

_Cells = list[str]  # One row.
_Dialect = dict[str, Any]  # Keyword arguments for `csv.reader`.

_SAMPLE_ROWS = 200
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=."?\n')
# Between equals the earlier wins, so the delimiters that are rare in prose come first.
_DIALECTS: tuple[_Dialect, ...] = (
    *({"delimiter": delimiter} for delimiter in "\t;|,"),
    *({"delimiter": delimiter, "escapechar": "\\"} for delimiter in "\t;|,"),
    *({"delimiter": delimiter, "quoting": csv.QUOTE_NONE} for delimiter in "\t|"),
)
# A delimiter that text never has makes each row one cell.
_ONE_COLUMN: _Dialect = {"delimiter": "\x1f"}
_ONE_COLUMN_UNQUOTED: _Dialect = {"delimiter": "\x1f", "quoting": csv.QUOTE_NONE}


def read_csv_rows(text: str, notes: list[str]) -> Iterator[TableRow]:
    """Yield the rows below any title and header. Columns without a name are numbered."""
    csv.field_size_limit(2**31 - 1)  # A cell may hold a whole book.
    separator_line = _EXCEL_SEPARATOR_LINE.match(text)
    if separator_line:
        text = text[separator_line.end() :]
    dialect, column_count = _sniff_dialect(text)
    rows = _parse(text, dialect)
    first_rows = list(islice(rows, _SAMPLE_ROWS))
    if not first_rows:
        return
    start = _find_table_start(first_rows, column_count)
    if start:
        add_note(notes, f"Left out {pluralise(start, 'line')} above the table")
    has_header = _is_header(first_rows[start], below=first_rows[start + 1 :])
    header = first_rows[start] if has_header else []
    names = _name_columns(header, column_count)
    last = column_count - 1
    for row in chain(first_rows[start:], rows):
        if len(row) > column_count and any(row[column_count:]):
            # The last cell has a delimiter in it, but no quotes round it.
            row[last:] = [dialect["delimiter"].join(row[last:])]
            add_note(notes, "Added surplus cells to the last column")
        if row != header:  # Exports that were pasted together repeat it.
            yield dict(zip(names, row, strict=False))


def _parse(text: str, dialect: _Dialect) -> Iterator[_Cells]:
    """Yield the rows that are not blank."""
    lines = chain.from_iterable(map(io.StringIO, split_sections(text)))
    delimiter = re.escape(dialect["delimiter"])
    has_space_before_quote = re.search(f'^[^"]*{delimiter} +"', text[:2000]) is not None
    reader = csv.reader(lines, strict=True, skipinitialspace=has_space_before_quote, **dialect)
    line_number = 1
    try:
        for row in reader:
            if "".join(row).strip():
                yield row
            line_number = reader.line_num + 1
    except csv.Error as error:
        cause = f"has a stray quotation mark in the row at line {line_number}"
        raise UnreadableError(cause) from error


def _sniff_dialect(text: str) -> tuple[_Dialect, int]:
    """Find the dialect that puts the most text into rows of one length, and that length.

    `csv.Sniffer` is misled by titles, and by the commas in prose.
    """
    best = None
    best_score = 0.0
    for dialect in _DIALECTS:
        rows: list[_Cells] = []
        with suppress(UnreadableError):  # The rows before the error are kept.
            rows.extend(islice(_parse(text, dialect), _SAMPLE_ROWS))
        consistency, column_count = _measure_consistency(rows)
        score = consistency * len(rows) ** 0.1  # A dialect that failed early has proved less.
        if consistency > 0.6 and score > 1.001 * best_score:
            best = (dialect, column_count)
            best_score = score
    if best is not None:
        return best
    try:
        list(islice(_parse(text, _ONE_COLUMN), _SAMPLE_ROWS))
    except UnreadableError:
        return _ONE_COLUMN_UNQUOTED, 1
    return _ONE_COLUMN, 1


def _measure_consistency(rows: list[_Cells]) -> tuple[float, int]:
    """Score how well the rows agree on having two columns or more, and say how many.

    The score is from 0 to 1, plus 1 if there is a header, which settles it even for ragged rows.
    """
    for index, row in enumerate(rows[:10]):
        if len(row) > 1 and any(map(is_column_name, row)) and all(len(cell) < 40 for cell in row):
            lengths = [len(other) for other in rows[index:]]
            return 1 + lengths.count(len(row)) / len(lengths), len(row)
    if not rows:
        return 0, 1
    has_one_column_header = len(rows[0]) == 1 and is_column_name(rows[0][0])
    if has_one_column_header and _is_split_prose(rows[1:]):
        return 0, 1
    weights: Counter[int] = Counter()
    for row in rows:
        characters = sum(map(len, row)) + len(row)
        weights[len(row)] += min(200, characters)  # Titles weigh little.
    column_count, weight = weights.most_common(1)[0]
    if column_count <= 1 or _is_split_prose(rows):
        return 0, column_count
    return weight / weights.total(), column_count


def _is_split_prose(rows: list[_Cells]) -> bool:
    """Whether the delimiters are only punctuation: words before each one, and a space after."""
    split_rows = [row for row in rows if len(row) > 1]
    return fraction(lambda row: is_writing(row[0]) and row[1].startswith(" "), split_rows) > 0.9


def _find_table_start(rows: list[_Cells], column_count: int) -> int:
    """Find the index of the table's first row, below any title."""
    if column_count == 1:
        for index, row in enumerate(rows[:3]):
            if is_column_name(row[0]) and all(" " in above[0] for above in rows[:index]):
                return index
        return 0

    # A spreadsheet pads a title with empty cells, so look for the first row that is filled.
    usually_filled = quantile([_count_filled(row) for row in rows], 0.5)
    for index, row in enumerate(rows[:20]):
        # A header may leave out the name of the first column, which numbers the rows.
        min_filled = usually_filled if row[0] else usually_filled - 1
        if len(row) >= column_count and any(row[1:]) and _count_filled(row) >= min_filled:
            only_titles_above = not any(any(above[1:]) for above in rows[:index])
            if only_titles_above or _is_header(row, below=rows[index + 1 :]):
                return index
            return 0
    return 0


def _count_filled(row: _Cells) -> int:
    return len(row) - row.count("")


def _is_header(row: _Cells, below: list[_Cells]) -> bool:
    """Whether a row has a common column name, or a cell that is unlike those under it."""
    cells = {index: cell.strip() for index, cell in enumerate(row) if cell.strip()}
    if any(len(cell) > 60 for cell in cells.values()):
        return False
    if any(is_column_name(cell) for cell in cells.values()):
        return True
    if not all(cell[0].isalpha() or is_writing(cell) for cell in cells.values()):
        return False
    for index, cell in cells.items():
        column = [other[index] for other in below if len(other) > index and other[index]]
        is_word_above_data = column and is_writing(cell) and fraction(is_writing, column) < 0.2
        is_much_shorter = 3 * len(cell) < quantile([len(other) for other in column], 0.3)
        if is_word_above_data or (is_much_shorter and not ends_sentence(cell)):
            return True
    return False


def _name_columns(header: _Cells, column_count: int) -> list[str]:
    """Give each column a name of its own, numbering those that are missing or repeated."""
    names: dict[str, None] = {}  # An ordered set.
    padded_header = header + [""] * column_count
    for number, cell in enumerate(padded_header[:column_count], start=1):
        name = " ".join(cell.split()) or f"Column {number}"
        if name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)
