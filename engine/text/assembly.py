"""Documents in, one corpus out."""

import io
from collections.abc import Iterable, Iterator, Sequence

from engine.errors import UnderstudyError
from engine.text.corpus import END, MINIMUM_CHARACTERS, Corpus, Form
from engine.text.documents import Document
from engine.text.folders import legible
from engine.text.forms import excerpt, guess_form
from engine.text.items import LONGEST_ITEM, at_line_ends, find_splitter, split_anyhow
from engine.text.work import counted, sections

__all__ = ["assemble", "guess_form", "printable"]


def assemble(
    documents: Sequence[Document],
    *,
    form: Form | None = None,
    verbatim: bool = False,
    minimum: int = MINIMUM_CHARACTERS,
) -> Corpus:
    _check_length(documents, minimum)
    form = form or ("text" if verbatim else guess_form(documents))
    data = io.BytesIO()
    sources = []
    for index, document in enumerate(documents):
        sources.append((legible(document.path.name), data.tell()))
        if form == "text":
            pieces = _continuous(document.text, index == len(documents) - 1, verbatim)
        else:
            groups = _items(document, form, among_many=len(documents) >= 3)
            pieces = (END.join([*items, ""]) for items in groups)
        data.writelines(piece.encode() for piece in pieces)
    words = sum(document.words for document in documents)
    return Corpus(data.getvalue(), form, tuple(sources), words)


def printable(corpus: Corpus) -> str:
    """The text, or the items: one a line, or with a blank line between them."""
    if corpus.form == "blocks":
        return corpus.data.replace(END.encode(), b"\n\n")[:-1].decode()
    return corpus.data.replace(END.encode(), b"\n").decode()


def _continuous(text: str, is_last: bool, verbatim: bool) -> Iterator[str]:
    yield from map(_without_end, sections(text))
    wanted = 2 if not is_last else 0 if verbatim else 1
    present = len(text[-2:]) - len(text[-2:].rstrip("\n"))
    yield "\n" * (wanted - present)


def _items(document: Document, form: Form, among_many: bool) -> Iterable[Sequence[str]]:
    """A document's items, in groups, because millions of names are too many to hold at once."""
    if form == "lines":
        return map(at_line_ends, map(_without_end, sections(document.text)))
    items = [*map(_without_end, document.rows or _blocks(document.text, among_many))]
    return (items[start : start + 1000] for start in range(0, len(items), 1000))


def _blocks(text: str, among_many: bool) -> list[str]:
    whole = [text.strip("\n")]
    if among_many and len(text) <= LONGEST_ITEM:
        return whole
    if split := find_splitter(excerpt(text)):
        return split(text)
    if among_many and len(text) <= 5 * LONGEST_ITEM:
        return whole
    return split_anyhow(text)


def _without_end(text: str) -> str:
    return text.replace(END, "")


def _check_length(documents: Sequence[Document], minimum: int) -> None:
    length = sum(len(document.text.strip()) for document in documents)
    if length >= minimum:
        return
    needed = f"training needs at least {minimum:,} characters"
    if not documents:
        raise UnderstudyError(f"There is no text to read, and {needed}.")
    names = ", ".join(f"“{legible(document.path.name)}”" for document in documents[:3])
    if len(documents) > 3:
        names += f" and {counted(len(documents) - 3, 'other file')}"
    verb = "is" if len(documents) == 1 else "are"
    raise UnderstudyError(
        f"{names} {verb} too short: {counted(length, 'character')}, and {needed}."
    )
