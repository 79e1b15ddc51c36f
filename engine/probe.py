"""Runs a small model to choose the device and the precision, and to measure their speed."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from engine.device import (
    CPU,
    WORTHWHILE,
    best_seconds,
    cached_benchmark,
    configure_cpu,
    is_available,
)
from engine.errors import summary
from engine.model.config import GPTConfig, preset_config
from engine.model.gpt import GPT
from engine.model.kernels import Precision
from engine.optimiser import AdamW, Muon, ParamGroup

FLOAT32 = Precision()
ONEDNN = Precision(onednn=True)
PRECISIONS = {
    "float32": FLOAT32,
    "float32 through oneDNN": ONEDNN,
    "bfloat16": Precision(torch.bfloat16),
}
_SEQ_LEN = 64


@dataclass(frozen=True)
class DeviceChoice:
    device: torch.device
    fallbacks: tuple[str, ...]  # Why each better device was passed over.


@dataclass(frozen=True)
class Throughput:
    flops: float
    layer_seconds: float  # What a step spends on each layer, however small the batch is.

    def step_seconds(self, config: GPTConfig, batch_tokens: int) -> float:
        """Predict a step's time. The optimiser costs a layer's overhead, plus its arithmetic."""
        flops = batch_tokens * config.training_flops(config.context_length // 2)
        flops += 16 * config.hidden_size * config.num_layers * config.block_weights
        return flops / self.flops + (config.num_layers + 1) * self.layer_seconds


def choose_device(wanted: str = "auto") -> DeviceChoice:
    """Pick the first device that is there and passes the self-test: CUDA, MPS, then the CPU."""
    configure_cpu()
    fallbacks = []
    for device_type in {"auto": ["cuda", "mps"], "cpu": []}.get(wanted, [wanted]):
        name = device_type.upper()
        if not is_available(device_type):
            if wanted != "auto":
                fallbacks.append(f"This computer has no {name} device, so the CPU is used.")
        elif fault := self_test(torch.device(device_type), FLOAT32):
            fallbacks.append(f"The {name} device is not used, because {fault}.")
        else:
            return DeviceChoice(torch.device(device_type), tuple(fallbacks))
    return DeviceChoice(CPU, tuple(fallbacks))


class _Outputs(NamedTuple):
    logits: Tensor
    gradient: Tensor
    logits_with_another_last_token: Tensor


def self_test(device: torch.device, precision: Precision) -> str | None:
    """Compare a device at a precision with the CPU. Returns what is wrong, if anything."""
    try:
        found = _exercise(device, precision)
    except Exception as error:  # A broken driver can raise anything.
        return f"it failed a test calculation ({summary(error)})"
    expected = _exercise(CPU, FLOAT32)
    tolerance = 5e-3 if precision.dtype == torch.float32 else 0.1
    for result, right in (found.logits, expected.logits), (found.gradient, expected.gradient):
        if not (result - right).norm() <= tolerance * right.norm():
            return "its results differ from the CPU's"
    changed = found.logits_with_another_last_token
    if not torch.allclose(found.logits[:, :-1], changed[:, :-1], atol=1e-4):
        return "its attention sees future tokens"
    return None


def _exercise(device: torch.device, precision: Precision) -> _Outputs:
    model, ids = _probe_model(_probe_config(64), 2, device, precision)
    model.loss(ids, ids).backward()
    gradient = model.tokens.weight.grad
    assert gradient is not None
    parameters: dict[str, Tensor] = dict(model.named_parameters())
    matrices = {name: each for name, each in parameters.items() if each.dim() == 2}
    # At a rate of 0 these change nothing, unless their kernels are faulty.
    Muon(matrices, lr=0, dtype=precision.dtype).step(lr_scale=0, weight_decay=0)
    AdamW(ParamGroup(parameters, lr=0)).step(lr_scale=0, weight_decay=0)
    changed = torch.cat([ids[:, :-1], ids[:, -1:] // 2 + 1], 1)
    with torch.no_grad():
        return _Outputs(model(ids).float().cpu(), gradient.cpu(), model(changed).float().cpu())


def choose_precision(device: torch.device) -> Precision:
    """Pick the fastest precision for training that gives right answers."""
    if device.type == "mps":  # Its half-precision attention has been seen to read ahead.
        return FLOAT32
    name = cached_benchmark("training", device, PRECISIONS, lambda: _fastest_precision(device))
    return PRECISIONS[name]


def fastest_float32(device: torch.device) -> Precision:
    is_worthwhile = _matmul_seconds(device, ONEDNN) < WORTHWHILE * _matmul_seconds(device, FLOAT32)
    return ONEDNN if is_worthwhile else FLOAT32


def _fastest_precision(device: torch.device) -> str:
    """Time one product to rule out what is emulated or no faster, and a whole step of the rest."""
    matmuls = {name: _matmul_seconds(device, each) for name, each in PRECISIONS.items()}
    rivals = [name for name in PRECISIONS if matmuls[name] < WORTHWHILE * matmuls["float32"]]
    if not rivals:
        return "float32"
    config, batch_size = _workload(device)
    steps = {
        name: _step_seconds(config, batch_size, device, PRECISIONS[name])
        for name in ["float32", *rivals]
    }
    for name in sorted(rivals, key=steps.__getitem__):
        if steps[name] < WORTHWHILE * steps["float32"] and not self_test(device, PRECISIONS[name]):
            return name
    return "float32"


def _matmul_seconds(device: torch.device, precision: Precision) -> float:
    if precision.onednn and not (device == CPU and torch.backends.mkldnn.is_available()):
        return math.inf
    size = 384 if device == CPU else 4096
    x = torch.ones(size, size, device=device, dtype=precision.dtype)
    try:
        return best_seconds(lambda: precision.matmul(x, x), device)
    except RuntimeError:  # An old card has no such kernel.
        return math.inf


def measure_throughput(device: torch.device, precision: Precision) -> Throughput:
    """Time a step with almost no arithmetic and a step with plenty."""
    config, batch_size = _workload(device)
    overhead = _step_seconds(_probe_config(32), 1, device, precision)
    seconds = _step_seconds(config, batch_size, device, precision)
    flops = batch_size * _SEQ_LEN * config.training_flops(_SEQ_LEN)
    return Throughput(
        flops=flops / max(seconds - overhead, seconds / 2),
        layer_seconds=overhead / config.num_layers,
    )


def _workload(device: torch.device) -> tuple[GPTConfig, int]:
    """Return a model and a batch size that keep the device busy."""
    return (_probe_config(128), 12) if device == CPU else (_probe_config(512), 256)


def _probe_config(hidden_size: int) -> GPTConfig:
    return preset_config(
        "auto",
        vocab_size=4 * hidden_size,
        num_layers=2,
        num_heads=hidden_size // 32,
        hidden_size=hidden_size,
        context_length=_SEQ_LEN,
    )


def _probe_model(
    config: GPTConfig, batch_size: int, device: torch.device, precision: Precision
) -> tuple[GPT, Tensor]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model = GPT(config)
        ids = torch.randint(config.vocab_size, (batch_size, config.context_length))
    model.precision = precision
    return model.to(device), ids.to(device)


def _step_seconds(
    config: GPTConfig, batch_size: int, device: torch.device, precision: Precision
) -> float:
    model, ids = _probe_model(config, batch_size, device, precision)
    return best_seconds(lambda: model.loss(ids, ids).backward(), device)
