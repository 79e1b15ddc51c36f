"""Leaves to other programs the cores that they are using.

Torch's threads wait for one another after every operation. If one of them has to share its core,
all of them crawl, and fewer threads are several times as fast.
"""

import math
import time
from functools import cache

import psutil
import torch

_SAMPLE_SECONDS = 0.3
_MULTITHREADED_WEIGHTS = 200_000  # A smaller model is nearly as fast on one thread.


class LoadMonitor:
    """Works out how many threads fit beside what other programs are doing."""

    def __init__(self) -> None:
        self.max_threads = torch.get_num_threads()
        self._free_threads = self.max_threads
        self._cores = psutil.cpu_count() or 1
        self._sampled_at = time.monotonic()
        self._others_seconds = _others_cpu_seconds()

    def free_threads(self) -> int:
        elapsed = time.monotonic() - self._sampled_at
        if elapsed > _SAMPLE_SECONDS:
            others_seconds = _others_cpu_seconds()
            busy_cores = int((others_seconds - self._others_seconds) / elapsed + 0.6)
            self._free_threads = max(1, min(self.max_threads, self._cores - busy_cores))
            self._others_seconds = others_seconds
            self._sampled_at += elapsed
        return self._free_threads


def set_thread_count(weights: float = math.inf, *, deterministic: bool = True) -> None:
    """Set torch's thread count, before each small piece of work on a model of so many weights.

    Rounding depends on the count, so for work that must repeat it depends on the model alone.
    """
    monitor = _monitor()
    count = monitor.free_threads()
    if deterministic:
        count = monitor.max_threads if weights > _MULTITHREADED_WEIGHTS else 1
    if count != torch.get_num_threads():
        torch.set_num_threads(count)


def max_threads() -> int:
    return _monitor().max_threads


@cache
def _monitor() -> LoadMonitor:
    return LoadMonitor()


def _others_cpu_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.system - time.process_time()
