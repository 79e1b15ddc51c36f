"""Chooses how a model of some size decodes fastest here: int8, float32, or on a GPU."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from engine.device import CPU, WORTHWHILE, best_seconds, cached_benchmark
from engine.model.config import GPTConfig
from engine.model.decode_step import DecodeStep
from engine.model.gpt import GPT
from engine.model.kernels import Precision
from engine.model.kv_cache import StaticKVCache
from engine.model.quantisation import KERNELS, Kernel, quantise
from engine.model.weights import random_model
from engine.probe import BFLOAT16, FLOAT32, find_fault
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


def for_decoding(model: GPT, tokenizer: Tokenizer, device: torch.device, excerpt: str = "") -> GPT:
    """Move a model to a GPU, or quantise it if that is faster. `excerpt` is to calibrate on."""
    if device != CPU:
        return to_gpu(model, device)
    kernel = choose_kernel(model.config)
    if kernel is None:
        return model
    tokens = calibration_tokens(tokenizer, [excerpt, _CALIBRATION_TEXTS[0]])
    return quantise(model, tokens[: model.config.context_length], kernel)


def to_gpu(model: GPT, device: torch.device) -> GPT:
    model.precision = gpu_precision(device)
    for parameter in model.parameters():
        parameter.data = parameter.data.to(device, model.precision.dtype)
    return model.to(device)


def gpu_precision(device: torch.device) -> Precision:
    """Prefer half precision: decoding is bound by reading the weights, so it pays on any GPU."""
    return FLOAT32 if find_fault(device, BFLOAT16) else BFLOAT16


def is_faster_on(gpu: torch.device, config: GPTConfig) -> bool:
    def fastest() -> str:
        stand_in = _few_layers(config)
        on_gpu = _decode_seconds(to_gpu(random_model(stand_in), gpu))
        on_cpu = min(_token_seconds(stand_in, name) for name in _cpu_choices(config))
        return "gpu" if on_gpu < on_cpu else "cpu"

    return cached_benchmark(f"device for {_work(config)}", gpu, ("gpu", "cpu"), fastest) == "gpu"


def choose_kernel(config: GPTConfig) -> Kernel | None:
    """Return the fastest int8 kernel for such a model on the CPU, or None to keep float32."""
    choices = _cpu_choices(config)
    if len(choices) == 1:
        return None

    def fastest() -> str:
        return min(choices, key=partial(_token_seconds, _few_layers(config)))

    return KERNELS.get(cached_benchmark(_work(config), CPU, choices, fastest))


def calibration_tokens(tokenizer: Tokenizer, texts: Sequence[str] = _CALIBRATION_TEXTS) -> Tensor:
    """Take the start of each text, and some common tokens at random."""
    writable = [
        token for token, is_writable in enumerate(tokenizer.allowed_tokens()) if is_writable
    ]
    tokens = [token for text in texts for token in tokenizer.encode(text)[:48].tolist()]
    tokens += random.Random(0).choices(writable[:2000], k=24)
    allowed = set(writable)
    return torch.tensor([token for token in tokens if token in allowed])


def _cpu_choices(config: GPTConfig) -> list[str]:
    sizes = config.hidden_size, config.attention_size, config.intermediate_size
    fits_kernels = all(size % 32 == 0 for size in sizes) and config.context_length >= 64
    if config.active_weights < _MIN_WEIGHTS or not fits_kernels:
        return [_UNQUANTISED]
    return [*KERNELS] if config.num_parameters > LARGE_PARAMETERS else [_UNQUANTISED, *KERNELS]


def _work(config: GPTConfig) -> str:
    """Name a benchmark, which holds for all models of about this size."""
    magnitude = round(math.log2(config.active_weights))
    return f"decoding, width {config.hidden_size}, 2^{magnitude} weights"


def _few_layers(config: GPTConfig) -> GPTConfig:
    return replace(
        config,
        num_layers=min(config.num_layers, math.ceil(_BENCHMARKED_WEIGHTS / config.block_weights)),
        vocab_size=min(config.vocab_size, 2048),
        item_end_id=None,
    )


@torch.no_grad()
def _token_seconds(config: GPTConfig, kernel: str) -> float:
    """Time a choice on the CPU."""
    model = random_model(config)
    if kernel == _UNQUANTISED:
        return WORTHWHILE * _decode_seconds(model)
    ids = torch.arange(32) % config.vocab_size
    expected = model(ids[None])
    try:
        model = quantise(model, ids, KERNELS[kernel])
        error = (model(ids[None]) - expected).norm()
    except AttributeError, RuntimeError:  # This processor or this torch lacks the kernel.
        return math.inf
    return _decode_seconds(model) if error < 0.1 * expected.norm() else math.inf


def _decode_seconds(model: GPT) -> float:
    caches = {rows: StaticKVCache(model.config, rows, model.tokens.weight) for rows in _TIMED_ROWS}
    steps = {rows: DecodeStep(model, cache) for rows, cache in caches.items()}

    def decode() -> None:
        for rows, step in steps.items():
            step(torch.zeros(rows, 1, dtype=torch.long))
            caches[rows].truncate(0)

    return best_seconds(decode, model.device)
