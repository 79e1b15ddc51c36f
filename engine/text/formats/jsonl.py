"""The rows of a JSON Lines file, or of a list in a JSON file."""

import json
from collections.abc import Iterator
from typing import Any

from engine.text.decoding import mend_surrogates
from engine.text.formats.tables import Record
from engine.text.tidying import note
from engine.text.work import Unreadable, counted, sections


def is_json_lines(text: str) -> bool:
    try:
        return isinstance(json.loads(text[:100_000].lstrip().partition("\n")[0]), dict)
    except (ValueError, RecursionError):
        return False


def json_records(text: str, notes: list[str]) -> Iterator[Record]:
    try:
        values = _find_list(json.loads(text, strict=False))  # Fails at once on a second line.
    except json.JSONDecodeError as error:
        values = _read_lines(text, notes, error.lineno)
    for value in values:
        record: Record = {}
        _flatten(value, "", record)
        yield record


def _read_lines(text: str, notes: list[str], first_fault: int) -> Iterator[Any]:
    decode = json.JSONDecoder(strict=False).decode
    good = bad = 0
    for section in sections(text):
        for line in filter(str.strip, section.split("\n")):
            try:
                value = decode(line.rstrip(", "))
            except ValueError:
                bad += 1
            else:
                good += 1
                yield value
    if bad > good:
        raise Unreadable(f"is damaged: it is not valid JSON at line {first_fault}")
    if bad:
        note(notes, f"Left out {counted(bad, 'damaged line')}")


def _find_list(value: Any) -> Iterator[Any]:
    """Exports often wrap their list in an object."""
    if isinstance(value, dict):
        bulk = max(value.values(), key=lambda inner: len(str(inner)), default=None)
        value = bulk if isinstance(bulk, list) else value
    return iter(value if isinstance(value, list) else [value])


def _flatten(value: Any, name: str, record: Record) -> None:
    """Name nested fields "post.text", and run the strings of a list together."""
    if isinstance(value, str):
        name, text = name or "text", value if value.isascii() else mend_surrogates(value)
        record[name] = f"{record[name]}\n{text}" if name in record else text
    elif isinstance(value, dict):
        for key, inner in value.items():
            key = key if key.isascii() else mend_surrogates(key)
            _flatten(inner, f"{name}.{key}" if name else key, record)
    elif isinstance(value, list):
        for inner in value:
            _flatten(inner, name, record)
