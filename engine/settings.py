"""What a user can ask of training and writing. None means "choose for me"."""

import math
from dataclasses import dataclass

from engine.errors import UnderstudyError

PRESETS = ("auto", "char-gpt", "subword-gpt")
DEVICES = ("auto", "cpu", "cuda", "mps")
EXTENTS = ("length", "sentence", "paragraph", "endless")
EXPORT_FORMATS = ("understudy", "hf", "gguf")
DEFAULT_SECONDS = 60.0
LONGEST_CONTEXT = 65_536
STRONGEST_VOICE = 3
USABLE_MEMORY_SHARE = 0.8  # The system and other programs need the rest.
FULL_SIZE = {"layers": 12, "heads": 12, "width": 768, "context": 1024}


def _require(name: str, value: float | None, low: float, high: float = math.inf) -> None:
    if value is not None and not (low <= value <= high and value < math.inf):
        bounds = f"at least {low:,}" if high == math.inf else f"between {low:,} and {high:,}"
        raise UnderstudyError(f"The {name} must be {bounds}, not {value}.")


def require_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UnderstudyError(f"The {name} must be one of {', '.join(choices)}, not “{value}”.")


@dataclass(frozen=True)
class TrainingSettings:
    """What to train. With no budget, a new run gets a minute and a resumed one what it had left."""

    seconds: float | None = None
    steps: int | None = None
    seed: int | None = None
    preset: str = "auto"
    base: str | None = None  # A pretrained model to start from: its name, or its folder.
    device: str = "auto"
    layers: int | None = None
    heads: int | None = None
    width: int | None = None
    context: int | None = None
    dropout: float | None = None
    bias: bool = True  # Only subword-gpt has this switch.

    def __post_init__(self) -> None:
        if self.seconds is not None and self.steps is not None:
            raise UnderstudyError("Give a time or a number of steps, not both.")
        _require("time in seconds", self.seconds, 0.1)
        _require("number of steps", self.steps, 1)
        _require("seed", self.seed, 0, 2**63 - 1)
        _require("number of layers", self.layers, 1, 1024)
        _require("number of heads", self.heads, 1, 1024)
        _require("width", self.width, 8, 65536)
        _require("context", self.context, 8, LONGEST_CONTEXT)
        _require("dropout", self.dropout, 0, 0.9)
        require_choice("preset", self.preset, PRESETS)
        require_choice("device", self.device, DEVICES)
        if self.width and self.width % (2 * (self.heads or 1)):
            raise UnderstudyError("The width must be a multiple of twice the number of heads.")
        shaped = self.layers or self.heads or self.width or self.context
        if self.base is not None and (shaped or self.preset != "auto" or not self.bias):
            raise UnderstudyError("A base has its own shape, so it takes no preset or sizes.")


@dataclass(frozen=True)
class WritingSettings:
    length: int = 500  # Characters to aim for; for a list, see `longest_item`.
    extent: str = "length"  # Any other of EXTENTS takes the place of `length`.
    count: int = 1  # Continuations, or items of a list.
    temperature: float = 0.9
    top_k: int | None = None
    top_p: float = 1.0
    min_p: float | None = None
    repetition_penalty: float = 2.0  # 1 is none.
    stop: str = ""  # Writing ends just before this text.
    avoid_copying: bool = False
    seed: int | None = None
    longest_item: int | None = None
    voice: float = 1.0  # For a tuned model, the strength of its tuning. 0 is the untouched base.
    new_words: bool = False  # Lets prose from scratch spell words that it has never read.

    def __post_init__(self) -> None:
        _require("length", self.length, 1)
        _require("count", self.count, 1, 1_000_000)
        _require("temperature", self.temperature, 0, 100)
        _require("top-k", self.top_k, 1)
        _require("top-p", self.top_p, 0, 1)
        _require("min-p", self.min_p, 0, 1)
        _require("repetition penalty", self.repetition_penalty, 1, 10)
        require_choice("extent", self.extent, EXTENTS)
        _require("seed", self.seed, 0, 2**63 - 1)
        _require("longest item", self.longest_item, 1)
        _require("voice", self.voice, 0, STRONGEST_VOICE)
