"""Gives a model the arithmetic that is fastest for its size on this machine."""

import math
import random
from dataclasses import replace

import torch

from engine.device import CPU, WORTHWHILE, best_seconds, remembered
from engine.model.cache import Cache
from engine.model.config import Config
from engine.model.gpt import GPT, blank
from engine.model.quantised import KERNELS, quantise
from engine.text.tokenizer import Tokenizer

_PLAIN = "float32"
_WORTH_TIMING = 1_000_000  # Weights. Fewer stay in the processor's cache, and gain nothing.
_PROBED = 12_000_000
_TYPICAL = (
    "The rain had stopped by morning, and nobody in the village could say where the old boat had"
    ' gone.\n\n"Did you see it?" she asked. "It was here in 1908, I am sure!"'
)


def speed_up(model: GPT, tokenizer: Tokenizer, excerpt: str) -> None:
    """`excerpt` is a little of the training text, if there is any, to scale the rounding by."""
    config = model.config
    is_regular = config.width % 32 == config.hidden % 32 == 0 and config.context >= 64
    if model.device != CPU or config.active_weights < _WORTH_TIMING or not is_regular:
        return
    size = f"width {config.width}, 2^{round(math.log2(config.active_weights))} weights"
    name = remembered(f"writing, {size}", CPU, [_PLAIN, *KERNELS], lambda: _fastest(config))
    if name != _PLAIN:
        writable = [token for token, is_so in enumerate(tokenizer.writable()) if is_so]
        tokens = [
            *tokenizer.encode(excerpt)[:48].tolist(),
            *tokenizer.encode(_TYPICAL)[:48].tolist(),
        ]
        tokens += random.Random(0).choices(writable[:2000], k=24)
        known = set(writable)
        typical = [token for token in tokens if token in known][: config.context]
        quantise(model, torch.tensor(typical), KERNELS[name])


def _fastest(config: Config) -> str:
    """A large model is represented by a few of its layers."""
    layers = min(config.layers, math.ceil(_PROBED / config.block_weights))
    probe = replace(config, layers=layers, vocabulary=min(config.vocabulary, 2048), item_end=None)
    seconds = {name: _token_seconds(probe, name) for name in [_PLAIN, *KERNELS]}
    seconds[_PLAIN] *= WORTHWHILE
    return min(seconds, key=seconds.__getitem__)


@torch.no_grad()
def _token_seconds(config: Config, name: str) -> float:
    model, generator = blank(config), torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        parameter.uniform_(-0.05, 0.05, generator=generator)
    ids = torch.arange(32) % config.vocabulary
    if name != _PLAIN:
        right = model(ids[None])
        try:
            quantise(model, ids, KERNELS[name])
        except (AttributeError, RuntimeError):  # This processor or this torch lacks the kernel.
            return math.inf
        if not (model(ids[None]) - right).norm() < 0.1 * right.norm():
            return math.inf
    cache = Cache(config, 1, model.tokens.weight)
    return best_seconds(lambda: model.next_logits(ids[None, :1], cache), CPU)
