"""The plan for tuning a base. Its rule is explained in docs/training.md."""

import math
from dataclasses import replace

from engine.bases.catalogue import stored_path
from engine.bases.store import Origin, open_base, read_base
from engine.library.record import reading
from engine.model import adapters
from engine.model.config import Config
from engine.model.gpt import GPT
from engine.text.split import HeldOut
from engine.text.tokenizer import Tokenizer
from engine.training.plan import Budget, Plan

COUNTED_BYTES = 2_000_000  # However short the time, this much of the text is tokenised.
_RANK = 16
_ROW = 128
_LONG_RUN = 150_000  # Tokens. A shorter run learns as much from the upper layers alone.
_HELD_OUT_BYTES = 3600
_MOST_PASSES = 3  # A base learns a text by heart far sooner than a new model does.


def adapted_base(origin: Origin, is_list: bool, budget: Budget, seed: int) -> tuple[GPT, Tokenizer]:
    config, tensors = read_base(origin)
    with reading(stored_path(origin.identity)):
        model, tokenizer = open_base(config, tensors)
    if is_list:
        model.config = replace(config, item_end=tokenizer.end)
    share = 1 if _tokens(config, budget) > _LONG_RUN else 0.4
    adapters.adapt(model, _RANK, math.ceil(share * config.layers), seed)
    return model, tokenizer


def _tokens(config: Config, budget: Budget) -> float:
    if budget.seconds and budget.speed:
        return budget.seconds * budget.speed.flops / (2.5 * config.active_weights)
    return (budget.steps or 1) * _ROW


def thinned(held_out: list[HeldOut]) -> list[HeldOut]:
    """A base is slow to score, so only some of the passages are used, from all over the text."""
    size = sum(len(each.text.encode()) for each in held_out)
    return held_out[:: math.ceil(size / _HELD_OUT_BYTES)]


def make_plan(
    config: Config,
    supply: float,
    budget: Budget,
    dropout: float | None,
    seed: int,
    trained_tokens: int = 0,
) -> Plan:
    tokens, most_tokens, rows = _tokens(config, budget), max(_MOST_PASSES * supply, 8 * _ROW), 1
    if budget.steps is None:
        tokens = min(tokens, most_tokens)
        rows = max(1, round(math.sqrt(tokens / 12_000)))
    span = min(_ROW * (2 if rows > 1 else 1), config.context)
    is_gpu = budget.speed is not None and budget.speed.flops > 2e12
    return Plan(
        seconds=budget.seconds,
        steps=budget.steps,
        tokens=round(tokens),
        most_tokens=round(most_tokens),
        span=span,
        grows=False,
        batch=span * math.ceil(rows * _ROW / span),
        micro_batch=span * (8 if is_gpu else 1),
        rate=math.sqrt(tokens / (tokens + trained_tokens)),
        dropout=dropout or 0.0,
        weight_decay=0.0,
        splitting=0.0,
        blanking=0.0,
        averaging=0.1,
        seed=seed,
    )


def training_bytes(config: Config) -> int:
    """The fixed weights, while they are converted, and one row's activations."""
    return 7 * config.parameters + 8 * _ROW * config.layers * (
        12 * config.width + 4 * config.hidden
    )
