"""Where a run stands, saved beside its model so that it can go on after any interruption."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
from torch import Tensor

from engine.events import Check
from engine.library.record import reading
from engine.library.shelf import training_folder
from engine.library.tensor_file import read_tensors, write_tensors
from engine.training.plan import Plan


@dataclass
class Standing:
    """Training longer starts a new run, and the `earlier` figures sum those before it."""

    plan: Plan
    texts: int  # How many of the stored texts it trains on.
    earlier_seconds: float = 0.0
    earlier_steps: int = 0
    earlier_tokens: int = 0
    seconds: float = 0.0
    steps: int = 0
    rate_scale: float = 1.0
    best: float = 1e9
    curve: tuple[Check, ...] = ()
    finished: bool = False

    @property
    def tokens(self) -> int:
        return self.earlier_tokens + self.steps * self.plan.batch


@dataclass(frozen=True)
class Checkpoint:
    standing: Standing
    state: dict[str, Tensor]  # The trainer's. Empty once the run has finished.
    best: dict[str, Tensor]


def _path(model: Path) -> Path:
    return training_folder(model) / "checkpoint.safetensors"


def save_checkpoint(model: Path, checkpoint: Checkpoint) -> None:
    best = {f"best.{name}": tensor for name, tensor in checkpoint.best.items()}
    metadata = {"standing": json.dumps(asdict(checkpoint.standing))}
    write_tensors(_path(model), checkpoint.state | best, metadata)


def load_checkpoint(model: Path) -> Checkpoint | None:
    if not (path := _path(model)).exists():
        return None
    with reading(path):
        tensors, metadata = read_tensors(path)
        standing = msgspec.json.decode(metadata["standing"], type=Standing)
    best = {name[5:]: tensors.pop(name) for name in list(tensors) if name.startswith("best.")}
    return Checkpoint(standing, tensors, best)
