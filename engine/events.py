"""What the engine's generators yield. Plain values, so that they can cross threads."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal


@dataclass(frozen=True)
class Notice:
    """Something that the user should be told, such as a fallback or a rollback."""

    SAVING: ClassVar = "saving"  # The topic of a save that is being tried again.

    message: str
    topic: str = ""  # A later notice on the same topic outdates this one.


@dataclass(frozen=True)
class Started:
    device: str  # In words, such as "CPU".
    parameters: int
    expectation: str
    curve: tuple[Check, ...]  # The checks so far, when a run is resumed.


@dataclass(frozen=True)
class Progress:
    """Yielded after every micro-batch, so that a consumer can pause or do other work."""

    fraction: float
    seconds_left: float
    steps: int


@dataclass(frozen=True)
class Check:
    """A point on the curves, in bits per byte."""

    seconds: float
    training: float
    held_out: float
    verdict: str


@dataclass(frozen=True)
class Sample:
    text: str
    seconds: float  # Of training so far.


@dataclass(frozen=True)
class Trained:
    name: str
    path: Path
    seconds: float
    steps: int
    tokens: int
    bits_per_byte: float
    verdict: str


@dataclass(frozen=True)
class Piece:
    """More of continuation number `index`. From a list model, the whole of item `index`."""

    text: str
    index: int = 0


@dataclass(frozen=True)
class Copied:
    """Code points `start` to `end` of continuation `index` stand in the training text.

    It follows the piece that completes it, and comes again with the same start as it grows.
    """

    index: int
    start: int
    end: int
    source: str  # The name of the file.
    before: str  # The passage as it stands there, with what surrounds it.
    passage: str
    after: str


@dataclass(frozen=True)
class Searching:
    """Nothing to show yet. It gives the consumer a chance to stop."""


@dataclass(frozen=True)
class Loading(Searching):
    """How far a wait before the first word has come. Only the first use of a base converts it."""

    stage: Literal["converting", "loading", "reading"]
    fraction: float


@dataclass(frozen=True)
class Alternatives:
    """Words that could come next, each with its probability, likeliest first."""

    words: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Written:
    tokens: int
    seconds: float


@dataclass(frozen=True)
class Writing:
    """Comes before the first piece."""

    checked: bool  # Without the whole training text, nothing can be called new.


@dataclass(frozen=True)
class Transfer:
    """How far a download or an export has come."""

    done: int
    total: int


TrainingEvent = Notice | Started | Progress | Check | Sample | Trained
WritingEvent = Notice | Writing | Piece | Copied | Searching | Written
