"""What a run may spend, and the hyperparameters that a recipe chooses for it."""

import math
from dataclasses import dataclass

from engine.model.config import GPTConfig
from engine.probe import Throughput

_MIN_BATCH_TOKENS = 256
_MAX_BATCH_TOKENS = 1 << 17


@dataclass(frozen=True)
class Budget:
    """A time on a machine of known throughput, or a number of steps."""

    seconds: float | None = None
    throughput: Throughput | None = None
    steps: int | None = None

    def batch_and_tokens(self, config: GPTConfig) -> tuple[int, float]:
        """Find the smallest batch that suits the run it allows. Returns it and the run's tokens."""
        batch_tokens = _MIN_BATCH_TOKENS
        while True:
            tokens = batch_tokens * self._steps(config, batch_tokens)
            if batch_tokens >= batch_tokens_for(tokens):
                return batch_tokens, tokens
            batch_tokens += max(128, batch_tokens // 8)

    def _steps(self, config: GPTConfig, batch_tokens: int) -> float:
        if self.seconds and self.throughput:
            return self.seconds / self.throughput.step_seconds(config, batch_tokens)
        return self.steps or 1


def batch_tokens_for(run_tokens: float) -> int:
    return round(min(max(_MIN_BATCH_TOKENS, math.sqrt(run_tokens)), _MAX_BATCH_TOKENS))


@dataclass(frozen=True)
class PlanInputs:
    budget: Budget
    unique_tokens: float  # In the whole text, with repeats counted once: one epoch.
    seed: int
    dropout: float | None = None  # The user's own choice.
    trained_tokens: int = 0  # By the model's earlier runs.


@dataclass(frozen=True, kw_only=True)
class Plan:
    seconds: float | None
    steps: int | None
    expected_tokens: int
    max_tokens: int  # The run ends here even if it has time left.
    seq_len: int
    seq_len_warmup: bool
    batch_tokens: int
    micro_batch_tokens: int
    lr_scale: float  # Of every learning rate.
    dropout: float
    weight_decay: float
    bpe_dropout: float  # The chance that a token is split into the two that it was merged from.
    token_dropout: float  # The chance that an input token is hidden.
    ema_fraction: float  # The share of the run so far that the EMA of the weights covers.
    seed: int

    def lr_scale_at(self, progress: float) -> float:
        """Stay constant for the first fifth of the run, and then decay linearly to zero."""
        return self.lr_scale * min(1.0, max(0.0, 1 - progress) / 0.8)

    def seq_len_at(self, progress: float) -> int:
        """Warm up from short sequences, which are cheaper and all that a young model can use."""
        if not self.seq_len_warmup or progress >= 0.75:
            return self.seq_len
        divisor = 8 if progress < 0.45 else 4
        seq_len = max(self.seq_len // divisor, min(self.seq_len, 32))
        return seq_len if self.seq_len % seq_len == 0 else self.seq_len
