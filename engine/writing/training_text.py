"""What a model's training text tells writing: what is a copy, and what its author would not do."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.errors import UnderstudyError
from engine.library.record import Record
from engine.library.stored_text import load_corpora
from engine.settings import WritingSettings
from engine.text.corpus import EOS, Corpus
from engine.text.tokenizer import wide_characters
from engine.writing.constraints import Constraint, Grammar
from engine.writing.corpus_index import CorpusIndex
from engine.writing.decoder import Steering
from engine.writing.items import item_key
from engine.writing.layout import USUAL_LAYOUT, Layout
from engine.writing.lexicon import KnownWords, Lexicon
from engine.writing.sampling import Logits
from engine.writing.vocabulary import Vocabulary

_EXCERPT_BYTES = 600
_EXAMPLE_ITEMS = 30
_LEXICON_BYTES = 4_000_000
_HABIT_BYTES = 200_000
_SAMPLE_PARTS = 8
_PROMPT_CHARACTERS = 20_000
_FREQUENCY_PENALTY = 0.15  # For each factor of e by which a token is commoner than a rare one.
_RARE_SHARE = 1e-4
_RARE_COUNT = 3


class TrainingText:
    """The texts of one model, or of all those in a blend. Some may have come without theirs."""

    def __init__(self, records: dict[Path, Record]) -> None:
        corpora: list[Corpus] = []
        self.is_whole = True
        for path, record in records.items():
            own = []
            with suppress(UnderstudyError):  # A model whose text is damaged writes unchecked.
                own = load_corpora(path)
            self.is_whole &= bool(own) and not record.text_is_partial
            corpora += own
        self._record = next(iter(records.values()))
        self._commonness: Logits | None = None
        self.index = CorpusIndex(corpora)
        middle = len(self.index.data) // 2
        self.excerpt = self.index.text(middle, middle + _EXCERPT_BYTES)

    def example_items(self) -> str:
        """Take a few items from all over a list, and put EOS before each."""
        items = self.index.data.split(EOS.encode())
        spread = filter(None, items[:: len(items) // _EXAMPLE_ITEMS + 1])
        return "".join(EOS + item.decode(errors="ignore") for item in spread)

    @cached_property
    def item_keys(self) -> set[str]:
        return {item_key(item) for item in self.index.data.decode(errors="ignore").split(EOS)}

    @cached_property
    def longest_item(self) -> int | None:
        return max(map(len, self.item_keys)) if self.is_whole else None

    def steering(self, prompt: str, settings: WritingSettings, vocabulary: Vocabulary) -> Steering:
        """Return the rules for going on from a prompt."""
        return Steering(
            grammar=self._grammar(prompt, vocabulary.alphabet, new_words=settings.new_words),
            avoided=self.index if settings.avoid_copying else None,
            logit_bias=self._logit_bias(settings, vocabulary),
        )

    def _logit_bias(self, settings: WritingSettings, vocabulary: Vocabulary) -> Logits | None:
        """Mark the author's commonest tokens down, to make up for a temperature under 1.

        That favours what is likely only because it is common, and so makes a base's prose plain.
        """
        share = np.interp(settings.temperature, (0, WritingSettings.temperature, 1), (0, 1, 0))
        weight = _FREQUENCY_PENALTY * float(share) * min(settings.voice, 1)
        if not (weight and self._record.base and self._record.form == "text" and self.index.data):
            return None
        if self._commonness is None:
            tokens = vocabulary.encode(self._sample(_HABIT_BYTES))
            counts = np.bincount(tokens, minlength=len(vocabulary.logit_mask))
            rare = max(_RARE_SHARE * len(tokens), _RARE_COUNT)
            self._commonness = np.log(np.maximum(counts / rare, 1), dtype=np.float32)
        return -weight * self._commonness

    def _grammar(self, prompt: str, alphabet: str, *, new_words: bool) -> Grammar:
        prompt = prompt[-_PROMPT_CHARACTERS:]
        if self._record.base:
            return Grammar([self._layout | Layout.of(prompt)])
        constraints: list[Constraint] = []
        if self.is_whole and self._record.form == "text" and not new_words:
            constraints.append(KnownWords((self._lexicon, Lexicon(prompt))))
        return Grammar(constraints, alphabet or self._alphabet)

    @cached_property
    def _alphabet(self) -> str:
        """Stand in for a tokenizer that was saved without its alphabet."""
        return wide_characters(self.index.data) if self.is_whole else ""

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self._sample(_LEXICON_BYTES))

    @cached_property
    def _layout(self) -> Layout:
        layout = Layout.of(self._sample(_HABIT_BYTES))
        return layout if layout.has_lines or self._record.form == "lines" else layout | USUAL_LAYOUT

    def _sample(self, size: int) -> str:
        """Take about so many bytes from all over the text, in whole words."""
        data = self.index.data
        if len(data) > size:
            starts = range(0, len(data), len(data) // _SAMPLE_PARTS + 1)
            parts = [data[start : start + size // _SAMPLE_PARTS] for start in starts]
            words = (
                part.split(maxsplit=1)[-1].rsplit(maxsplit=1)[0] for part in parts if part.strip()
            )
            data = b" ".join(words)
        return data.decode(errors="ignore")
