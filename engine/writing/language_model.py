"""What decoding needs of a model, and how the GPT provides it.

The rest of decoding sees lists of token ids and NumPy logits, and never a tensor.
"""

from typing import Protocol

import torch
from torch import Tensor

from engine.model.compiled import AnyGPT
from engine.model.decode_step import DecodeStep
from engine.model.kv_cache import KVCache
from engine.writing.sampling import Logits


class LanguageModel(Protocol):
    """A model, or a mixture of models, together with the rows of tokens that it has read.

    It starts with one empty row. Rows are equally long, and at most `context_length`.
    """

    @property
    def vocab_size(self) -> int: ...

    @property
    def context_length(self) -> int: ...

    @property
    def row_bytes(self) -> int:
        """The most that the KV cache of one row takes."""

    @property
    def length(self) -> int:
        """How many tokens each row holds."""

    def prefill(self, tokens: list[list[int]]) -> None:
        """Append tokens (rows, positions), without computing logits."""

    def step(self, tokens: list[int]) -> Logits:
        """Append one token to each row, and return the logits (rows, vocabulary) of the next."""

    def forward(self, tokens: list[list[int]]) -> Logits:
        """Append tokens (rows, positions), and return the logits after each of them.

        They are (rows, positions, vocabulary): what `step` would give, but from one pass.
        """

    def truncate(self, length: int) -> None:
        """Forget all but the first `length` tokens of each row."""

    def fork(self, rows: int, max_length: int | None = None) -> LanguageModel:
        """Return an independent batch of copies of the first row. The weights are shared.

        With `max_length`, it needs room for only so many tokens a row.
        """

    def keep_rows(self, rows: list[int], shared_length: int = 0) -> None:
        """Keep these rows, in this order. They may repeat, up to the number that was forked.

        The first `shared_length` tokens are promised to be the same in every row.
        """


class GPTLanguageModel:
    """One GPT and its KV cache, as a `LanguageModel`.

    With several sets of adapters, it returns the logits of all the rows for each set in turn.
    """

    def __init__(self, gpt: AnyGPT, kv_cache: KVCache | None = None, rows: int = 1) -> None:
        config = gpt.config
        self._gpt = gpt
        self._kv_cache = kv_cache or gpt.new_cache()
        self._decode_step = DecodeStep(gpt, self._kv_cache)
        self._rows = rows
        self.vocab_size = config.vocab_size
        self.context_length = config.context_length
        self.active_weights = config.active_weights
        kv_width = 2 * config.num_kv_heads * config.head_dim
        self.row_bytes = (
            torch.float32.itemsize * config.num_layers * config.context_length * kv_width
        )

    @property
    def length(self) -> int:
        return self._kv_cache.length

    @torch.inference_mode()
    def prefill(self, tokens: list[list[int]]) -> None:
        self._gpt.prefill(self._ids(tokens).to(self._gpt.device), self._kv_cache)

    def step(self, tokens: list[int]) -> Logits:
        return _to_numpy(self._decode_step(self._ids(tokens).unsqueeze(1)))

    @torch.inference_mode()
    def forward(self, tokens: list[list[int]]) -> Logits:
        return _to_numpy(self._gpt(self._ids(tokens).to(self._gpt.device), self._kv_cache))

    def truncate(self, length: int) -> None:
        self._kv_cache.truncate(length)

    @torch.inference_mode()
    def fork(self, rows: int, max_length: int | None = None) -> GPTLanguageModel:
        kv_cache = self._kv_cache.fork(self._cache_rows([0] * rows), max_length)
        return GPTLanguageModel(self._gpt, kv_cache, rows)

    @torch.inference_mode()
    def keep_rows(self, rows: list[int], shared_length: int = 0) -> None:
        shared = shared_length if self._gpt.batch_copies == 1 else 0  # Each has its own keys.
        self._kv_cache.keep_rows(self._cache_rows(rows), shared)
        self._rows = len(rows)

    def _ids(self, tokens: list[int] | list[list[int]]) -> Tensor:
        return torch.tensor(tokens * self._gpt.batch_copies)

    def _cache_rows(self, rows: list[int]) -> list[int]:
        return [copy * self._rows + row for copy in range(self._gpt.batch_copies) for row in rows]


def _to_numpy(logits: Tensor) -> Logits:
    return logits.float().cpu().numpy()
