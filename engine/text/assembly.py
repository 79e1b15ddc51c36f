"""Documents in, one corpus out."""

from collections.abc import Sequence

from engine.errors import UnderstudyError
from engine.text.corpus import END, MINIMUM_CHARACTERS, Corpus, Form
from engine.text.documents import Document


def guess_form(documents: Sequence[Document]) -> Form:
    return "lines" if all(" " not in document.text for document in documents) else "text"


def assemble(
    documents: Sequence[Document],
    *,
    form: Form | None = None,
    verbatim: bool = False,
    minimum: int = MINIMUM_CHARACTERS,
) -> Corpus:
    form = form or ("text" if verbatim else guess_form(documents))
    text = "\n\n".join(document.text for document in documents)
    if len(text) < minimum:
        raise UnderstudyError(f"Training needs at least {minimum} characters.")
    if form != "text":
        items = text.strip().split("\n" if form == "lines" else "\n\n")
        text = "".join(item + END for item in items if item)
    sources = tuple((document.path.name, 0) for document in documents[:1])
    return Corpus(text.encode(), form, sources, sum(document.words for document in documents))


def printable(corpus: Corpus) -> str:
    return corpus.data.decode().replace(END, "\n" if corpus.form == "lines" else "\n\n")
