"""Chooses how a model of some size decodes fastest here: int8, float32, or on a GPU."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from engine.device import CPU, WORTHWHILE, best_seconds, cached_benchmark
from engine.model.compiled import AnyGPT, can_compile, quantise
from engine.model.config import GPTConfig
from engine.model.decode_step import DecodeStep
from engine.model.gpt import GPT
from engine.model.kernels import Precision
from engine.model.weights import random_model
from engine.probe import BFLOAT16, FLOAT32, find_fault
from engine.text.tokenizer import Tokenizer

LARGE_PARAMETERS = 450_000_000  # A laptop cannot hold more as float32.

_MIN_WEIGHTS = 1_000_000  # Fewer stay in the processor's cache, and gain nothing.
_BENCHMARKED_WEIGHTS = 12_000_000
_TIMED_ROWS = 1, 3  # One text, and suggestions.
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


def for_decoding(
    model: GPT, tokenizer: Tokenizer, device: torch.device, excerpt: str = ""
) -> AnyGPT:
    """Move a model to a GPU, or quantise it if that is faster. `excerpt` is to calibrate on."""
    if device != CPU:
        return to_gpu(model, device)
    # The hundreds of rows in which a small model writes a list are too many for a unified cache.
    if model.config.item_end_id is not None or not prefers_int8(model.config):
        return model
    tokens = calibration_tokens(tokenizer, [excerpt, _CALIBRATION_TEXTS[0]])
    return quantise(model, tokens[: model.config.context_length])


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
        on_cpu = _int8_seconds(stand_in) if prefers_int8(config) else _float32_seconds(stand_in)
        return "gpu" if on_gpu < on_cpu else "cpu"

    return cached_benchmark(f"device for {_work(config)}", gpu, ("gpu", "cpu"), fastest) == "gpu"


def prefers_int8(config: GPTConfig) -> bool:
    """Whether such a model should be quantised for the CPU. A large one is, if that works here."""
    is_worth_trying = config.active_weights >= _MIN_WEIGHTS and config.context_length >= 64
    if not is_worth_trying or not can_compile(config):
        return False

    def fastest() -> str:
        stand_in = _few_layers(config)
        is_large = config.num_parameters > LARGE_PARAMETERS
        to_beat = math.inf if is_large else WORTHWHILE * _float32_seconds(stand_in)
        return "compiled" if _int8_seconds(stand_in) < to_beat else "float32"

    return cached_benchmark(_work(config), CPU, ("compiled", "float32"), fastest) == "compiled"


def calibration_tokens(tokenizer: Tokenizer, texts: Sequence[str] = _CALIBRATION_TEXTS) -> Tensor:
    """Take the start of each text, and some common tokens at random."""
    writable = [
        token for token, is_writable in enumerate(tokenizer.allowed_tokens()) if is_writable
    ]
    tokens = [token for text in texts for token in tokenizer.encode(text)[:48].tolist()]
    tokens += random.Random(0).choices(writable[:2000], k=24)
    allowed = set(writable)
    return torch.tensor([token for token in tokens if token in allowed])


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


def _float32_seconds(config: GPTConfig) -> float:
    return _decode_seconds(random_model(config))


def _int8_seconds(config: GPTConfig) -> float:
    """Time a quantised model, unless its results are wrong on this processor."""
    model = random_model(config)
    ids = torch.arange(32) % config.vocab_size
    expected = model(ids[None])
    compiled = quantise(model, ids)
    error = (compiled(ids[None], compiled.new_cache()) - expected).norm()
    return _decode_seconds(compiled) if error < 0.1 * expected.norm() else math.inf


def _decode_seconds(model: AnyGPT) -> float:
    caches = {rows: model.new_cache().fork([0] * rows) for rows in _TIMED_ROWS}
    steps = {rows: DecodeStep(model, cache) for rows, cache in caches.items()}

    def decode() -> None:
        for rows, step in steps.items():
            step(torch.zeros(rows, 1, dtype=torch.long))
            caches[rows].truncate(0)

    return best_seconds(decode, model.device)
