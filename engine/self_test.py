"""Checks a device against the CPU, on every path that training and writing will take there."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import torch
from torch import Tensor

from engine.cuda_graph import WARMUP_CALLS, GraphRunner
from engine.device import CPU
from engine.errors import summary
from engine.model.config import GPTConfig, preset_config
from engine.model.decode_step import DecodeStep
from engine.model.gpt import GPT
from engine.model.kernels import Precision
from engine.model.kv_cache import KVCache, StaticKVCache
from engine.model.lora import add_lora, set_precision
from engine.model.weights import random_model
from engine.optimiser import AdamW, Muon, ParamGroup

_SEQ_LEN = 32
_STEPS = WARMUP_CALLS + 2  # So that a CUDA graph is captured, and replayed with new inputs.


def _preset(name: str, num_heads: int) -> GPTConfig:
    return preset_config(
        name,
        vocab_size=64,
        num_layers=1,
        num_heads=num_heads,
        hidden_size=128,
        context_length=_SEQ_LEN,
    )


_PROSE = _preset("auto", num_heads=4)
_LIST = replace(_preset("char-gpt", num_heads=4), item_end_id=0)
_BASE = replace(_preset("auto", num_heads=2), num_kv_heads=1, norm_type="rms_norm")
_MODELS = {"a new model": _PROSE, "a list model": _LIST, "a base": _BASE}


def self_test(device: torch.device, precision: Precision) -> str | None:
    """Compare a device at a precision with the CPU. Returns what is wrong, if anything."""
    tolerance = 5e-3 if precision.dtype == torch.float32 else 0.08
    for model, config in _MODELS.items():
        try:
            results = dict(_exercise(config, device, precision))
        except Exception as error:  # A broken driver can raise anything.
            return f"it failed a test calculation ({summary(error)})"
        changed = results.pop("logits before another last token")
        if not torch.allclose(results["logits"][:, :-1], changed, atol=1e-4):
            return "its attention sees future tokens"
        for name, result in results.items():
            expected = _expected(config)[name]
            slack = 4 if name == "training steps" else 1  # Optimisers magnify small gradients.
            if not (result - expected).norm() <= slack * tolerance * expected.norm():
                return f"its {name} for {model} differ from the CPU's"
    return None


@cache
def _expected(config: GPTConfig) -> dict[str, Tensor]:
    return dict(_exercise(config, CPU, Precision()))


def _exercise(
    config: GPTConfig, device: torch.device, precision: Precision
) -> Iterator[tuple[str, Tensor]]:
    model = random_model(config)
    if config is _BASE:
        add_lora(model, rank=16, num_layers=1, seed=0)
    set_precision(model, precision)
    model.to(device).requires_grad_()
    generator = torch.Generator().manual_seed(0)
    batches = torch.randint(config.vocab_size, (_STEPS, 2, _SEQ_LEN), generator=generator)
    ids = batches[0]
    yield "logits", _logits(model, ids)
    changed = torch.cat([ids[:, :-1], ids[:, -1:] // 2 + 1], 1)
    yield "logits before another last token", _logits(model, changed)[:, :-1]
    yield "cached logits", _decode(model, ids)
    before = _logits(model, ids)
    _train(model, batches)
    yield "training steps", _logits(model, ids) - before


@torch.no_grad()
def _logits(model: GPT, ids: Tensor) -> Tensor:
    return model(ids.to(model.device)).float().cpu()


def _decode(model: GPT, ids: Tensor) -> Tensor:
    """Read a prompt in two parts, and go on from it with each kind of KV cache."""
    like = model.tokens.weight.detach().to(model.precision.dtype)
    static = StaticKVCache(model.config, len(ids), like)
    with torch.no_grad():
        for part in ids[:, :8].chunk(2, dim=1):
            model.prefill(part.to(model.device), static)
    caches: list[KVCache] = [static.unified([0, 1]), static]
    logits = []
    for kv_cache in caches:
        step = DecodeStep(model, kv_cache)
        logits += [step(ids[:, index, None]) for index in range(_STEPS)]
    return torch.stack(logits).float().cpu()


def _train(model: GPT, batches: Tensor) -> None:
    parameters: dict[str, Tensor] = dict(model.blocks.named_parameters())
    matrices = {name: each for name, each in parameters.items() if each.dim() == 2}
    muon = Muon(matrices, lr=0.02, dtype=model.precision.dtype)
    adamw = AdamW(ParamGroup(parameters, lr=0.001))
    runner = GraphRunner(model.device)
    for number, ids in enumerate(batches):
        lr_scale = torch.tensor(1 - number / len(batches))
        runner.run(partial(_train_step, model, [muon, adamw]), ids, lr_scale)


def _train_step(
    model: GPT, optimisers: list[Muon | AdamW], ids: Tensor, lr_scale: Tensor
) -> Tensor:
    loss = model.loss(ids, ids)
    loss.backward()
    for optimiser in optimisers:
        optimiser.step(lr_scale, weight_decay=0.1)
    model.zero_grad()
    return loss.detach()
