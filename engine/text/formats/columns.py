"""Choose the column of a table that holds the writing."""

import re
from collections.abc import Mapping, Sequence

from engine.text.work import Unreadable

_TEXT_NAME = re.compile(
    r"(?:.*[._ ])?(?:text|body|content|post|tweet|message|comment|review|poem|lyrics|quote|story)s?"
)
_LABEL = re.compile(r"(?:.*[._ ])?(?:name|title|word|line|item|description|date|id|author)s?")
_NOT_WRITING = re.compile(
    r"\w+://\S+|\S+@\S+|(?i:true|false|null|n/a)|[\W\d_]*"
    r"|(?=.*\d)[!-~]+|(?:[\W\d]*\b[^\W\d]{1,9}\b){0,3}[\W\d]*\d\d:\d\d.{0,16}"
)


def is_writing(cell: str) -> bool:
    """Not a number, a date, an address or an identifier."""
    return not _NOT_WRITING.fullmatch(cell.strip()[:200])


def is_column_name(cell: str) -> bool:
    name = cell.strip().lower()
    return len(name.split()) <= 2 and bool(_TEXT_NAME.fullmatch(name) or _LABEL.fullmatch(name))


def choose_column(sample: Mapping[str, Sequence[str]], wanted: str | None) -> str:
    """`wanted`, or else the obvious choice. Where there is none, the user must be asked."""
    names = tuple(sample)
    listed = ", ".join(f"“{name}”" for name in names[:12]) + ", …" * (len(names) > 12)
    if wanted is not None:
        for name in sorted(names, key=lambda name: name != wanted):
            if name.casefold() == wanted.strip().casefold():
                return name
        raise Unreadable(f"has no column “{wanted}”: choose one of {listed}", names)
    if not names:
        raise Unreadable("is a table with no text in it")
    if len(names) == 1:
        return names[0]

    # Repeated values count once, because they are categories rather than writing.
    amounts = {name: sum(map(len, filter(is_writing, set(sample[name])))) for name in names}
    first, second, *_ = sorted(names, key=amounts.__getitem__, reverse=True)
    if not amounts[first]:
        raise Unreadable(f"has no column that looks like text: choose one of {listed}", names)
    likely = [name for name in names if 3 * amounts[name] >= amounts[first]]
    named = [name for name in likely if _TEXT_NAME.fullmatch(name.lower())]
    if len(named) == 1:
        return named[0]
    if second not in likely:
        return first
    raise Unreadable(f"has several columns that could be the text: choose one of {listed}", names)
