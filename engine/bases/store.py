"""Each base is kept once, in the GPT's own layout, for all the models that were tuned from it."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
from torch import Tensor

from engine.bases.catalogue import BASES, fingerprint, stored_path
from engine.bases.folder import folder_identity, read_folder
from engine.errors import UnderstudyError
from engine.files import atomic_write
from engine.model.config import GPTConfig
from engine.model.gpt import GPT
from engine.model.weights import from_state_dict
from engine.storage import format_1
from engine.storage.header import DamagedFileError, reading
from engine.storage.tensor_file import (
    dump_tensors,
    json_to_tensor,
    read_tensors,
    tensor_bytes,
    tensor_to_json,
)
from engine.text.pretrained_tokenizer import PretrainedTokenizer

TOKENIZER_KEY = "tokenizer"

_HOW_TO_RESTORE = "Start training a model from it to get it back."


@dataclass(frozen=True)
class BaseRef:
    """What a tuned model knows of its base."""

    identity: str
    title: str
    embedded: Mapping[str, Tensor] | None = None  # The base itself, in an exported file.


class _StoredTokenizer(msgspec.Struct):
    definition: str
    end: int | None


def install_base(name_or_folder: str) -> BaseRef:
    """Store a downloaded base or a local folder, unless it is stored already."""
    if base := BASES.get(name_or_folder):
        if not base.is_downloaded:
            raise UnderstudyError(f"{base.title} has not been downloaded yet.")
        _store(base.folder, base.identity)
        shutil.rmtree(base.folder, ignore_errors=True)
        return BaseRef(base.identity, base.title)
    folder = Path(name_or_folder)
    if not name_or_folder or not folder.is_dir():
        names = ", ".join(BASES)
        raise UnderstudyError(f"The base must be {names} or a folder, not “{name_or_folder}”.")
    identity = folder_identity(folder)
    _store(folder, identity)
    titles = {base.identity: base.title for base in BASES.values()}
    return BaseRef(identity, titles.get(identity, folder.resolve().name))


def _store(folder: Path, identity: str) -> None:
    if not stored_path(identity).exists():
        config, weights, tokenizer = read_folder(folder)
        tensors = weights | {TOKENIZER_KEY: json_to_tensor(tokenizer.state())}
        with atomic_write(stored_path(identity)) as temporary:
            dump_base(temporary, config, tensors)


def dump_base(path: Path, config: GPTConfig, tensors: Mapping[str, Tensor]) -> None:
    dump_tensors(path, dict(tensors), {"config": json.dumps(asdict(config))})


def read_base(path: Path) -> tuple[GPTConfig, dict[str, Tensor]]:
    with reading(path):
        tensors, metadata = format_1.migrate_weights(*read_tensors(path))
        return msgspec.json.decode(metadata["config"], type=GPTConfig), tensors


def ensure_base(base: BaseRef) -> tuple[GPTConfig, dict[str, Tensor]]:
    """Read a base, and mend the store: install a waiting download, or set a damaged file aside."""
    for name, known in BASES.items():
        if known.identity == base.identity and known.is_downloaded:
            install_base(name)
    path = stored_path(base.identity)
    if not path.exists():
        raise UnderstudyError(f"The base {base.title} is not on this computer. {_HOW_TO_RESTORE}")
    try:
        return read_base(path)
    except DamagedFileError as error:
        path.replace(path.with_suffix(".damaged"))  # Or it could never be fetched again.
        raise UnderstudyError(f"The base {base.title} is damaged. {_HOW_TO_RESTORE}") from error


def build_base(config: GPTConfig, tensors: Mapping[str, Tensor]) -> tuple[GPT, PretrainedTokenizer]:
    state = tensor_to_json(tensors[TOKENIZER_KEY], _StoredTokenizer)
    weights = {name: tensor for name, tensor in tensors.items() if name != TOKENIZER_KEY}
    return from_state_dict(config, weights), PretrainedTokenizer(state.definition, state.end)


def embedded_identity(base: BaseRef) -> str:
    """Name an embedded base by what it holds, since its own claim may be untrue."""
    identity = _digest(base.embedded or {})
    if stored_path(base.identity).exists():
        _, stored = ensure_base(base)
        if _digest(stored) == identity:
            return base.identity
    return identity


def _digest(tensors: Mapping[str, Tensor]) -> str:
    return fingerprint(
        name + hashlib.sha256(tensor_bytes(tensor)).hexdigest() for name, tensor in tensors.items()
    )
