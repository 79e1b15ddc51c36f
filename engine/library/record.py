"""What a model file says about itself. Reading it needs no torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import msgspec
from safetensors import SafetensorError, safe_open

from engine.errors import UnderstudyError
from engine.events import Check
from engine.text.corpus import Form

FORMAT_VERSION = 1
SUFFIX = ".understudy"

Status = Literal["running", "stopped", "finished"]


@dataclass(frozen=True)
class Record:
    """A model's history. It names no path and quotes no training text."""

    preset: str
    form: Form
    parameters: int
    words: int
    saved_at: float
    seconds: float
    steps: int
    bits_per_byte: float
    verdict: str
    curve: tuple[Check, ...]
    status: Status
    base: str = ""  # The title of the pretrained model that it started from.
    text_is_partial: bool = False  # It learned from text that is not kept beside it.

    def metadata(self) -> dict[str, str]:
        return {"understudy_format": str(FORMAT_VERSION), "record": json.dumps(asdict(self))}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong while a stored file is parsed into a message that names it."""
    try:
        path.open("rb").close()  # safetensors reports every failure to open as a missing file.
        yield
    except OSError as error:
        raise UnderstudyError(f"Could not read “{path}”: {error.strerror or error}.") from error
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise UnderstudyError(f"“{path}” is damaged, or is not an Understudy model.") from error


def read_record(path: Path) -> Record:
    with reading(path), safe_open(path, "numpy") as file:
        metadata = file.metadata()
        if int(metadata["understudy_format"]) > FORMAT_VERSION:
            raise UnderstudyError(f"“{path}” needs a newer version of Understudy.")
        return msgspec.json.decode(metadata["record"], type=Record)
