"""Guess whether material is continuous text or a list. When in doubt it is text."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from engine.text.corpus import Form
from engine.text.documents import Document
from engine.text.items import (
    LONGEST_ITEM,
    are_posts,
    at_line_ends,
    find_splitter,
    is_chapter,
    is_play,
    is_verse,
)
from engine.text.signs import (
    columns,
    count_words,
    ends_clause,
    ends_sentence,
    is_code,
    is_source_file,
    percentile,
    share,
    spread,
)

_EXCERPT = 40_000  # Characters taken from each of three places in a long text.
_SPEECH = tuple("\"'‘“„«—–「『")


def guess_form(documents: Sequence[Document]) -> Form:
    votes: Counter[Form] = Counter()
    # Going by size, one novel outweighs the notes that lie beside it.
    largest = sorted(documents, key=lambda document: len(document.text), reverse=True)
    for document in largest[:12]:
        votes[_form_of(document)] += len(document.text)
    form = votes.most_common(1)[0][0] if votes else "text"
    if len(documents) >= 3 and _is_one_item_a_file(documents, form):
        return "blocks"
    return form


def excerpt(text: str) -> str:
    """Enough of a text to judge it by."""
    if len(text) <= 3 * _EXCERPT:
        return text
    starts = (0, len(text) // 2, len(text) - _EXCERPT)
    return "\n".join(text[start : start + _EXCERPT] for start in starts)


def _form_of(document: Document) -> Form:
    if document.rows:
        return "blocks"
    text = excerpt(document.text)
    if _is_program(document) or is_play(text):
        return "text"
    split = find_splitter(text)
    # Long runs of names under headings are still a list of names.
    if _is_one_item_a_line(text) and not (split and len(split(text)) > text.count("\n") / 12):
        return "lines"
    return "blocks" if split else "text"


def _is_program(document: Document) -> bool:
    return is_source_file(document.path) or is_code(at_line_ends(excerpt(document.text)))


def _is_one_item_a_line(text: str) -> bool:
    everything = text.split("\n")
    filled = [line for line in everything if line]
    lines = spread(filled, 500)
    if len(lines) < 5 or share(ends_clause, lines) > 0.12:  # Verse pauses at the ends of lines.
        return False
    blank = 1 - len(filled) / len(everything)
    double_spaced = not any(all(pair) for pair in pairwise(everything))
    sentences = share(ends_sentence, lines)
    if percentile([count_words(line) for line in lines], 0.75) <= 3 and sentences < 0.3:
        return blank < 0.15 or double_spaced  # Names may come in groups.
    if blank > 0.03 and not (double_spaced and sentences < 0.1):
        return False
    lengths = [columns(line) for line in lines]
    if percentile(lengths, 0.95) > 220 or share(lambda line: line[0].isspace(), lines) > 0.1:
        return False
    if sentences > 0.8:  # Sayings or jokes, unless there is a story's dialogue among them.
        return (
            len(lines) >= 20 and not 0.1 < share(lambda line: line.startswith(_SPEECH), lines) < 0.9
        )
    # Titles have few stops. Prose that is still wrapped has them in the middle of its lines.
    return (
        len(lines) >= 10 and share(lambda line: ". " in line[8:] or "。" in line[:-1], lines) < 0.25
    )


def _is_one_item_a_file(documents: Sequence[Document], form: Form) -> bool:
    sample = spread(documents, 40)
    lengths = [len(document.text) for document in documents]
    if sum(length for length in lengths if length <= LONGEST_ITEM) < 0.5 * sum(lengths):
        return False
    if share(lambda file: is_chapter(file.path.stem) or is_chapter(file.text), sample) > 0.5:
        return False
    if share(_is_program, sample) > 0.3:
        return False
    texts = [document.text[:LONGEST_ITEM] for document in sample]
    if form == "lines":  # A poem without punctuation looks like a list, but not of names.
        lines = [at_line_ends(text) for text in texts]
        words = [count_words(line) for group in lines for line in group]
        return percentile(list(map(len, lines)), 0.5) < 40 and percentile(words, 0.5) >= 3
    return is_verse(texts) or (len(documents) >= 10 and are_posts(texts))
