"""The one place that picks the device and the precision, and measures their speed."""

import ctypes
import math
import os
import platform
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import msgspec
import psutil
import torch
from torch import Tensor

from engine.errors import UnderstudyError, summary
from engine.files import data_directory, write_atomically
from engine.model.config import Config, preset_config
from engine.model.gpt import GPT
from engine.model.kernels import Precision
from engine.threads import share_cores
from engine.training.optimiser import Optimiser
from engine.training.plan import Speed

CPU = torch.device("cpu")
PRECISIONS = {
    "float32": Precision(),
    "float32 through oneDNN": Precision(onednn=True),
    "bfloat16": Precision(torch.bfloat16),
}
WORTHWHILE = 0.85  # A precision must save this much time, or noise would be choosing.
_PROBE_LENGTH = 64


@dataclass(frozen=True)
class Choice:
    device: torch.device
    fallbacks: tuple[str, ...]  # Why each better device was passed over.

    @property
    def name(self) -> str:
        if self.device.type == "cuda":
            return torch.cuda.get_device_name(self.device)
        return "Apple GPU" if self.device.type == "mps" else "CPU"


def choose_device(wish: str = "auto") -> Choice:
    _tune_cpu()
    fallbacks = []
    for kind in ("cuda", "mps") if wish == "auto" else (wish,):
        if kind == "cpu":
            break
        if not _is_available(kind):
            if wish != "auto":
                fallbacks.append(f"This computer has no {kind.upper()} device, so the CPU is used.")
        elif fault := self_test(torch.device(kind), Precision()):
            fallbacks.append(f"The {kind.upper()} device is not used, because {fault}.")
        else:
            return Choice(torch.device(kind), tuple(fallbacks))
    return Choice(CPU, tuple(fallbacks))


def _is_available(kind: str) -> bool:
    return torch.get_device_module(kind).is_available()


def _tune_cpu() -> None:
    """Both settings belong to the calling thread."""
    torch.set_num_threads(torch.get_num_threads())
    share_cores()
    torch.set_flush_denormal(True)  # Tiny probabilities would slow every product they enter.
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        # glibc hands large blocks back to the system at once, so every step would fault its
        # activations in again. These are M_MMAP_THRESHOLD and M_TRIM_THRESHOLD.
        libc = ctypes.CDLL(None)
        libc.mallopt(-3, 32 << 20)
        libc.mallopt(-1, 256 << 20)


def self_test(device: torch.device, precision: Precision) -> str | None:
    """What is wrong with this device at this precision, if anything, compared with the CPU."""
    try:
        *results, changed = _exercise(device, precision)
    except Exception as error:  # A broken driver can raise anything.
        return f"it failed a test calculation ({summary(error)})"
    *expected, _ = _exercise(CPU, Precision())
    tolerance = 5e-3 if precision.dtype == torch.float32 else 0.1
    for result, right in zip(results, expected, strict=True):
        if not (result - right).norm() <= tolerance * right.norm():
            return "its results differ from the CPU's"
    if not torch.allclose(results[0][:, :-1], changed[:, :-1], atol=1e-4):
        return "its attention sees future tokens"
    return None


