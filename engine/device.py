"""A device's name, memory and failures, and how work on it is timed. It knows no models."""

import ctypes
import os
import platform
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress

import msgspec
import psutil
import torch

from engine.cuda_graph import WARMUP_CALLS
from engine.errors import DeviceError, UnderstudyError, summary
from engine.files import atomic_write_bytes, data_directory
from engine.settings import USABLE_MEMORY_SHARE
from engine.threads import set_thread_count

CPU = torch.device("cpu")
WORTHWHILE = 0.85  # An alternative must take under this share of the time, or noise would choose.

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def is_present(device_type: str) -> bool:
    """Whether there is such a device. One whose driver is too old counts, and fails when used."""
    return torch.get_device_module(device_type).device_count() > 0


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else "CPU"


def configure_cpu() -> None:
    """Prepare the calling thread for torch's work."""
    torch.set_num_threads(torch.get_num_threads())  # The count belongs to each thread.
    set_thread_count()
    torch.set_flush_denormal(True)  # Tiny probabilities would slow every product they enter.
    if libc := _glibc():
        # It hands large blocks back at once, so every step would fault its activations in.
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def release_free_memory() -> None:
    """Hand back what earlier work has left unused, in the heap and on a GPU."""
    with suppress(RuntimeError):  # A GPU that has failed may refuse even this.
        torch.accelerator.empty_cache()
    if libc := _glibc():
        libc.malloc_trim(0)


def _glibc() -> ctypes.CDLL | None:
    is_glibc = sys.platform == "linux" and platform.libc_ver()[0] == "glibc"
    return ctypes.CDLL(None) if is_glibc else None


def best_seconds(work: Callable[[], object], device: torch.device) -> float:
    """Time the best of a few tries. The first compiles kernels, and any may be interrupted."""
    times: list[float] = []
    min_tries = 3 if device == CPU else 3 + WARMUP_CALLS
    while len(times) < min_tries or (len(times) < 10 and sum(times) < 0.05):
        start = time.perf_counter()
        work()
        torch.get_device_module(device).synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def cached_benchmark(
    name: str, device: torch.device, choices: Collection[str], benchmark: Callable[[], str]
) -> str:
    """Return the choice that `benchmark` makes, which runs only once on each machine."""
    path = data_directory() / "precision.json"
    key = f"{_fingerprint(device)}: {name}"
    winners = {}
    with suppress(OSError, ValueError):
        winners = msgspec.json.decode(path.read_bytes(), type=dict[str, str])
    if winners.get(key) not in choices:
        winners[key] = benchmark()
        with suppress(UnderstudyError):
            atomic_write_bytes(path, msgspec.json.encode(winners))
    return winners[key]


def _fingerprint(device: torch.device) -> str:
    parts = [
        device_name(device),
        platform.node(),
        torch.__version__,
        torch.backends.cpu.get_cpu_capability(),
        os.environ.get("ONEDNN_MAX_CPU_ISA", ""),
    ]
    return " ".join(parts)


def memory_bytes(device: torch.device) -> int:
    """Return all of the computer's memory, since it can swap, or what is free of a GPU's."""
    if device.type == "cuda":
        free, _ = torch.cuda.mem_get_info(device)
        return free + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    return psutil.virtual_memory().total


def usable_bytes(device: torch.device) -> float:
    return USABLE_MEMORY_SHARE * memory_bytes(device)


def require_memory(needed: int, device: torch.device, what: str) -> None:
    if needed > usable_bytes(device):
        whose = "this computer's" if device == CPU else "the GPU's free"
        raise DeviceError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, which is too much for {whose}"
            f" {memory_bytes(device) / 1e9:,.1f} GB."
        )


def is_out_of_memory(error: BaseException) -> bool:
    """Recognise it by type or by message, since the CPU and MPS raise a plain RuntimeError."""
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    phrases = "out of memory", "can't allocate memory", "not enough memory"
    return any(phrase in str(error) for phrase in phrases)


def gpu_fault(error: Exception, device: torch.device) -> str:
    """Say why work must move from a GPU to the CPU, or raise the error if that cannot help.

    A driver can raise anything. A fault of our own is raised again on the CPU.
    """
    is_users = isinstance(error, UnderstudyError) and not isinstance(error, DeviceError)
    if device == CPU or is_users:
        raise error
    if isinstance(error, DeviceError):
        cause = str(error)
    elif is_out_of_memory(error):
        cause = "The GPU ran out of memory."
    else:
        cause = f"The GPU failed ({summary(error)})."
    return f"{cause} The CPU is used instead."
