"""What counts as a word, and as a copied passage, in any script. The window uses it too."""

import re
import unicodedata
from functools import cache

from engine.text.corpus import END

PASSAGE_WORDS = 8
PASSAGE_BYTES = 23  # Once folded. Eight words that take fewer are a stock phrase.

# Scripts without spaces, and how much of a word each of their letters is.
_UNSPACED = {"\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff": 2 / 3, "\u3040-\u30ff": 0.4}
_UNSPACED["\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"] = 0.25
_SCRIPTS = [(re.compile(f"[{letters}]"), share) for letters, share in _UNSPACED.items()]
_ANY_UNSPACED = "".join(_UNSPACED)
# A letter that joins its neighbours into a word. \w lacks the marks that many scripts need.
LETTER = rf"(?:(?![{_ANY_UNSPACED}_])[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(rf"{LETTER}+(?:['’-]{LETTER}+)*")


@cache
def is_letter(character: str) -> bool:
    return re.fullmatch(LETTER, character) is not None


def fold(text: str) -> str:
    """Drop what does not make a text another: its case, its spacing and its punctuation."""
    return "".join(map(fold_character, text))


@cache
def fold_character(character: str) -> str:
    """One character, or none."""
    category = unicodedata.category(character)
    is_quote = category == "Sk" or character in "ʼʻ"  # Such as ` and ´.
    if character != END and (category[0] in "CPZ" or is_quote):
        return ""
    upper = character.upper()  # By way of it, ς becomes σ.
    return (upper if len(upper) == 1 else character).lower()[0]


def is_passage(text: str) -> bool:
    """Whether it is too long to stand in two texts by chance."""
    text = text[:400]
    words = len(_WORD.findall(text)) + sum(len(each.findall(text)) * n for each, n in _SCRIPTS)
    return words > PASSAGE_WORDS - 0.01 and len(fold(text).encode()) >= PASSAGE_BYTES
