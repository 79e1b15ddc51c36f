"""Joins documents into one corpus."""

import io
from collections.abc import Iterator, Sequence

from engine.errors import UnderstudyError
from engine.text.corpus import EOS, MINIMUM_CHARACTERS, Corpus, Form
from engine.text.documents import Document, pluralise
from engine.text.folders import display_name
from engine.text.forms import MIN_FILES_AS_ITEMS, excerpt, guess_form
from engine.text.items import MAX_ITEM_CHARACTERS, find_splitter, force_split, split_lines
from engine.text.progress import split_sections

_ITEMS_PER_BATCH = 1000


def assemble(
    documents: Sequence[Document],
    *,
    form: Form | None = None,
    verbatim: bool = False,
    minimum: int = MINIMUM_CHARACTERS,
) -> Corpus:
    """Join documents into a corpus of at least `minimum` characters, guessing a missing `form`."""
    _check_length(documents, minimum)
    if form is None:
        form = "text" if verbatim else guess_form(documents)
    may_be_item = len(documents) >= MIN_FILES_AS_ITEMS
    data = io.BytesIO()
    sources = []
    for index, document in enumerate(documents):
        sources.append((display_name(document.path.name), data.tell()))
        if form == "text":
            is_last = index == len(documents) - 1
            pieces = _as_continuous_text(document.text, is_last=is_last, verbatim=verbatim)
        else:
            batches = _item_batches(document, form, may_be_item=may_be_item)
            pieces = (EOS.join([*items, ""]) for items in batches)
        data.writelines(piece.encode() for piece in pieces)
    words = sum(document.words for document in documents)
    return Corpus(data.getvalue(), form, tuple(sources), words)


def printable(corpus: Corpus) -> str:
    """Lay a corpus out to be read: its text, or its items one a line or a blank line apart."""
    if corpus.form == "blocks":
        return corpus.data.replace(EOS.encode(), b"\n\n")[:-1].decode()
    return corpus.data.replace(EOS.encode(), b"\n").decode()


def _as_continuous_text(text: str, *, is_last: bool, verbatim: bool) -> Iterator[str]:
    """Yield a document in sections, and then the newlines that part it from the next."""
    yield from map(_remove_eos, split_sections(text))
    if not is_last:
        wanted_newlines = 2
    elif verbatim:
        wanted_newlines = 0
    else:
        wanted_newlines = 1
    ending = text[-2:]
    present_newlines = len(ending) - len(ending.rstrip("\n"))
    yield "\n" * (wanted_newlines - present_newlines)


def _item_batches(document: Document, form: Form, *, may_be_item: bool) -> Iterator[list[str]]:
    """Yield a document's items in batches, since millions of names are too many to hold at once."""
    if form == "lines":
        for section in split_sections(document.text):
            yield split_lines(_remove_eos(section))
        return
    items = document.rows or _split_blocks(document.text, may_be_item=may_be_item)
    for start in range(0, len(items), _ITEMS_PER_BATCH):
        yield [_remove_eos(item) for item in items[start : start + _ITEMS_PER_BATCH]]


def _split_blocks(text: str, *, may_be_item: bool) -> list[str]:
    """Split a file into items. With `may_be_item`, a short file is one item."""
    whole = [text.strip("\n")]
    if may_be_item and len(text) <= MAX_ITEM_CHARACTERS:
        return whole
    splitter = find_splitter(excerpt(text))
    if splitter:
        return splitter(text)
    if may_be_item and len(text) <= 5 * MAX_ITEM_CHARACTERS:
        return whole
    return force_split(text)


def _remove_eos(text: str) -> str:
    return text.replace(EOS, "")


def _check_length(documents: Sequence[Document], minimum: int) -> None:
    length = sum(len(document.text.strip()) for document in documents)
    if length >= minimum:
        return
    needed = f"training needs at least {minimum:,} characters"
    if not documents:
        raise UnderstudyError(f"There is no text to read, and {needed}.")
    names = ", ".join(f"“{display_name(document.path.name)}”" for document in documents[:3])
    if len(documents) > 3:
        names += f" and {pluralise(len(documents) - 3, 'other file')}"
    verb = "is" if len(documents) == 1 else "are"
    raise UnderstudyError(
        f"{names} {verb} too short: {pluralise(length, 'character')}, and {needed}."
    )
