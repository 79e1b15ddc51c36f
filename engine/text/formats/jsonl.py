"""Reads the rows of a JSON Lines file, or of a list in a JSON file."""

import json
from collections.abc import Iterator
from typing import Any

from engine.text.charsets import fix_surrogates
from engine.text.documents import UnreadableError, add_note, pluralise
from engine.text.formats.tables import TableRow
from engine.text.progress import split_sections


def is_json_lines(text: str) -> bool:
    """Whether the first line is a JSON object."""
    first_line = text[:100_000].lstrip().partition("\n")[0]
    try:
        return isinstance(json.loads(first_line), dict)
    except ValueError, RecursionError:
        return False


def read_json_rows(text: str, notes: list[str]) -> Iterator[TableRow]:
    """Yield the strings in each line's value, or in each value of the file's list, as a row."""
    try:
        values = _find_list(json.loads(text, strict=False))  # Fails at once on a second line.
    except json.JSONDecodeError as error:
        values = _parse_lines(text, notes, first_error_line=error.lineno)
    for value in values:
        row: TableRow = {}
        _flatten_into(row, value, name="")
        yield row


def _parse_lines(text: str, notes: list[str], *, first_error_line: int) -> Iterator[Any]:
    """Yield each line's value. Damaged lines are left out, unless they are the majority."""
    decoder = json.JSONDecoder(strict=False)
    valid_lines = 0
    damaged_lines = 0
    for section in split_sections(text):
        for line in filter(str.strip, section.split("\n")):
            try:
                value = decoder.decode(line.rstrip(", "))
            except ValueError:
                damaged_lines += 1
            else:
                valid_lines += 1
                yield value
    if damaged_lines > valid_lines:
        raise UnreadableError(f"is damaged: it is not valid JSON at line {first_error_line}")
    if damaged_lines:
        add_note(notes, f"Left out {pluralise(damaged_lines, 'damaged line')}")


def _find_list(value: Any) -> Iterator[Any]:
    """Iterate over the file's list, which exports often wrap in an object."""
    if isinstance(value, dict):
        largest = max(value.values(), key=lambda inner: len(str(inner)), default=None)
        if isinstance(largest, list):
            return iter(largest)
    return iter(value if isinstance(value, list) else [value])


def _flatten_into(row: TableRow, value: Any, name: str) -> None:
    """Add a value's strings to a row. Nested fields are named "post.text", and lists are joined."""
    if isinstance(value, str):
        name = name or "text"
        text = value if value.isascii() else fix_surrogates(value)
        row[name] = f"{row[name]}\n{text}" if name in row else text
    elif isinstance(value, dict):
        for key, inner in value.items():
            key = key if key.isascii() else fix_surrogates(key)
            _flatten_into(row, inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value:
            _flatten_into(row, inner, name)
