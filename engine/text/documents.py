"""What goes into reading and what comes out: sources, documents, notes and refusals."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """A file or folder that the user gave. The overrides apply to every file in a folder."""

    path: Path
    encoding: str | None = None
    column: str | None = None
    data: bytes | None = field(default=None, repr=False)  # Text to read in place of the file's.


@dataclass(frozen=True)
class Document:
    """One file's text, as training will see it."""

    path: Path
    text: str
    words: int
    encoding: str | None = None  # A codec's name, or None where the format leaves no choice.
    cleaning_notes: tuple[str, ...] = ()  # What was changed or left out, in plain phrases.
    columns: tuple[str, ...] = ()
    column: str | None = None
    rows: tuple[str, ...] = ()  # A table's cells in `column`. `text` has blank lines between them.

    @property
    def losses(self) -> tuple[str, ...]:
        """The notes that tell of writing which training will not see."""
        return tuple(note for note in self.cleaning_notes if note.startswith(("Left out", "Found")))


@dataclass(frozen=True)
class Skipped:
    """A file that gave no text."""

    path: Path
    reason: str  # A full sentence that names the file and the cause.
    columns: tuple[str, ...] = ()  # Not empty when the user must choose the text column.
    duplicate: bool = False


@dataclass(frozen=True)
class ReadProgress:
    """Progress. Only the ratio has a meaning, and `total` is 0 while folders are being listed."""

    done: int
    total: int


class UnreadableError(Exception):
    """Raised when a file gives no text. `cause` is worded to follow its name: "is empty"."""

    def __init__(self, cause: str, columns: tuple[str, ...] = ()) -> None:
        super().__init__(cause)
        self.columns = columns


def add_note(notes: list[str], note: str) -> None:
    """Record, once, something that was changed or left out of a document."""
    if note not in notes:
        notes.append(note)


def pluralise(count: int, noun: str) -> str:
    """Put a count before its noun: "1 row", "2,000 rows"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"
