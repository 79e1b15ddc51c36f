"""Finds the whole words that a model considers at one place, by a beam search over tokens."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.events import Alternatives, Searching
from engine.text.corpus import EOS
from engine.text.words import LETTER, is_letter
from engine.writing.constraints import LOOK_BACK, Grammar
from engine.writing.continuation import Continuation
from engine.writing.decoder import BatchDecoder
from engine.writing.prompt_cache import PromptCache
from engine.writing.sampling import log_softmax
from engine.writing.vocabulary import Detokenizer

_BEAM_WIDTH = 8  # Also how many words are shown.
_MAX_WORD_TOKENS = 20
_PARTIAL_CHARACTER = "\ufffd"  # What some of a character's bytes decode to.
_CONTINUES_WORD = re.compile(rf"{LETTER}|['’]{LETTER}|{_PARTIAL_CHARACTER}")
_MAY_GROW = re.compile(rf"(?:{LETTER}|^\s*[\"“‘(«_]?|{_PARTIAL_CHARACTER})\Z")


@dataclass(slots=True)
class _Beam:
    """The start of a word."""

    tokens: list[int]
    probability: float
    parent: int  # The row of the beam that it grew from.

    def is_prefix_of(self, tokens: list[int]) -> bool:
        return self.tokens == tokens[: len(self.tokens)]


@dataclass(frozen=True)
class _Place:
    """Where a word is wanted. A prompt's last space is left to the word, as tokens have it."""

    prompt: str
    space: str
    written: str
    grammar: Grammar

    def allows(self, data: bytes) -> bool:
        """Say whether an alternative may start so. It must leave the word before it as it is."""
        text = data.decode(errors="replace")
        is_inside_word = not self.space and _CONTINUES_WORD.match(self.written)
        changes_word = is_letter(self.prompt[-1:]) and _CONTINUES_WORD.match(text)
        if not text.startswith(self.space) or (changes_word and not is_inside_word):
            return False
        return self.grammar.allows(self.prompt[-LOOK_BACK:], data)


class WordSearch:
    """A beam search for the next word. Keep one, because making it reads the whole vocabulary."""

    def __init__(self, prompt_cache: PromptCache) -> None:
        self._prompt_cache = prompt_cache
        self._vocabulary = prompt_cache.vocabulary
        token_bytes = self._vocabulary.token_bytes
        self._continues_word = np.zeros(prompt_cache.model.vocab_size, bool)
        self._continues_word[: len(token_bytes)] = [
            bool(_CONTINUES_WORD.match(data.decode(errors="replace"))) for data in token_bytes
        ]

    def run(
        self, prompt: str, written: str, temperature: float, grammar: Grammar
    ) -> Generator[Searching | Alternatives]:
        """Search for the likeliest words. `written` is followed to its end, however unlikely."""
        space = " " if prompt.endswith(" ") and not written.startswith(" ") else ""
        place = _Place(prompt.removesuffix(space), space, written, grammar)
        prompt_tokens = self._prompt_cache.encode_prompt(place.prompt)
        yield from self._prompt_cache.prefill(prompt_tokens[:-1])
        model = self._prompt_cache.model
        max_length = min(model.length + _MAX_WORD_TOKENS, model.context_length)
        beams = [_Beam(tokens=[], probability=1.0, parent=0)]
        # A batch cannot outgrow its first size: a row for each beam, and one for `written`.
        widest = self._continuations(prompt_tokens, beams) * (_BEAM_WIDTH + 1)
        decoder = BatchDecoder(self._prompt_cache, widest, max_length)
        forced = self._vocabulary.encode(space + written) if written else []
        words: dict[str, float] = defaultdict(float)
        while beams and decoder.model.length < max_length:
            parents = [beam.parent for beam in beams]
            decoder.reorder(parents, self._continuations(prompt_tokens, beams))
            probabilities = np.exp(log_softmax(decoder.next_logits() / temperature))
            candidates: list[_Beam] = []
            for row, beam in enumerate(beams):
                candidates += self._expand(beam, row, probabilities[row], place, forced, words)
            beams = _prune(candidates, forced, words)
            yield Searching()
        yield _rank({word.removeprefix(space): words[word] for word in words}, written)

    def _continuations(self, prompt: list[int], beams: list[_Beam]) -> list[Continuation]:
        token_bytes = self._vocabulary.token_bytes
        return [Continuation(prompt + beam.tokens, Detokenizer(token_bytes)) for beam in beams]

    def _expand(
        self,
        beam: _Beam,
        row: int,
        next_probabilities: NDArray[np.float32],
        place: _Place,
        forced: list[int],
        words: dict[str, float],
    ) -> Iterator[_Beam]:
        """Yield the longer beams that are worth following. Words that end here join `words`."""
        probabilities = beam.probability * next_probabilities  # (vocabulary,)
        eligible = probabilities
        data = self._vocabulary.to_bytes(beam.tokens)
        word = data.decode(errors="replace")
        if re.search(LETTER, word) and not word.endswith(_PARTIAL_CHARACTER):
            if beam.tokens == forced or place.allows(data + b"."):
                words[word] += float(probabilities[~self._continues_word].sum())
            eligible = probabilities * self._continues_word
        count = min(2 * _BEAM_WIDTH, len(eligible))
        likeliest = np.argpartition(eligible, -count)[-count:]
        next_tokens = set(likeliest[eligible[likeliest] > 0].tolist())
        if beam.is_prefix_of(forced) and len(beam.tokens) < len(forced):
            next_tokens.add(forced[len(beam.tokens)])
        for token in next_tokens:
            longer = _Beam([*beam.tokens, token], float(probabilities[token]), parent=row)
            longer_data = data + self._vocabulary.token_bytes[token]
            if not (longer.is_prefix_of(forced) or place.allows(longer_data)):
                continue
            text = longer_data.decode(errors="replace")
            is_forced_on = len(longer.tokens) < len(forced) and longer.is_prefix_of(forced)
            if _MAY_GROW.search(text) or is_forced_on:
                yield longer
            elif EOS not in text and _PARTIAL_CHARACTER not in text:
                words[text] += longer.probability


def _prune(candidates: list[_Beam], forced: list[int], words: dict[str, float]) -> list[_Beam]:
    """Keep the forced beam, and the likeliest of those that could still beat a word to be shown."""
    to_beat = sorted([0.0] * _BEAM_WIDTH + list(words.values()))[-_BEAM_WIDTH]
    ranked = sorted(candidates, key=lambda beam: -beam.probability)
    return [
        beam
        for rank, beam in enumerate(ranked)
        if (rank < _BEAM_WIDTH and beam.probability > to_beat) or beam.is_prefix_of(forced)
    ]


def _rank(words: dict[str, float], written: str) -> Alternatives:
    """Return the likeliest words, and `written` wherever it ranks."""
    if written:
        words.setdefault(written, 0.0)
    ranked = sorted(words, key=lambda word: -words[word])
    shown = [word for rank, word in enumerate(ranked) if rank < _BEAM_WIDTH or word == written]
    return Alternatives(tuple((word, words[word]) for word in shown))
