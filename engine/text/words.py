"""Defines words, folded text and copied passages, in any script.

The window imports this as it starts, so what needs NumPy is in `folding`.
"""

import re
import unicodedata
from functools import cache

from engine.text.corpus import EOS

PASSAGE_WORDS = 8
PASSAGE_BYTES = 23  # Once folded. Eight words that take fewer are a stock phrase.

# Scripts without spaces, and how much of a word each of their letters is.
_WORDS_PER_LETTER = {
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff": 2 / 3,  # Han.
    "\u3040-\u30ff": 0.4,  # Kana.
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff": 0.25,  # Thai, Lao, Tibetan, Burmese and Khmer.
}
_UNSPACED_SCRIPTS = [
    (re.compile(f"[{letters}]"), weight) for letters, weight in _WORDS_PER_LETTER.items()
]
_UNSPACED_LETTERS = "".join(_WORDS_PER_LETTER)
# A letter that joins its neighbours into a word. \w lacks the marks that many scripts need.
LETTER = rf"(?:(?![{_UNSPACED_LETTERS}_])[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(rf"{LETTER}+(?:['’-]{LETTER}+)*")


@cache
def is_letter(character: str) -> bool:
    return re.fullmatch(LETTER, character) is not None


def fold(text: str) -> str:
    """Normalise text for matching: fold its case, and drop its spacing and punctuation."""
    return "".join(map(fold_character, text))


@cache
def fold_character(character: str) -> str:
    """Fold a character to exactly one character, or to none."""
    category = unicodedata.category(character)
    is_quote = category == "Sk" or character in "ʼʻ"  # Such as ` and ´.
    is_dropped = category[0] in "CPZ" or is_quote  # Control, punctuation or separator.
    if is_dropped and character != EOS:
        return ""
    upper = character.upper()  # By way of it, ς becomes σ.
    if len(upper) == 1:
        character = upper
    return character.lower()[0]


def is_passage(text: str) -> bool:
    """Whether a text is too long to stand in two places by chance."""
    text = text[:400]
    spaced_words = len(_WORD.findall(text))
    unspaced_words = sum(len(script.findall(text)) * weight for script, weight in _UNSPACED_SCRIPTS)
    has_enough_words = spaced_words + unspaced_words > PASSAGE_WORDS - 0.01  # Allows for rounding.
    return has_enough_words and len(fold(text).encode()) >= PASSAGE_BYTES
