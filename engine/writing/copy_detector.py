"""The copy check: finds passages that stand word for word in the training text.

Both texts are folded first, so other case, spacing or punctuation does not hide a copy.
"""

import os
from typing import NamedTuple

from engine.events import Copied
from engine.text.words import PASSAGE_BYTES, fold, fold_character, is_letter, is_passage
from engine.writing.corpus_index import NGRAM_BYTES, CorpusIndex
from engine.writing.vocabulary import split_utf8

_CONTEXT_BYTES = 160
_LONGEST_WORD_BYTES = 64


class _Match(NamedTuple):
    """The folded continuation, from `start` on, stands in the folded corpus `shift` further on."""

    shift: int
    start: int


class _DetectorState(NamedTuple):
    text_length: int
    folded_length: int
    matches: dict[int, int]
    reported_end: int


class CopyDetector:
    """Finds the copies in continuation number `index`, as it is written."""

    def __init__(self, corpus: CorpusIndex, index: int = 0) -> None:
        self._corpus = corpus
        self._index = index
        self._text: list[str] = []
        self._folded = bytearray()
        self._positions: list[int] = []  # For each folded byte, its character's index in the text.
        self._matches: dict[int, int] = {}  # The start for each shift that matches up to the end.
        self._reported_end = 0

    def add(self, piece: str, *, is_last: bool = False) -> list[Copied]:
        """Take more text, and return the copied passages that it completes or lengthens."""
        found = []
        for character in piece:
            if self._matches and is_letter(self._text[-1]) and not is_letter(character):
                found += self._completed()
            self._append(character)
            if self._matches and not is_letter(character):
                found += self._completed()
        if is_last:  # Until then, the last word may yet grow into another.
            found += self._completed()
        longest = {copied.start: copied for copied in found}
        return list(longest.values())

    def would_copy(self, more: bytes) -> bool:
        """Say whether these bytes would make a copy, without taking them.

        Beginning a passage's last word counts, so that no word is left half spelled.
        """
        text, unfinished = split_utf8(more)
        snapshot = self.snapshot()
        try:
            for character in text:
                self._append(character)
                if fold_character(character) and self._is_in_last_word():
                    return True
            if unfinished:
                for shift in self._matches:
                    expected = self._corpus.character_at(shift + len(self._folded)).encode()
                    if expected.startswith(unfinished):
                        return self.would_copy(expected)
            return False
        finally:
            self.rollback(snapshot)

    def is_padding(self, more: bytes) -> bool:
        """Say whether these bytes add nothing to the folded text, or double a space."""
        text, unfinished = split_utf8(more)
        doubles_a_space = text.startswith(" ") and self._text[-1:] == [" "]
        return doubles_a_space or not (unfinished or fold(text))

    def snapshot(self) -> _DetectorState:
        return _DetectorState(len(self._text), len(self._folded), self._matches, self._reported_end)

    def rollback(self, snapshot: _DetectorState) -> None:
        del self._text[snapshot.text_length :]
        del self._folded[snapshot.folded_length :]
        del self._positions[snapshot.folded_length :]
        self._matches = snapshot.matches
        self._reported_end = snapshot.reported_end

    def _append(self, character: str) -> None:
        """Take one character, and keep the matches that reach the new end of the text."""
        self._text.append(character)
        added = fold_character(character).encode()
        if not added:
            return
        corpus = self._corpus
        start = len(self._folded)
        self._folded += added
        self._positions += [len(self._text) - 1] * len(added)
        if len(self._folded) < NGRAM_BYTES:  # Too short to match, as most items of a list are.
            return
        matches = dict(self._matches)  # A snapshot may hold the old one.
        for end in range(max(start + 1, NGRAM_BYTES), len(self._folded) + 1):
            for place in corpus.places(bytes(self._folded[end - NGRAM_BYTES : end])):
                shift = place + NGRAM_BYTES - end
                if shift not in matches:
                    matches[shift] = self._match_start(shift, end - NGRAM_BYTES)
        self._matches = {
            shift: first
            for shift, first in matches.items()
            if corpus.folded.startswith(added, shift + start)
        }

    def _match_start(self, shift: int, start: int) -> int:
        """Extend a match backwards as far as the texts agree."""
        corpus = self._corpus.folded
        while start > max(0, -shift) and corpus[shift + start - 1] == self._folded[start - 1]:
            start -= 1
        return start

    def _starts_word(self, place: int) -> bool:
        position = self._positions[place]
        if place and self._positions[place - 1] == position:  # Inside a character.
            return False
        if position == 0:
            return True
        return not (is_letter(self._text[position - 1]) and is_letter(self._text[position]))

    def _whole_word_matches(self) -> list[_Match]:
        """Return the matches, longest first, each from where a word starts in both texts."""
        matches = []
        for shift, first in self._matches.items():
            for place in range(first, len(self._folded)):
                if self._corpus.starts_word(shift + place) and self._starts_word(place):
                    matches.append(_Match(shift, place))
                    break
        return sorted(matches, key=lambda match: match.start)

    def _is_passage(self, match: _Match, end: int) -> bool:
        """Say whether a match has enough words in either text: one may run some together."""
        if end - match.start < PASSAGE_BYTES:
            return False
        corpus = self._corpus
        shift = match.shift
        written = "".join(self._text[self._positions[match.start] :])
        rest = corpus.folded[shift + len(self._folded) : shift + end].decode(errors="ignore")
        if is_passage(written + rest):
            return True
        return is_passage(corpus.text(*corpus.original_span(shift + match.start, shift + end)))

    def _is_in_last_word(self) -> bool:
        """Say whether finishing the present word as the corpus does would make a passage."""
        for match in self._whole_word_matches():
            for end in range(len(self._folded), len(self._folded) + _LONGEST_WORD_BYTES):
                if self._corpus.starts_word(match.shift + end):
                    if self._is_passage(match, end):
                        return True
                    break
        return False

    def _completed(self) -> list[Copied]:
        """Return the longest passage that ends with the last word, unless it has been reported."""
        end = len(self._folded)
        for match in self._whole_word_matches():
            if self._corpus.starts_word(match.shift + end) and self._is_passage(match, end):
                copied = self._describe(match)
                if copied.end <= self._reported_end:
                    break
                self._reported_end = copied.end
                return [copied]
        return []

    def _describe(self, match: _Match) -> Copied:
        """Locate a match in both texts, with the punctuation after it that they share."""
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
            source=corpus.source_name(first),
            before=corpus.text(first - _CONTEXT_BYTES, first),
            passage=corpus.text(first, last),
            after=corpus.text(last, last + _CONTEXT_BYTES),
        )
