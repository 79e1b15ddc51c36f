"""The text column of a table, whether it is stored as CSV or as JSON."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from engine.text.formats.columns import choose_column
from engine.text.tidying import clean, note, unify_line_ends
from engine.text.work import Work, counted

Record = dict[str, str]  # A row's cells, by the names of their columns.

_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    column: str
    rows: tuple[str, ...]


def read_table(
    records: Iterator[Record], size: int, wanted: str | None, notes: list[str], *, verbatim: bool
) -> Work[Table]:
    """`size` is the length of the whole table in characters, to measure progress by."""
    head = list(islice(records, _SAMPLE_ROWS))
    sample = defaultdict(list)
    for record in head:
        for name, cell in record.items():
            sample[name].append(cell)
    column = choose_column(sample, wanted)

    rows = []
    done = empty = 0
    for index, record in enumerate(chain(head, records)):
        if index % _SAMPLE_ROWS == 0:
            yield min(1, done / size)
        cell = unify_line_ends(record.get(column, ""))
        done += len(cell)
        cell = cell.replace("\0", "") if verbatim else clean(cell, notes).strip()
        if cell.strip():
            rows.append(cell)
        else:
            empty += 1
    if empty:
        note(notes, f"Left out {counted(empty, 'row')} with no text")
    return Table(tuple(sample), column, tuple(rows))
