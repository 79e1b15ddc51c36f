"""Guesses whether documents are continuous text or a list. When in doubt they are text."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from engine.text.corpus import Form
from engine.text.documents import Document
from engine.text.heuristics import (
    count_words,
    display_width,
    ends_clause,
    ends_sentence,
    fraction,
    is_source_code_file,
    looks_like_code,
    quantile,
    sample_evenly,
)
from engine.text.items import (
    MAX_ITEM_CHARACTERS,
    are_posts,
    are_verse,
    find_splitter,
    is_chapter,
    is_play,
    split_lines,
)

MIN_FILES_AS_ITEMS = 3  # It takes this many files for each to count as one item.

_EXCERPT_CHARACTERS = 40_000  # Taken from each of three places in a long text.
_DIALOGUE_MARKS = tuple("\"'‘“„«—–「『")


def guess_form(documents: Sequence[Document]) -> Form:
    """Let the largest documents vote, by size, so that a novel outweighs the notes beside it."""
    votes: Counter[Form] = Counter()
    largest = sorted(documents, key=lambda document: len(document.text), reverse=True)
    for document in largest[:12]:
        votes[_guess_document_form(document)] += len(document.text)
    form = votes.most_common(1)[0][0] if votes else "text"
    if len(documents) >= MIN_FILES_AS_ITEMS and _is_one_item_per_file(documents, form):
        return "blocks"
    return form


def excerpt(text: str) -> str:
    """Take enough of a text to judge it by: its start, its middle and its end."""
    if len(text) <= 3 * _EXCERPT_CHARACTERS:
        return text
    starts = (0, len(text) // 2, len(text) - _EXCERPT_CHARACTERS)
    return "\n".join(text[start : start + _EXCERPT_CHARACTERS] for start in starts)


def _guess_document_form(document: Document) -> Form:
    if document.rows:
        return "blocks"
    text = excerpt(document.text)
    if _is_source_code(document) or is_play(text):
        return "text"
    splitter = find_splitter(text)
    if not _is_one_item_per_line(text):
        return "blocks" if splitter else "text"
    # Long runs of names under headings are still a list of names.
    has_short_blocks = splitter is not None and len(splitter(text)) > text.count("\n") / 12
    return "blocks" if has_short_blocks else "lines"


def _is_source_code(document: Document) -> bool:
    if is_source_code_file(document.path):
        return True
    return looks_like_code(split_lines(excerpt(document.text)))


def _is_one_item_per_line(text: str) -> bool:
    """Whether a text is a list of names, sayings or titles."""
    all_lines = text.split("\n")
    non_blank = [line for line in all_lines if line]
    lines = sample_evenly(non_blank, 500)
    if len(lines) < 5 or fraction(ends_clause, lines) > 0.12:  # Verse pauses at the ends of lines.
        return False
    blank_fraction = 1 - len(non_blank) / len(all_lines)
    is_double_spaced = not any(line and next_line for line, next_line in pairwise(all_lines))
    sentence_fraction = fraction(ends_sentence, lines)

    has_few_words = quantile([count_words(line) for line in lines], 0.75) <= 3
    if has_few_words and sentence_fraction < 0.3:  # Names, which may come in groups.
        return blank_fraction < 0.15 or is_double_spaced

    if blank_fraction > 0.03 and not (is_double_spaced and sentence_fraction < 0.1):
        return False
    has_long_lines = quantile([display_width(line) for line in lines], 0.95) > 220
    has_indents = fraction(lambda line: line[0].isspace(), lines) > 0.1
    if has_long_lines or has_indents:
        return False

    if sentence_fraction > 0.8:  # Sayings or jokes, unless there is a story's dialogue among them.
        dialogue_fraction = fraction(lambda line: line.startswith(_DIALOGUE_MARKS), lines)
        is_story = 0.1 < dialogue_fraction < 0.9
        return len(lines) >= 20 and not is_story

    # Titles have few full stops. Prose that is still wrapped has them in the middle of its lines.
    return len(lines) >= 10 and fraction(_has_inner_full_stop, lines) < 0.25


def _has_inner_full_stop(line: str) -> bool:
    return ". " in line[8:] or "。" in line[:-1]


def _is_one_item_per_file(documents: Sequence[Document], voted_form: Form) -> bool:
    """Whether the files are short poems or posts, rather than chapters, programs or lists."""
    lengths = [len(document.text) for document in documents]
    in_short_files = sum(length for length in lengths if length <= MAX_ITEM_CHARACTERS)
    if in_short_files < 0.5 * sum(lengths):
        return False
    sample = sample_evenly(documents, 40)
    if fraction(lambda each: is_chapter(each.path.stem) or is_chapter(each.text), sample) > 0.5:
        return False
    if fraction(_is_source_code, sample) > 0.3:
        return False
    texts = [document.text[:MAX_ITEM_CHARACTERS] for document in sample]
    if voted_form == "lines":  # A poem without punctuation looks like a list, but not of names.
        files = [split_lines(text) for text in texts]
        lines_per_file = quantile([len(lines) for lines in files], 0.5)
        words_per_line = quantile([count_words(line) for lines in files for line in lines], 0.5)
        return lines_per_file < 40 and words_per_line >= 3
    return are_verse(texts) or (len(documents) >= 10 and are_posts(texts))
