"""What a model file says about itself. Reading it needs no torch."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from engine.events import Check
from engine.storage.header import ID_KEY, Metadata, read_metadata, reading
from engine.text.corpus import Form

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
    id: str = ""  # It outlasts renaming and training. A duplicate or an import gets its own.

    def metadata(self) -> Metadata:
        fields = asdict(self)
        model_id = fields.pop("id")
        return {ID_KEY: model_id, "record": json.dumps(fields)}


def read_record(path: Path) -> Record:
    with reading(path):
        metadata = read_metadata(path)
        record = msgspec.json.decode(metadata["record"], type=Record)
    # Format 1 has no id. Its record makes one, which the model's next save then keeps.
    derived_id = hashlib.sha256(metadata["record"].encode()).hexdigest()[:32]
    return replace(record, id=metadata.get(ID_KEY, derived_id))
