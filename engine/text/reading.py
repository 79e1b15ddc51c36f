"""Files and folders in, documents out."""

from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path

from engine.errors import UnderstudyError
from engine.text.decoding import ENCODINGS, decode
from engine.text.documents import Document, Reading, Skipped, Source
from engine.text.extraction import (
    OVER_THE_LIMIT,
    SIZE_LIMIT,
    SUFFIXES,
    extract,
    identify,
    read_bytes,
)
from engine.text.folders import File, explain, find_files, quote, skip
from engine.text.signs import count_words, is_source_file
from engine.text.tidying import note, tidy, unify_line_ends
from engine.text.work import Unreadable, Work, scaled, sections

__all__ = ["ENCODINGS", "FILE_PATTERNS", "read_sources", "read_verbatim"]

FILE_PATTERNS = tuple(f"*{suffix}" for suffix in SUFFIXES)

_STEPS = 1000  # Of progress. A count of bytes could overflow a progress bar's integer.
_FAULTS = (Unreadable, OSError, MemoryError)


def read_sources(
    sources: Iterable[Source], *, verbatim: bool = False
) -> Generator[Reading | Document | Skipped, None, None]:
    """Yield a Document or a Skipped for every file. Close the generator to cancel."""
    files = []
    for source in sources:
        for index, found in enumerate(find_files(source)):
            if index % 500 == 0:
                yield Reading(0, 0)
            if isinstance(found, File):
                files.append(found)
            else:
                yield found
    total = sum(file.size + 1 for file in files)
    if total > SIZE_LIMIT:
        _check_size(files)

    originals: dict[str, File] = {}
    done = characters = 0
    for file in files:
        work = scaled(_read(file, verbatim), done / total, (done + file.size) / total)
        done += file.size + 1
        outcome: Document | Skipped
        try:
            with closing(work):
                while True:
                    yield Reading(int(_STEPS * next(work)), _STEPS)
        except StopIteration as stop:
            outcome = stop.value
        except _FAULTS as error:
            outcome = _refusal(file.path, file.source, error)
        if isinstance(outcome, Document):
            original = file if verbatim else originals.setdefault(outcome.text, file)
            if original is not file:
                outcome = _duplicate(file, original)
            elif (characters := characters + len(outcome.text)) > SIZE_LIMIT:
                raise _too_much(file)
        yield outcome
    yield Reading(_STEPS, _STEPS)


def read_verbatim(path: Path) -> str:
    """A plain text file, decoded and with its line ends unified."""
    source = Source(path)
    try:
        if path.is_dir():
            raise Unreadable("is a folder, not a file")
        found = next(find_files(source))
        if isinstance(found, Skipped):
            raise UnderstudyError(found.reason)
        if identify(path) not in ("text", "RTF"):
            raise Unreadable("is not a plain text file")
        return decode(read_bytes(path), None, [])[0]
    except _FAULTS as error:
        raise UnderstudyError(_refusal(path, source, error).reason) from error


def _read(file: File, verbatim: bool) -> Work[Document]:
    notes: list[str] = []
    found = yield from scaled(extract(file.path, file.source, notes, verbatim=verbatim), 0, 0.5)
    text, encoding, table = found.text, found.encoding, found.table
    del found  # So that tidying can free the text as it goes.
    if verbatim:
        if "\0" in text:  # It marks the end of an item.
            note(notes, "Removed null characters")
        text = unify_line_ends(text).replace("\0", "")
    elif table is None:
        work = tidy(text, notes, join_lines=not is_source_file(file.path))
        del text
        text = yield from scaled(work, 0.5, 0.9)

    words = done = 0
    for section in sections(text):
        yield 0.9 + 0.1 * done / (len(text) or 1)
        words += count_words(section)
        done += len(section)
    if not words or text.isspace():
        raise Unreadable("has no text in it")
    if table is None:
        return Document(file.path, text, words, encoding, tuple(notes))
    return Document(
        file.path, text, words, encoding, tuple(notes), table.columns, table.column, table.rows
    )


def _check_size(files: list[File]) -> None:
    """Refuse too much plain text before reading any. Pictures and films do not count."""
    total = 0
    for file in sorted(files, key=lambda file: file.size, reverse=True):
        with suppress(*_FAULTS):
            total += file.size if identify(file.path) == "text" else 0
        if total > SIZE_LIMIT:
            raise _too_much(file)


def _too_much(file: File) -> UnderstudyError:
    name = quote(file.source.path, file.source)
    return UnderstudyError(f"With {name} there is {OVER_THE_LIMIT}: train on a part of it.")


def _duplicate(file: File, original: File) -> Skipped:
    names = quote(file.path, file.source), quote(original.path, original.source)
    return Skipped(file.path, "{} is a duplicate of {}.".format(*names), duplicate=True)


def _refusal(path: Path, source: Source, error: Exception) -> Skipped:
    if isinstance(error, Unreadable):
        return skip(path, source, str(error), error.columns)
    if isinstance(error, OSError):
        return skip(path, source, explain(error, path))
    return skip(path, source, "is too large for this computer’s memory")
