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
from engine.bases.folder import identify, read_folder
from engine.errors import UnderstudyError
from engine.files import replacing
from engine.library.record import reading
from engine.library.tensor_file import dump_tensors, from_json, raw, read_tensors, to_json
from engine.model.config import Config
from engine.model.gpt import GPT, assemble
from engine.text.base_tokenizer import BaseTokenizer

TOKENIZER = "tokenizer"


@dataclass(frozen=True)
class Origin:
    """What a tuned model knows of its base."""

    identity: str
    title: str
    carried: Mapping[str, Tensor] | None = None  # The base itself, in a file that travels alone.


def obtain(choice: str) -> Origin:
    """Store a downloaded base or a local folder, unless it is stored already."""
    if base := BASES.get(choice):
        if not base.is_downloaded:
            raise UnderstudyError(f"{base.title} has not been downloaded yet.")
        _store(base.folder, base.identity)
        shutil.rmtree(base.folder, ignore_errors=True)
        return Origin(base.identity, base.title)
    if not choice or not (folder := Path(choice)).is_dir():
        raise UnderstudyError(f"The base must be {', '.join(BASES)} or a folder, not “{choice}”.")
    _store(folder, identity := identify(folder))
    titles = {base.identity: base.title for base in BASES.values()}
    return Origin(identity, titles.get(identity, folder.resolve().name))


def _store(folder: Path, identity: str) -> None:
    if not stored_path(identity).exists():
        config, weights, tokenizer = read_folder(folder)
        with replacing(stored_path(identity)) as temporary:
            dump_base(temporary, config, weights | {TOKENIZER: from_json(tokenizer.state())})


def dump_base(path: Path, config: Config, tensors: Mapping[str, Tensor]) -> None:
    dump_tensors(path, dict(tensors), {"config": json.dumps(asdict(config))})


def carried_identity(origin: Origin) -> str:
    """Name a carried base by what it holds, since its own claim may be untrue."""
    identity = _digest(origin.carried or {})
    if stored_path(origin.identity).exists() and _digest(read_base(origin)[1]) == identity:
        return origin.identity
    return identity


def _digest(tensors: Mapping[str, Tensor]) -> str:
    return fingerprint(name + hashlib.sha256(raw(tensors[name])).hexdigest() for name in tensors)


def read_base(origin: Origin) -> tuple[Config, dict[str, Tensor]]:
    path = stored_path(origin.identity)
    name = next((name for name, base in BASES.items() if base.identity == origin.identity), None)
    if name and BASES[name].is_downloaded:
        obtain(name)
    cure = "Start training a model from it to get it back."
    if not path.exists():
        raise UnderstudyError(f"The base {origin.title} is not on this computer. {cure}")
    try:
        with reading(path):
            tensors, metadata = read_tensors(path)
            return msgspec.json.decode(metadata["config"], type=Config), tensors
    except UnderstudyError as error:
        if error.__cause__ is None or isinstance(error.__cause__, OSError):
            raise
        path.replace(path.with_suffix(".damaged"))  # Or it could never be fetched again.
        raise UnderstudyError(f"The base {origin.title} is damaged. {cure}") from error


def open_base(config: Config, tensors: Mapping[str, Tensor]) -> tuple[GPT, BaseTokenizer]:
    state = to_json(tensors[TOKENIZER])
    weights = {name: tensor for name, tensor in tensors.items() if name != TOKENIZER}
    return assemble(config, weights), BaseTokenizer(state["definition"], state["end"])
