"""Runs a small model to choose the device and the precision, and to measure their speed."""

import math
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from engine.cuda_graph import GraphRunner
from engine.device import CPU, WORTHWHILE, best_seconds, cached_benchmark, configure_cpu, is_present
from engine.model.config import GPTConfig, preset_config
from engine.model.gpt import GPT
from engine.model.kernels import Precision
from engine.model.weights import random_model
from engine.self_test import self_test

FLOAT32 = Precision()
ONEDNN = Precision(onednn=True)
BFLOAT16 = Precision(torch.bfloat16)
PRECISIONS = {
    "float32": FLOAT32,
    "float32 through oneDNN": ONEDNN,
    "bfloat16": BFLOAT16,
}
_SEQ_LEN = 64

_passed: set[tuple[torch.device, Precision]] = set()  # A failure may pass, so none is remembered.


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
    torch.backends.cuda.enable_cudnn_sdp(False)  # It would build a plan for every new length.
    fallbacks = []
    for device_type in {"auto": ["cuda", "mps"], "cpu": []}.get(wanted, [wanted]):
        name = device_type.upper()
        if not is_present(device_type):
            if wanted != "auto":
                fallbacks.append(f"This computer has no {name} device, so the CPU is used.")
        elif fault := find_fault(torch.device(device_type), FLOAT32):
            fallbacks.append(f"The {name} device is not used, because {fault}.")
        else:
            return DeviceChoice(torch.device(device_type), tuple(fallbacks))
    return DeviceChoice(CPU, tuple(fallbacks))


def find_fault(device: torch.device, precision: Precision) -> str | None:
    """Run the self-test, unless it has been passed since the program started."""
    if (device, precision) not in _passed:
        fault = self_test(device, precision)
        if fault and not _passes_without_graphs(device, precision):
            return fault
        _passed.add((device, precision))
    return None


def _passes_without_graphs(device: torch.device, precision: Precision) -> bool:
    """Try again without CUDA graphs, and leave them off if they were at fault."""
    if device.type != "cuda" or not GraphRunner.is_enabled:
        return False
    GraphRunner.is_enabled = False
    has_passed = self_test(device, precision) is None
    GraphRunner.is_enabled = not has_passed
    return has_passed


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
        if steps[name] < WORTHWHILE * steps["float32"] and not find_fault(device, PRECISIONS[name]):
            return name
    return "float32"


def _matmul_seconds(device: torch.device, precision: Precision) -> float:
    if precision.onednn and not (device == CPU and torch.backends.mkldnn.is_available()):
        return math.inf
    size = 384 if device == CPU else 2048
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
    return (_probe_config(128), 12) if device == CPU else (_probe_config(512), 64)


def _probe_config(hidden_size: int) -> GPTConfig:
    return preset_config(
        "auto",
        vocab_size=4 * hidden_size,
        num_layers=2,
        num_heads=hidden_size // 32,
        hidden_size=hidden_size,
        context_length=_SEQ_LEN,
    )


def _step_seconds(
    config: GPTConfig, batch_size: int, device: torch.device, precision: Precision
) -> float:
    model = random_model(config).to(device).requires_grad_()
    model.precision = precision
    ids = torch.arange(batch_size * _SEQ_LEN).view(batch_size, -1) % config.vocab_size
    runner = GraphRunner(device)
    return best_seconds(lambda: runner.run(partial(_forward_and_backward, model), ids), device)


def _forward_and_backward(model: GPT, ids: Tensor) -> Tensor:
    loss = model.loss(ids, ids)
    loss.backward()
    return loss.detach()
