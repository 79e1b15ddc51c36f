"""CUDA graphs. A step is hundreds of small kernels, which take longer to launch than to run."""

import gc
from collections.abc import Callable
from weakref import WeakSet

import torch
from torch import Tensor

WARMUP_CALLS = 2  # Libraries set themselves up in the first, and a shape used once gains nothing.

Function = Callable[..., Tensor]

# Freeing any graph frees cuBLAS's workspace, which the others still use (pytorch#193402). That
# memory stays valid if all that are alive share one pool.
_alive: WeakSet[torch.cuda.CUDAGraph] = WeakSet()


class GraphRunner:
    """Runs a function on a device. On CUDA, calls that repeat are captured and then replayed.

    A replay runs no Python, so all that changes between calls must be in tensors.
    """

    is_enabled = True  # Until graphs have failed the self-test.

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._can_capture = device.type == "cuda" and self.is_enabled
        self._signature: object = None
        self._calls = 0
        self._graph: _Graph | None = None

    def run(self, function: Function, *inputs: Tensor, key: object = None) -> Tensor:
        """Call the function with the inputs on the device. Another `key` means other work."""
        signature = key, [each.shape for each in inputs]
        if signature != self._signature:
            self._signature = signature
            self._calls = 0
            self._graph = None
        self._calls += 1
        if not self._can_capture or self._calls <= WARMUP_CALLS:
            return function(*(each.to(self._device) for each in inputs))
        if self._graph is None:
            self._graph = _Graph(function, [each.to(self._device, copy=True) for each in inputs])
        return self._graph.replay(inputs)


class _Graph:
    def __init__(self, function: Function, inputs: list[Tensor]) -> None:
        self._inputs = inputs
        self._graph = torch.cuda.CUDAGraph()
        other = next(iter(_alive), None)
        pool = other.pool() if other else None
        gc.disable()  # Freeing another graph meanwhile would spoil the capture.
        try:
            with torch.cuda.graph(self._graph, pool=pool, capture_error_mode="thread_local"):
                self._output = function(*inputs)
        finally:
            gc.enable()
        _alive.add(self._graph)

    def replay(self, inputs: tuple[Tensor, ...]) -> Tensor:
        for captured, given in zip(self._inputs, inputs, strict=True):
            captured.copy_(given)
        self._graph.replay()
        return self._output.clone()  # Any graph of the pool may overwrite it.
