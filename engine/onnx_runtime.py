"""ONNX Runtime, set up for graphs that have the one output "y"."""

import os

import numpy as np

from engine.threads import max_threads

# It would otherwise keep an id for this computer, and report on its use. It reads this on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_FATAL = 4  # An error is raised anyway, so it need not be printed too.


onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(_FATAL)
# One pool for all sessions. The idle threads of several would spin on each other's cores.
onnxruntime.set_global_thread_pool_sizes(max_threads(), 1)


class Session:
    """A graph with its weights packed. It keeps copies of its own."""

    def __init__(self, model: bytes, weights: dict[str, np.ndarray]) -> None:
        options = onnxruntime.SessionOptions()
        options.use_per_session_threads = False
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # It would keep a plan for every length of the cache.
        options.enable_cpu_mem_arena = False
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in weights.values()]
        options.add_external_initializers(list(weights), values)
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def run(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        return self._session.run(["y"], inputs)[0]

    def bind(self, state: dict[str, np.ndarray]) -> Binding:
        return Binding(self._session, state)


class Binding:
    """A session with its state: each array is the input "NAME" and the output "new NAME"."""

    def __init__(self, session: onnxruntime.InferenceSession, state: dict[str, np.ndarray]) -> None:
        self._session = session
        self._state = state  # The binding has only their addresses.
        self._binding = session.io_binding()
        self._binding.bind_output("y")  # Before the state, so that it is the first output.
        for name, array in state.items():
            where = "cpu", 0, array.dtype, array.shape, array.ctypes.data
            self._binding.bind_input(name, *where)
            self._binding.bind_output(f"new {name}", *where)

    def run(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        for name, array in inputs.items():
            self._binding.bind_cpu_input(name, array)
        self._binding.bind_output("y")  # Or it would be expected in the last run's shape.
        self._session.run_with_iobinding(self._binding)
        return self._binding.get_outputs_as_ortvaluevector()[0].numpy()
