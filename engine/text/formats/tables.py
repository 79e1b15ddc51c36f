"""Chooses and reads the column of a table that holds the writing, whether in CSV or in JSON."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from engine.text.charsets import normalise_line_ends
from engine.text.cleaning import clean_characters
from engine.text.documents import UnreadableError, add_note, pluralise
from engine.text.progress import WithProgress

TableRow = dict[str, str]  # A row's cells, by the names of their columns.

_SAMPLE_ROWS = 1000
_MAX_NAMES_LISTED = 12
_TEXT_COLUMN_NAME = re.compile(
    r"(?:.*[._ ])?(?:text|body|content|post|tweet|message|comment|review|poem|lyrics|quote|story)s?"
)
_OTHER_COLUMN_NAME = re.compile(
    r"(?:.*[._ ])?(?:name|title|word|line|item|description|date|id|author)s?"
)
_NOT_WRITING = re.compile(
    r"\w+://\S+|\S+@\S+"  # A web or mail address.
    r"|(?i:true|false|null|n/a)"
    r"|[\W\d_]*"  # No letters.
    r"|(?=.*\d)[!-~]+"  # An identifier.
    r"|(?:[\W\d]*\b[^\W\d]{1,9}\b){0,3}[\W\d]*\d\d:\d\d.{0,16}"  # A date and time.
)


@dataclass(frozen=True)
class TextColumn:
    """The column of a table that is trained on."""

    name: str
    cells: tuple[str, ...]
    all_names: tuple[str, ...]  # Of every column in the table.


def read_text_column(
    rows: Iterator[TableRow],
    requested: str | None,
    notes: list[str],
    *,
    total_characters: int,
    verbatim: bool,
) -> WithProgress[TextColumn]:
    """Choose a column by the first rows, and collect its cells that are not empty."""
    first_rows = list(islice(rows, _SAMPLE_ROWS))
    sample = defaultdict(list)
    for row in first_rows:
        for name, cell in row.items():
            sample[name].append(cell)
    column = _choose_column(sample, requested)

    cells = []
    done = 0
    empty_rows = 0
    for index, row in enumerate(chain(first_rows, rows)):
        if index % _SAMPLE_ROWS == 0:
            yield min(1, done / total_characters)
        cell = normalise_line_ends(row.get(column, ""))
        done += len(cell)
        cell = cell.replace("\0", "") if verbatim else clean_characters(cell, notes).strip()
        if cell.strip():
            cells.append(cell)
        else:
            empty_rows += 1
    if empty_rows:
        add_note(notes, f"Left out {pluralise(empty_rows, 'row')} with no text")
    return TextColumn(column, tuple(cells), all_names=tuple(sample))


def is_writing(cell: str) -> bool:
    """Whether a cell is words, and not a number, a date, an address or an identifier."""
    return not _NOT_WRITING.fullmatch(cell.strip()[:200])


def is_column_name(cell: str) -> bool:
    """Whether a cell is one of the names that columns commonly have."""
    name = cell.strip().lower()
    if len(name.split()) > 2:
        return False
    return bool(_TEXT_COLUMN_NAME.fullmatch(name) or _OTHER_COLUMN_NAME.fullmatch(name))


def _choose_column(sample: Mapping[str, Sequence[str]], requested: str | None) -> str:
    """Return the requested column, or else the obvious one. Failing that, the user must choose."""
    names = tuple(sample)
    if requested is not None:
        exact_match_first = sorted(names, key=lambda name: name != requested)
        for name in exact_match_first:
            if name.casefold() == requested.strip().casefold():
                return name
        raise _choice_needed(f"has no column “{requested}”", names)
    if not names:
        raise UnreadableError("is a table with no text in it")
    if len(names) == 1:
        return names[0]

    # Repeated values count once, because they are categories rather than writing.
    sizes = {
        name: sum(len(cell) for cell in set(cells) if is_writing(cell))
        for name, cells in sample.items()
    }
    largest = max(sizes.values())
    if not largest:
        raise _choice_needed("has no column that looks like text", names)
    candidates = [name for name in names if 3 * sizes[name] >= largest]
    if len(candidates) == 1:
        return candidates[0]
    named_as_text = [name for name in candidates if _TEXT_COLUMN_NAME.fullmatch(name.lower())]
    if len(named_as_text) == 1:
        return named_as_text[0]
    raise _choice_needed("has several columns that could be the text", names)


def _choice_needed(cause: str, names: tuple[str, ...]) -> UnreadableError:
    listed = ", ".join(f"“{name}”" for name in names[:_MAX_NAMES_LISTED])
    if len(names) > _MAX_NAMES_LISTED:
        listed += ", …"
    return UnreadableError(f"{cause}: choose one of {listed}", columns=names)
