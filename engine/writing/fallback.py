"""A language model that starts on a GPU and, if that fails, carries on on the CPU."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from engine.device import CPU, release_free_memory
from engine.errors import DeviceError
from engine.events import Loading
from engine.model.compiled import AnyGPT
from engine.model.config import GPTConfig
from engine.steps import run_to_end
from engine.writing.language_model import GPTLanguageModel, LanguageModel
from engine.writing.placement import Placement
from engine.writing.prompt_cache import chunk_around, common_prefix_length
from engine.writing.sampling import Logits


@dataclass(frozen=True)
class _Fallback:
    """What a model and all its forks share."""

    placement: Placement
    device: torch.device
    load_on_cpu: Callable[[], AnyGPT]


class FallbackLanguageModel:
    """Remembers the tokens that it has read, because a failed GPU's KV cache is lost."""

    def __init__(
        self,
        model: GPTLanguageModel,
        fallback: _Fallback,
        rows: list[list[int]],
        max_length: int | None = None,
    ) -> None:
        self.vocab_size = model.vocab_size
        self.context_length = model.context_length
        self.row_bytes = model.row_bytes
        self._model = model
        self._is_on_gpu = not fallback.placement.has_failed
        self._fallback = fallback
        self._rows = rows
        self._max_rows = len(rows)
        self._max_length = max_length

    @property
    def length(self) -> int:
        return len(self._rows[0])

    def prefill(self, tokens: list[list[int]]) -> None:
        self._run(lambda model: model.prefill(tokens))
        self._append(tokens)

    def step(self, tokens: list[int]) -> Logits:
        logits = self._run(lambda model: model.step(tokens))
        self._append([[token] for token in tokens])
        return logits

    def forward(self, tokens: list[list[int]]) -> Logits:
        logits = self._run(lambda model: model.forward(tokens))
        self._append(tokens)
        return logits

    def truncate(self, length: int) -> None:
        self._model.truncate(length)
        for row in self._rows:
            del row[length:]

    def fork(self, rows: int, max_length: int | None = None) -> FallbackLanguageModel:
        model = self._run(lambda model: model.fork(rows, max_length))
        tokens = [list(self._rows[0]) for _ in range(rows)]
        return FallbackLanguageModel(model, self._fallback, tokens, max_length)

    def keep_rows(self, rows: list[int], shared_length: int = 0) -> None:
        self._run(lambda model: model.keep_rows(rows, shared_length))
        self._rows = [list(self._rows[row]) for row in rows]

    def _append(self, tokens: list[list[int]]) -> None:
        for row, new in zip(self._rows, tokens, strict=True):
            row += new

    def _run[T](self, operation: Callable[[GPTLanguageModel], T]) -> T:
        placement = self._fallback.placement
        if not placement.has_failed:
            try:
                return _checked(operation(self._model))
            except Exception as error:
                placement.fall_back(error, self._fallback.device)
        if self._is_on_gpu:
            self._model = self._replay_on_cpu()
            self._is_on_gpu = False
        return operation(self._model)

    def _replay_on_cpu(self) -> GPTLanguageModel:
        """Read every row again, and what they share only once."""
        rows = self._rows
        model = GPTLanguageModel(self._fallback.load_on_cpu())
        _prefill(model, [rows[0][: common_prefix_length(min(rows), max(rows))]])
        model = model.fork(self._max_rows, self._max_length)
        model.keep_rows(list(range(len(rows))))
        _prefill(model, rows)
        return model


def load_with_fallback(
    load: Callable[[torch.device], Generator[Loading, None, AnyGPT]],
    config: GPTConfig,
    placement: Placement,
) -> Generator[Loading, None, LanguageModel]:
    """Load a model where it writes fastest, or else on the CPU."""
    device = placement.device_for(config)
    if device != CPU:
        try:
            model = GPTLanguageModel((yield from load(device)))
        except Exception as error:
            placement.fall_back(error, device)
        else:
            load_on_cpu = cache(lambda: run_to_end(load(CPU)))
            return FallbackLanguageModel(model, _Fallback(placement, device, load_on_cpu), [[]])
        release_free_memory()
    return GPTLanguageModel((yield from load(CPU)))


def _prefill(model: GPTLanguageModel, rows: list[list[int]]) -> None:
    while model.length < len(rows[0]):
        model.prefill([row[model.length : chunk_around(model.length).stop] for row in rows])


def _checked[T](result: T) -> T:
    if isinstance(result, np.ndarray) and not np.isfinite(result).all():
        raise DeviceError("The GPU gave impossible numbers.")
    return result
