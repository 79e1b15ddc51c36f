"""Quantises a model for decoding, if that is faster for its size on this machine."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from engine.device import CPU, WORTHWHILE, best_seconds, cached_benchmark
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.model.kv_cache import StaticKVCache
from engine.model.quantisation import KERNELS, Kernel, quantise
from engine.model.weights import empty_model
from engine.text.tokenizer import Tokenizer

LARGE_PARAMETERS = 450_000_000  # A laptop cannot hold more as float32.

_UNQUANTISED = "float32"
_MIN_WEIGHTS = 1_000_000  # Fewer stay in the processor's cache, and gain nothing.
_BENCHMARKED_WEIGHTS = 12_000_000
_TIMED_ROWS = 1, 3  # One text, and suggestions. A kernel can be good at the first alone.
_CALIBRATION_TEXTS = (
    "The rain had stopped by morning, and nobody in the village could say where the old boat had"
    ' gone.\n\n"Did you see it?" she asked. "It was here in 1908, I am sure!"',
    "\n\n“I ain't going back there,” says he, “not for all the tea they've got.” So we sat on the"
    " wall a while longer--it was getting dark--and watched the lamps come on.",
    " It is seldom that a person of moderate fortune, having once resolved to be economical, finds"
    " any want of reasons for putting off the experiment; and her aunt was no exception.",
    "\n\nDear Sam,\nThanks for the photos! I tried the new app (version 2.4) on Tuesday, but it"
    " crashed twice.\n\n- flour\n- 3 eggs\n\nCHAPTER IV\n\n",
    "Al día siguiente, nadie quiso hablar del asunto. Am Abend kam der Müller zurück. Утром снова"
    " пошёл снег. 第二天，他们回到了山里。",
)


def quantise_if_faster(model: GPT, tokenizer: Tokenizer, excerpt: str = "") -> GPT:
    """Return the model, or an int8 copy. `excerpt` is training text to calibrate on."""
    kernel = choose_kernel(model.config) if model.device == CPU else None
    if kernel is None:
        return model
    tokens = calibration_tokens(tokenizer, [excerpt, _CALIBRATION_TEXTS[0]])
    return quantise(model, tokens[: model.config.context_length], kernel)


def choose_kernel(config: GPTConfig) -> Kernel | None:
    """Return the fastest int8 kernel for such a model on the CPU, or None to keep float32."""
    sizes = config.hidden_size, config.attention_size, config.intermediate_size
    fits_kernels = all(size % 32 == 0 for size in sizes) and config.context_length >= 64
    if config.active_weights < _MIN_WEIGHTS or not fits_kernels:
        return None
    magnitude = round(math.log2(config.active_weights))
    name = f"decoding, width {config.hidden_size}, 2^{magnitude} weights"
    choices = [*KERNELS] if config.num_parameters > LARGE_PARAMETERS else [_UNQUANTISED, *KERNELS]
    return KERNELS.get(cached_benchmark(name, CPU, choices, lambda: _fastest(config, choices)))


def calibration_tokens(tokenizer: Tokenizer, texts: Sequence[str] = _CALIBRATION_TEXTS) -> Tensor:
    """Take the start of each text, and some common tokens at random."""
    writable = [
        token for token, is_writable in enumerate(tokenizer.allowed_tokens()) if is_writable
    ]
    tokens = [token for text in texts for token in tokenizer.encode(text)[:48].tolist()]
    tokens += random.Random(0).choices(writable[:2000], k=24)
    allowed = set(writable)
    return torch.tensor([token for token in tokens if token in allowed])


def _fastest(config: GPTConfig, choices: list[str]) -> str:
    """Time each choice. A large model is represented by a few of its layers."""
    small = replace(
        config,
        num_layers=min(config.num_layers, math.ceil(_BENCHMARKED_WEIGHTS / config.block_weights)),
        vocab_size=min(config.vocab_size, 2048),
        item_end_id=None,
    )
    seconds = {name: _token_seconds(small, name) for name in choices}
    return min(seconds, key=seconds.__getitem__)


@torch.no_grad()
def _token_seconds(config: GPTConfig, kernel: str) -> float:
    model = empty_model(config)
    generator = torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        parameter.uniform_(-0.05, 0.05, generator=generator)
    ids = torch.arange(32) % config.vocab_size
    if kernel != _UNQUANTISED:
        expected = model(ids[None])
        try:
            model = quantise(model, ids, KERNELS[kernel])
            error = (model(ids[None]) - expected).norm()
        except (AttributeError, RuntimeError):  # This processor or this torch lacks the kernel.
            return math.inf
        if not error < 0.1 * expected.norm():
            return math.inf
    caches = {rows: StaticKVCache(config, rows, model.tokens.weight) for rows in _TIMED_ROWS}

    def decode() -> None:
        for rows, cache in caches.items():
            model.next_logits(ids[:rows, None], cache)

    seconds = best_seconds(decode, CPU)
    return WORTHWHILE * seconds if kernel == _UNQUANTISED else seconds
