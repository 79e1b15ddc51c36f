"""The copy check: finds passages that stand word for word in the training text.

Both texts are folded first, so other case, spacing or punctuation does not hide a copy.
"""

import codecs
import os
from typing import NamedTuple

from engine.events import Copied
from engine.text.words import PASSAGE_BYTES, fold, fold_character, is_letter, is_passage
from engine.writing.corpus_index import STRETCH, CorpusIndex

_CONTEXT_BYTES = 160
_LONGEST_WORD_BYTES = 64


class _Match(NamedTuple):
    """The folded continuation, from `start` on, stands in the folded corpus `shift` further on."""

    shift: int
    start: int


class CopyDetector:
    """Follows one continuation as it is written."""

    def __init__(self, corpus: CorpusIndex, index: int = 0) -> None:
        self._corpus = corpus
        self._index = index
        self._text: list[str] = []
        self._folded = bytearray()
        self._positions: list[int] = []  # For each folded byte, its character's index in the text.
        self._matches: dict[int, int] = {}  # The start for each shift that matches up to the end.
        self._reported = 0

    def add(self, piece: str, is_last: bool = False) -> list[Copied]:
        """Take more text. Returns the copied passages that it completes or lengthens."""
        found = []
        for character in piece:
            if self._matches and self._ends_in_a_word() and not is_letter(character):
                found += self._completed()
            self._append(character)
            if self._matches and not is_letter(character):
                found += self._completed()
        if is_last:  # Until then, the last word may yet grow into another.
            found += self._completed()
        return list({copied.start: copied for copied in found}.values())

    def would_copy(self, more: bytes) -> bool:
        """Beginning a passage's last word counts, so that no word is left half spelled."""
        text, unfinished = _split_unfinished(more)
        length, folded_length, matches = len(self._text), len(self._folded), self._matches
        try:
            for character in text:
                self._append(character)
                if fold_character(character) and self._is_in_last_word():
                    return True
            for shift in self._matches if unfinished else ():
                expected = self._corpus.character_at(shift + len(self._folded))
                if expected.encode().startswith(unfinished):
                    return self.would_copy(expected.encode())
            return False
        finally:
            del self._text[length:]
            del self._folded[folded_length:]
            del self._positions[folded_length:]
            self._matches = matches

    def is_padding(self, more: bytes) -> bool:
        """Whether it says nothing or doubles a space, as a model kept from copying will try."""
        text, unfinished = _split_unfinished(more)
        doubles_a_space = text.startswith(" ") and self._text[-1:] == [" "]
        return doubles_a_space or not (unfinished or fold(text))

    def _append(self, character: str) -> None:
        self._text.append(character)
        added = fold_character(character).encode()
        if not added:
            return
        corpus, start = self._corpus, len(self._folded)
        self._folded += added
        self._positions += [len(self._text) - 1] * len(added)
        matches = dict(self._matches)
        for end in range(max(start + 1, STRETCH), len(self._folded) + 1):
            for place in corpus.places(bytes(self._folded[end - STRETCH : end])):
                if (shift := place + STRETCH - end) not in matches:
                    matches[shift] = self._match_start(shift, end - STRETCH)
        self._matches = {
            shift: first
            for shift, first in matches.items()
            if corpus.folded.startswith(added, shift + start)
        }

    def _match_start(self, shift: int, start: int) -> int:
        corpus = self._corpus.folded
        while start > max(0, -shift) and corpus[shift + start - 1] == self._folded[start - 1]:
            start -= 1
        return start

    def _ends_in_a_word(self) -> bool:
        return is_letter(self._text[-1])

    def _starts_word(self, place: int) -> bool:
        position = self._positions[place]
        if place and self._positions[place - 1] == position:  # Inside a character.
            return False
        return not position or not all(map(is_letter, self._text[position - 1 : position + 1]))

    def _whole_word_matches(self) -> list[_Match]:
        """The matches, longest first, each from where a word starts in both texts."""
        matches = []
        for shift, first in self._matches.items():
            places = range(first, len(self._folded))
            starts = (p for p in places if self._corpus.starts_word(shift + p))
            if (start := next(filter(self._starts_word, starts), None)) is not None:
                matches.append(_Match(shift, start))
        return sorted(matches, key=lambda match: match.start)

    def _is_passage(self, match: _Match, end: int) -> bool:
        """Count the words in both texts, since either may have run some together."""
        if end - match.start < PASSAGE_BYTES:
            return False
        corpus, shift = self._corpus, match.shift
        written = "".join(self._text[self._positions[match.start] :])
        rest = corpus.folded[shift + len(self._folded) : shift + end].decode(errors="ignore")
        if is_passage(written + rest):
            return True
        return is_passage(corpus.text(*corpus.original_span(shift + match.start, shift + end)))

    def _is_in_last_word(self) -> bool:
        for match in self._whole_word_matches():
            ends = range(len(self._folded), len(self._folded) + _LONGEST_WORD_BYTES)
            end = next((e for e in ends if self._corpus.starts_word(match.shift + e)), None)
            if end is not None and self._is_passage(match, end):
                return True
        return False

    def _completed(self) -> list[Copied]:
        """The longest passage that ends with the last word, unless it has been reported."""
        end = len(self._folded)
        for match in self._whole_word_matches():
            if self._corpus.starts_word(match.shift + end) and self._is_passage(match, end):
                copied = self._describe(match)
                if copied.end <= self._reported:
                    break
                self._reported = copied.end
                return [copied]
        return []

    def _describe(self, match: _Match) -> Copied:
        corpus = self._corpus
        first, last = corpus.original_span(
            match.shift + match.start, match.shift + len(self._folded)
        )
        end = self._positions[-1] + 1
        following = ["".join(self._text[end:]), corpus.text(last, last + _CONTEXT_BYTES)]
        punctuation = os.path.commonprefix(following).rstrip()  # noqa: RUF071 These are no paths.
        last += len(punctuation.encode())
        return Copied(
            index=self._index,
            start=self._positions[match.start],
            end=end + len(punctuation),
            source=corpus.name(first),
            before=corpus.text(first - _CONTEXT_BYTES, first),
            passage=corpus.text(first, last),
            after=corpus.text(last, last + _CONTEXT_BYTES),
        )


def _split_unfinished(data: bytes) -> tuple[str, bytes]:
    """The whole characters, and the first bytes of one that a later token must finish."""
    text, used = codecs.utf_8_decode(data, "ignore", False)
    return text, data[used:]
