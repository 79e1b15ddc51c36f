"""Quantises a model for decoding, if that is faster for its size on this machine."""

import math
import random
from dataclasses import replace

import torch
from torch import Tensor

from engine.device import CPU, WORTHWHILE, best_seconds, cached_benchmark
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.model.kv_cache import KVCache
from engine.model.quantisation import KERNELS, quantise
from engine.model.weights import empty_model
from engine.text.tokenizer import Tokenizer

_UNQUANTISED = "float32"
_MIN_WEIGHTS = 1_000_000  # Fewer stay in the processor's cache, and gain nothing.
_BENCHMARKED_WEIGHTS = 12_000_000
_CALIBRATION_TEXT = (
    "The rain had stopped by morning, and nobody in the village could say where the old boat had"
    ' gone.\n\n"Did you see it?" she asked. "It was here in 1908, I am sure!"'
)


def quantise_if_faster(model: GPT, tokenizer: Tokenizer, excerpt: str) -> None:
    """Quantise with the fastest kernel, if any. `excerpt` is training text to calibrate on."""
    config = model.config
    sizes = config.hidden_size, config.attention_size, config.intermediate_size
    fits_kernels = all(size % 32 == 0 for size in sizes) and config.context_length >= 64
    if model.device != CPU or config.active_weights < _MIN_WEIGHTS or not fits_kernels:
        return
    magnitude = round(math.log2(config.active_weights))
    name = f"writing, width {config.hidden_size}, 2^{magnitude} weights"
    kernel = cached_benchmark(name, CPU, [_UNQUANTISED, *KERNELS], lambda: _fastest_kernel(config))
    if kernel != _UNQUANTISED:
        tokens = _calibration_tokens(tokenizer, excerpt)[: config.context_length]
        quantise(model, tokens, KERNELS[kernel])


def _calibration_tokens(tokenizer: Tokenizer, excerpt: str) -> Tensor:
    writable = [
        token for token, is_writable in enumerate(tokenizer.allowed_tokens()) if is_writable
    ]
    tokens = [
        *tokenizer.encode(excerpt)[:48].tolist(),
        *tokenizer.encode(_CALIBRATION_TEXT)[:48].tolist(),
        *random.Random(0).choices(writable[:2000], k=24),
    ]
    allowed = set(writable)
    return torch.tensor([token for token in tokens if token in allowed])


def _fastest_kernel(config: GPTConfig) -> str:
    """Time each kernel. A large model is represented by a few of its layers."""
    small = replace(
        config,
        num_layers=min(config.num_layers, math.ceil(_BENCHMARKED_WEIGHTS / config.block_weights)),
        vocab_size=min(config.vocab_size, 2048),
        item_end_id=None,
    )
    seconds = {name: _token_seconds(small, name) for name in [_UNQUANTISED, *KERNELS]}
    seconds[_UNQUANTISED] *= WORTHWHILE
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
            quantise(model, ids, KERNELS[kernel])
            error = (model(ids[None]) - expected).norm()
        except (AttributeError, RuntimeError):  # This processor or this torch lacks the kernel.
            return math.inf
        if not error < 0.1 * expected.norm():
            return math.inf
    cache = KVCache(config, 1, model.tokens.weight)
    return best_seconds(lambda: model.next_logits(ids[None, :1], cache), CPU)
