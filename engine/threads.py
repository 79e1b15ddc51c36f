"""Leaves to other programs the cores that they are using.

Torch's threads wait for one another after every operation. If one of them has to share its core,
all of them crawl, and fewer threads are several times as fast.
"""

import math
import time

import psutil
import torch

_LOOK_SECONDS = 0.3
_WORTH_THREADS = 200_000  # Weights. A smaller model is nearly as fast on one thread.


class Threads:
    def __init__(self) -> None:
        self._most = self._fitting = torch.get_num_threads()
        self._cores = psutil.cpu_count() or 1
        self._looked_at, self._others_seconds = time.monotonic(), _others_seconds()

    def use(self, weights: float = math.inf, is_exact: bool = True) -> None:
        """Call it before each small piece of work on a model of so many weights.

        Rounding depends on the number of threads, so for exact work it depends on the model alone.
        """
        if (gap := time.monotonic() - self._looked_at) > _LOOK_SECONDS:
            before, self._others_seconds = self._others_seconds, _others_seconds()
            busy = (self._others_seconds - before) / gap
            self._fitting = max(1, min(self._most, self._cores - int(busy + 0.6)))
            self._looked_at += gap
        fixed = self._most if weights > _WORTH_THREADS else 1
        wanted = fixed if is_exact else self._fitting
        if wanted != torch.get_num_threads():
            torch.set_num_threads(wanted)


def _others_seconds() -> float:
    times = psutil.cpu_times()
    return times.user + times.system - time.process_time()


share_cores = Threads().use
