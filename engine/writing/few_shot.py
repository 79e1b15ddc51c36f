"""Few-shot prompting, by which an untouched base writes the items of a list."""

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from engine.events import Loading
from engine.text.tokenizer import Tokenizer
from engine.writing.language_model import LanguageModel
from engine.writing.prompt_cache import PromptCache
from engine.writing.sampling import Logits

_CONTEXT_SHARE = 4  # The examples get at most a quarter of the context.
_UNLIKELY = 30  # How far under the other logits the separator's is put.


@dataclass(frozen=True)
class FewShotListModel:
    """A model that has read some items unseen, and takes a separator for the end of an item.

    After its own end-of-text token, a base would start a web page whatever came before.
    """

    model: LanguageModel
    offset: int  # The tokens of the examples.
    end: int
    separator: int

    @property
    def vocab_size(self) -> int:
        return self.model.vocab_size

    @property
    def context_length(self) -> int:
        return self.model.context_length - self.offset

    @property
    def row_bytes(self) -> int:
        return self.model.row_bytes

    @property
    def length(self) -> int:
        return self.model.length - self.offset

    def prefill(self, tokens: list[list[int]]) -> None:
        self.model.prefill([self._translated(row) for row in tokens])

    def step(self, tokens: list[int]) -> Logits:
        return self._translated_back(self.model.step(self._translated(tokens)))

    def forward(self, tokens: list[list[int]]) -> Logits:
        return self._translated_back(self.model.forward([self._translated(row) for row in tokens]))

    def truncate(self, length: int) -> None:
        self.model.truncate(self.offset + length)

    def fork(self, rows: int, max_length: int | None = None) -> FewShotListModel:
        fork = self.model.fork(rows, max_length and self.offset + max_length)
        return replace(self, model=fork)

    def keep_rows(self, rows: list[int], shared_length: int = 0) -> None:
        self.model.keep_rows(rows, self.offset + shared_length)

    def _translated(self, tokens: list[int]) -> list[int]:
        return [self.separator if token == self.end else token for token in tokens]

    def _translated_back(self, logits: Logits) -> Logits:
        ends = logits[..., self.separator].copy()
        logits[..., self.separator] = logits.max(-1) - _UNLIKELY
        logits[..., self.end] = ends
        return logits


def show_examples(
    model: LanguageModel, tokenizer: Tokenizer, examples: str
) -> Generator[Loading, None, FewShotListModel]:
    """Have a model read items, each of which follows EOS."""
    tokens = tokenizer.encode(examples)[-model.context_length // _CONTEXT_SHARE :]
    line_ends = [tokenizer.encode("\n" * count) for count in range(1, 5)]
    unused = (int(each[0]) for each in line_ends if len(each) == 1 and each[0] not in tokens)
    separator = next(unused, tokenizer.eos_id)
    separated = np.where(tokens == tokenizer.eos_id, separator, tokens)
    yield from PromptCache(model, tokenizer).prefill(separated.tolist())
    return FewShotListModel(model, len(tokens), tokenizer.eos_id, separator)
