"""Where a run stands, saved beside its model so that it can go on after any interruption."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec
from torch import Tensor

from engine.events import Check
from engine.library.shelf import training_folder
from engine.model.architectures import StateDict
from engine.storage import format_1
from engine.storage.header import reading
from engine.storage.tensor_file import read_tensors, write_tensors
from engine.training.plan import Plan

_BEST = "best."


@dataclass
class TrainState:
    """A run's counters. Training longer starts a new run, and `earlier` sums those before it."""

    plan: Plan
    num_corpora: int  # How many of the stored texts it trains on.
    earlier_seconds: float = 0.0
    earlier_steps: int = 0
    earlier_tokens: int = 0
    seconds: float = 0.0
    steps: int = 0
    lr_scale: float = 1.0  # Halved at each rollback.
    best_score: float = 1e9
    curve: tuple[Check, ...] = ()
    is_finished: bool = False

    @property
    def tokens(self) -> int:
        return self.steps * self.plan.batch_tokens

    @property
    def total_seconds(self) -> float:
        return self.earlier_seconds + self.seconds

    @property
    def total_steps(self) -> int:
        return self.earlier_steps + self.steps

    @property
    def total_tokens(self) -> int:
        return self.earlier_tokens + self.tokens


@dataclass(frozen=True)
class Checkpoint:
    """A run that has not begun, or has finished, has no tensors."""

    state: TrainState
    trainer: dict[str, Tensor] = field(default_factory=dict)
    best_weights: StateDict = field(default_factory=dict)


def save_checkpoint(model: Path, checkpoint: Checkpoint) -> None:
    best = {_BEST + name: tensor for name, tensor in checkpoint.best_weights.items()}
    metadata = {"state": json.dumps(asdict(checkpoint.state))}
    write_tensors(_path(model), checkpoint.trainer | best, metadata)


def load_checkpoint(model: Path, parameters: StateDict) -> Checkpoint | None:
    """Read a model's checkpoint, if it has one. Format 1 needs the model's `parameters`."""
    path = _path(model)
    if not path.exists():
        return None
    with reading(path):
        tensors, metadata = format_1.migrate_checkpoint(*read_tensors(path), parameters)
        state = msgspec.json.decode(metadata["state"], type=TrainState)
    best_names = [name for name in tensors if name.startswith(_BEST)]
    best = {name.removeprefix(_BEST): tensors.pop(name) for name in best_names}
    return Checkpoint(state, tensors, best)


def checkpoint_time(model: Path) -> int | None:
    """Return when a model's checkpoint was saved, if it has one."""
    path = _path(model)
    return path.stat().st_mtime_ns if path.exists() else None


def _path(model: Path) -> Path:
    return training_folder(model) / "checkpoint.safetensors"
