"""The plan for tuning a base. Its rule is explained in docs/training.md."""

import math
from dataclasses import replace

from engine.bases.catalogue import stored_path
from engine.bases.store import Origin, open_base, read_base
from engine.library.record import reading
from engine.model import adapters
from engine.model.config import Config
from engine.model.gpt import GPT
from engine.text.tokenizer import Tokenizer
from engine.training.plan import Budget, Plan

RANK = 16
SHARE = 1.0
SPAN = 256
BATCH = 256
RATE = 1.0
_HELD_OUT_BYTES = 5000
_MOST_PASSES = 4  # A base learns a text by heart far sooner than a new model does.


def adapted_base(origin: Origin, is_list: bool, seed: int) -> tuple[GPT, Tokenizer]:
    config, tensors = read_base(origin)
    with reading(stored_path(origin.identity)):
        model, tokenizer = open_base(config, tensors)
    if is_list:
        model.config = replace(config, item_end=tokenizer.end)
    adapters.adapt(model, RANK, math.ceil(SHARE * config.layers), seed)
    return model, tokenizer


def thinned(held_out: list[str]) -> list[str]:
    """A base is slow to score, so only some of the passages are used, from all over the text."""
    return held_out[:: math.ceil(sum(len(text.encode()) for text in held_out) / _HELD_OUT_BYTES)]


def make_plan(
    config: Config,
    supply: float,
    budget: Budget,
    dropout: float | None,
    seed: int,
    trained_tokens: int = 0,
) -> Plan:
    span = min(SPAN, config.context)
    most_tokens = max(_MOST_PASSES * supply, 12 * span)
    if budget.seconds and budget.speed:
        # Fixed weights need no gradient, and large products run nearer to the machine's peak.
        tokens = min(budget.seconds * budget.speed.flops / (3 * config.active_weights), most_tokens)
    else:
        tokens = (budget.steps or 1) * span
    rows = max(1, round(math.sqrt(tokens / 40_000))) if budget.steps is None else BATCH // SPAN
    return Plan(
        seconds=budget.seconds,
        steps=budget.steps,
        tokens=round(max(tokens, 20 * span)),
        most_tokens=round(most_tokens),
        span=span,
        grows=False,
        batch=rows * span,
        micro_batch=span * (1 if not budget.speed or budget.speed.flops < 2e12 else 8),
        rate=RATE * math.sqrt(tokens / (tokens + trained_tokens)),
        dropout=dropout or 0.0,
        weight_decay=0.0,
        splitting=0.0,
        blanking=0.0,
        averaging=0.05,
        seed=seed,
    )


def training_bytes(config: Config) -> int:
    """The fixed weights, while they are converted, and one row's activations."""
    return 6 * config.parameters + SPAN * 4 * config.layers * (
        12 * config.width + 4 * config.hidden
    )
