"""What decoding needs of a model, and how the GPT provides it.

The rest of decoding sees lists of token ids and NumPy logits, and never a tensor.
"""

from typing import Protocol

import torch
from torch import Tensor

from engine.model.cache import Cache
from engine.model.gpt import GPT
from engine.writing.sampling import Logits


class LanguageModel(Protocol):
    """A model, or a mixture of models, together with the rows of tokens that it has read.

    It starts with one empty row. All rows are equally long, and never longer than `context`.
    """

    vocab_size: int
    context: int
    row_bytes: int  # The most that the KV cache of one row takes.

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

    def fork(self, rows: int, max_length: int | None = None) -> "LanguageModel":
        """Return an independent batch of copies of the first row. The weights are shared.

        With `max_length`, it needs room for only so many tokens a row.
        """

    def keep_rows(self, rows: list[int], shared_length: int = 0) -> None:
        """Keep these rows, in this order. They may repeat, up to the number that was forked.

        The first `shared_length` tokens are promised to be the same in every row.
        """


class GPTLanguageModel:
    """One GPT and its KV cache, as a `LanguageModel`."""

    def __init__(self, gpt: GPT, kv_cache: Cache | None = None) -> None:
        config = gpt.config
        if kv_cache is None:
            like = gpt.tokens.weight[:0].to(gpt.precision.dtype)
            kv_cache = Cache(config, rows=1, like=like)
        self._gpt = gpt
        self._kv_cache = kv_cache
        self._device = gpt.device
        self.vocab_size = config.vocabulary
        self.context = config.context
        self.active_weights = config.active_weights
        kv_width = 2 * config.key_heads * config.head_width
        self.row_bytes = torch.float32.itemsize * config.layers * config.context * kv_width

    @property
    def length(self) -> int:
        return self._kv_cache.length

    @torch.inference_mode()
    def prefill(self, tokens: list[list[int]]) -> None:
        self._gpt.read(torch.tensor(tokens, device=self._device), self._kv_cache)

    @torch.inference_mode()
    def step(self, tokens: list[int]) -> Logits:
        ids = torch.tensor(tokens, device=self._device).unsqueeze(1)  # (rows, 1)
        return _to_numpy(self._gpt.next_logits(ids, self._kv_cache))

    @torch.inference_mode()
    def forward(self, tokens: list[list[int]]) -> Logits:
        ids = torch.tensor(tokens, device=self._device)
        logits = self._gpt._logits(self._gpt.features(ids, self._kv_cache))
        return _to_numpy(logits.unflatten(0, ids.shape))

    def truncate(self, length: int) -> None:
        self._kv_cache.truncate(length)

    @torch.inference_mode()
    def fork(self, rows: int, max_length: int | None = None) -> "GPTLanguageModel":
        return GPTLanguageModel(self._gpt, self._kv_cache.forked(rows, max_length))

    @torch.inference_mode()
    def keep_rows(self, rows: list[int], shared_length: int = 0) -> None:
        self._kv_cache.keep_rows(rows, shared_length)


def _to_numpy(logits: Tensor) -> Logits:
    return logits.float().cpu().numpy()
