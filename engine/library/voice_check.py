"""Says whether models can lend their voices, before anything is loaded. It needs no torch."""

import hashlib
import json
from pathlib import Path

from safetensors import safe_open

from engine.bases.catalogue import TOKENIZER_FILE, BaseInfo, family_of, stored_path
from engine.errors import UnderstudyError
from engine.library.record import Record
from engine.storage.header import read_metadata, reading


def require_voices(records: dict[Path, Record]) -> None:
    """Require that all the models were tuned from a base, on the same form of text."""
    first, *_ = records
    for path, record in records.items():
        if not record.base:
            raise UnderstudyError(
                f"“{path.stem}” was trained from scratch. Only a model that was tuned from a base"
                " has a voice to lend, blend or adjust."
            )
        if (record.form == "text") != (records[first].form == "text"):
            raise UnderstudyError(
                f"“{first.stem}” and “{path.stem}” cannot be blended: only one writes lists."
            )


def require_same_tokenizer(model: Path, record: Record, base: BaseInfo) -> None:
    """Require that a base which is yet to be downloaded could write for a tuned model."""
    if base.family and base.family == family_of(record.base):
        return
    wanted = next(file.sha256 for file in base.files if file.name == TOKENIZER_FILE)
    if _tokenizer_hash(model) != wanted:
        raise UnderstudyError(
            f"{base.title} cannot write for “{model.stem}”, because {record.base} has other tokens."
        )


def _tokenizer_hash(model: Path) -> str | None:
    """Hash the `tokenizer.json` of a model's base, wherever that is kept."""
    with reading(model):
        stored = stored_path(read_metadata(model)["base"])
    for path, name in (model, "base.tokenizer"), (stored, "tokenizer"):
        if path.exists():
            with reading(path), safe_open(path, "numpy") as file:
                if name in file.keys():  # noqa: SIM118 It is no mapping.
                    definition = json.loads(file.get_tensor(name).tobytes())["definition"]
                    return hashlib.sha256(definition.encode()).hexdigest()
    return None