def _exercise(device: torch.device, precision: Precision) -> tuple[Tensor, Tensor, Tensor]:
    """Logits, a gradient, and the logits again with the last token changed."""
    model, ids = _probe(_probe_config(64), 2, device, precision)
    model.loss(ids, ids).backward()
    changed = torch.cat([ids[:, :-1], ids[:, -1:] // 2 + 1], 1)
    gradient = model.tokens.weight.grad
    assert gradient is not None
    Optimiser(model).step(rate=0, weight_decay=0)  # Changes nothing, unless its kernels are faulty.
    with torch.no_grad():
        return model(ids).float().cpu(), gradient.cpu(), model(changed).float().cpu()


def choose_precision(device: torch.device) -> Precision:
    """The fastest precision that gives right answers. It is timed once and then remembered."""
    if device.type == "mps":  # Its half-precision attention has been seen to read ahead.
        return Precision()
    return PRECISIONS[
        remembered("training", device, PRECISIONS, lambda: _fastest_precision(device))
    ]


def exact_precision(device: torch.device) -> Precision:
    """Float32, by whichever library multiplies faster here."""
    exact = [each for each in PRECISIONS.values() if each.dtype == torch.float32]
    plain, other = (_product_seconds(device, each) for each in exact)
    return exact[other < WORTHWHILE * plain]


def remembered(
    question: str, device: torch.device, choices: Collection[str], decide: Callable[[], str]
) -> str:
    path, key = data_directory() / "precision.json", f"{_fingerprint(device)}: {question}"
    answers = {}
    with suppress(OSError, ValueError):
        answers = msgspec.json.decode(path.read_bytes(), type=dict[str, str])
    if answers.get(key) not in choices:
        answers[key] = decide()
        with suppress(UnderstudyError):
            write_atomically(path, msgspec.json.encode(answers))
    return answers[key]


def _fingerprint(device: torch.device) -> str:
    parts = [Choice(device, ()).name, platform.node(), torch.__version__]
    parts += [torch.backends.cpu.get_cpu_capability(), os.environ.get("ONEDNN_MAX_CPU_ISA", "")]
    return " ".join(parts)


def _fastest_precision(device: torch.device) -> str:
    """One product rules out what is emulated or no faster. Only the rest are worth a whole step."""
    plain, *others = PRECISIONS
    config, rows = _workload(device)
    products = {name: _product_seconds(device, each) for name, each in PRECISIONS.items()}
    rivals = [name for name in others if products[name] < WORTHWHILE * products[plain]]
    if not rivals:
        return plain
    steps = {
        name: _step_seconds(config, rows, device, PRECISIONS[name]) for name in [plain, *rivals]
    }
    for name in sorted(rivals, key=steps.__getitem__):
        if steps[name] < WORTHWHILE * steps[plain] and not self_test(device, PRECISIONS[name]):
            return name
    return plain


def _product_seconds(device: torch.device, precision: Precision) -> float:
    if precision.onednn and not (device == CPU and torch.backends.mkldnn.is_available()):
        return math.inf
    size = 384 if device == CPU else 4096
    x = torch.ones(size, size, device=device, dtype=precision.dtype)
    try:
        return best_seconds(lambda: precision.product(x, x), device)
    except RuntimeError:  # An old card has no such kernel.
        return math.inf


def measure_speed(device: torch.device, precision: Precision) -> Speed:
    """Time a step with almost no arithmetic and a step with plenty."""
    config, rows = _workload(device)
    idle = _step_seconds(_probe_config(32), 1, device, precision)
    busy = _step_seconds(config, rows, device, precision)
    flops = rows * _PROBE_LENGTH * config.training_flops(_PROBE_LENGTH)
    return Speed(flops / max(busy - idle, busy / 2), idle / config.layers)


def _workload(device: torch.device) -> tuple[Config, int]:
    return (_probe_config(128), 12) if device == CPU else (_probe_config(512), 256)


def _probe_config(width: int) -> Config:
    return preset_config(
        "auto",
        vocabulary=4 * width,
        layers=2,
        heads=width // 32,
        width=width,
        context=_PROBE_LENGTH,
    )


def _probe(
    config: Config, rows: int, device: torch.device, precision: Precision
) -> tuple[GPT, Tensor]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model, ids = GPT(config), torch.randint(config.vocabulary, (rows, config.context))
    model.precision = precision
    return model.to(device), ids.to(device)


def _step_seconds(config: Config, rows: int, device: torch.device, precision: Precision) -> float:
    model, ids = _probe(config, rows, device, precision)
    return best_seconds(lambda: model.loss(ids, ids).backward(), device)


def best_seconds(work: Callable[[], object], device: torch.device) -> float:
    """The first try includes compiling kernels, and any may be interrupted."""
    times: list[float] = []
    while len(times) < 3 or (len(times) < 10 and sum(times) < 0.05):
        start = time.perf_counter()
        work()
        torch.get_device_module(device).synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


@cache
def memory_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return psutil.virtual_memory().total


def require_memory(needed: int, device: torch.device, what: str) -> None:
    if needed > 0.8 * memory_bytes(device):
        raise UnderstudyError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, which is too much for this"
            f" computer's {memory_bytes(device) / 1e9:,.1f} GB."
        )


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an exception type for it; the CPU and MPS raise a plain RuntimeError."""
    phrases = "out of memory", "can't allocate memory", "not enough memory"
    known = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return known or any(phrase in str(error) for phrase in phrases)
