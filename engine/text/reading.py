"""Reads files and folders into cleaned documents."""

from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from engine.errors import UnderstudyError
from engine.text.charsets import ENCODINGS, decode, normalise_line_ends
from engine.text.cleaning import clean_text
from engine.text.documents import Document, ReadProgress, Skipped, Source, UnreadableError, add_note
from engine.text.extraction import (
    OVER_THE_LIMIT,
    SIZE_LIMIT,
    SUFFIXES,
    detect_format,
    extract_text,
    read_within_limit,
)
from engine.text.folders import InputFile, describe_os_error, find_files, quoted_name, skipped
from engine.text.heuristics import count_words, is_source_code_file
from engine.text.progress import WithProgress, scale_progress, split_sections

__all__ = ["ENCODINGS", "FILE_PATTERNS", "read_sources", "read_verbatim"]

FILE_PATTERNS = tuple(f"*{suffix}" for suffix in SUFFIXES)

_PROGRESS_STEPS = 1000  # A count of bytes could overflow a progress bar's integer.
_READ_ERRORS = (UnreadableError, OSError, MemoryError)


def read_sources(
    sources: Iterable[Source], *, verbatim: bool = False
) -> Generator[ReadProgress | Document | Skipped]:
    """Yield a Document or a Skipped for every file, and progress. Close the generator to cancel."""
    files = []
    for source in sources:
        for index, found in enumerate(find_files(source)):
            if index % 500 == 0:
                yield ReadProgress(done=0, total=0)
            if isinstance(found, InputFile):
                files.append(found)
            else:
                yield found
    total_bytes = sum(file.size + 1 for file in files)  # Never 0, even if every file is empty.
    if total_bytes > SIZE_LIMIT:
        _check_text_size(files)

    first_with_text: dict[str, InputFile] = {}
    done_bytes = 0
    characters = 0
    for file in files:
        start = done_bytes / total_bytes
        end = (done_bytes + file.size) / total_bytes
        done_bytes += file.size + 1
        result = yield from _read_or_skip(file, start, end, verbatim=verbatim)
        if isinstance(result, Document) and not verbatim:
            original = first_with_text.setdefault(result.text, file)
            if original is not file:
                result = _skipped_as_duplicate(file, original)
        if isinstance(result, Document):
            characters += len(result.text)
            if characters > SIZE_LIMIT:
                raise _too_much_text(file)
        yield result
    yield ReadProgress(done=_PROGRESS_STEPS, total=_PROGRESS_STEPS)


def read_verbatim(path: Path) -> str:
    """Read a plain text file, only decoding it and normalising its line ends."""
    source = Source(path)
    try:
        if path.is_dir():
            raise UnreadableError("is a folder, not a file")
        found = next(find_files(source))
        if isinstance(found, Skipped):
            raise UnderstudyError(found.reason)
        if detect_format(path) not in ("text", "RTF"):
            raise UnreadableError("is not a plain text file")
        text, _ = decode(read_within_limit(path), encoding=None, notes=[])
        return text
    except _READ_ERRORS as error:
        raise UnderstudyError(_skipped_for_error(path, source, error).reason) from error


def _read_or_skip(
    file: InputFile, start: float, end: float, *, verbatim: bool
) -> Generator[ReadProgress, None, Document | Skipped]:
    """Read one file, as the part of the whole job between two fractions."""
    steps = scale_progress(_read_document(file, verbatim=verbatim), start, end)
    try:
        with closing(steps):
            while True:
                yield ReadProgress(done=int(_PROGRESS_STEPS * next(steps)), total=_PROGRESS_STEPS)
    except StopIteration as stop:
        return stop.value
    except _READ_ERRORS as error:
        return _skipped_for_error(file.path, file.source, error)


def _read_document(file: InputFile, *, verbatim: bool) -> WithProgress[Document]:
    """Extract a file's text, clean it and count its words."""
    notes: list[str] = []
    extracting = extract_text(file.path, file.source, notes, verbatim=verbatim)
    extracted = yield from scale_progress(extracting, 0, 0.5)
    text = extracted.text
    encoding = extracted.encoding
    table = extracted.table
    del extracted  # So that cleaning can free the text as it goes.

    if verbatim:
        if "\0" in text:  # It marks the end of an item.
            add_note(notes, "Removed null characters")
        text = normalise_line_ends(text).replace("\0", "")
    elif table is None:  # A table's cells are already clean.
        cleaning = clean_text(text, notes, unwrap_lines=not is_source_code_file(file.path))
        del text
        text = yield from scale_progress(cleaning, 0.5, 0.9)

    words = 0
    done = 0
    for section in split_sections(text):
        yield 0.9 + 0.1 * done / max(len(text), 1)
        words += count_words(section)
        done += len(section)
    if not words or text.isspace():
        raise UnreadableError("has no text in it")
    document = Document(file.path, text, words, encoding, tuple(notes))
    if table is None:
        return document
    return replace(document, columns=table.all_names, column=table.name, rows=table.cells)


def _check_text_size(files: list[InputFile]) -> None:
    """Refuse too much plain text before reading any. Pictures and films do not count."""
    total = 0
    for file in sorted(files, key=lambda file: file.size, reverse=True):
        with suppress(*_READ_ERRORS):
            if detect_format(file.path) == "text":
                total += file.size
        if total > SIZE_LIMIT:
            raise _too_much_text(file)


def _too_much_text(file: InputFile) -> UnderstudyError:
    name = quoted_name(file.source.path, file.source)
    return UnderstudyError(f"With {name} there is {OVER_THE_LIMIT}: train on a part of it.")


def _skipped_as_duplicate(file: InputFile, original: InputFile) -> Skipped:
    name = quoted_name(file.path, file.source)
    original_name = quoted_name(original.path, original.source)
    return Skipped(file.path, f"{name} is a duplicate of {original_name}.", duplicate=True)


def _skipped_for_error(path: Path, source: Source, error: Exception) -> Skipped:
    if isinstance(error, UnreadableError):
        return skipped(path, source, str(error), error.columns)
    if isinstance(error, OSError):
        return skipped(path, source, describe_os_error(error, path))
    return skipped(path, source, "is too large for this computer’s memory")
