"""Reads a pretrained model from a folder in transformers' format. No code in it is run."""

import hashlib
import json
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file

from engine.bases.catalogue import fingerprint
from engine.bases.description import UnsupportedError, read_description
from engine.bases.layout import Weights, from_transformers
from engine.device import CPU, require_memory
from engine.errors import UnderstudyError
from engine.model.config import Config
from engine.model.gpt import assemble, blank
from engine.text.base_tokenizer import BaseTokenizer, is_byte_level

_DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    OSError,
    RuntimeError,
    SafetensorError,
    TypeError,
    ValueError,
)


def identify(folder: Path) -> str:
    hashes = []
    for path in _files(folder):
        try:
            with path.open("rb") as file:
                hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            raise UnderstudyError(f"Could not read “{path}”: {error.strerror or error}.") from error
    return fingerprint(hashes)


def _files(folder: Path) -> list[Path]:
    shards = sorted(folder.glob("model-*-of-*.safetensors"))
    whole = folder / "model.safetensors"
    files = [folder / "config.json", folder / "tokenizer.json"]
    files += shards if shards and not whole.exists() else [whole]
    for path in files:
        if not path.is_file():
            raise UnderstudyError(f"“{folder}” cannot be a base, because it has no {path.name}.")
    size = sum(path.stat().st_size for path in files)
    require_memory(3 * size, CPU, f"The model in “{folder}”")
    return files


def read_folder(folder: Path) -> tuple[Config, Weights, BaseTokenizer]:
    description, definition, *shards = _files(folder)
    try:
        about = json.loads(description.read_bytes())
        config = read_description(about)
        tokenizer = _tokenizer(definition.read_text("utf-8"), about.get("eos_token_id"))
        theirs = {name: each for shard in shards for name, each in load_file(shard).items()}
        if not len(tokenizer) <= config.vocabulary < config.parameters <= _count(theirs):
            raise ValueError("the sizes do not match the weights")
        weights = from_transformers(config, list(blank(config).state_dict()), theirs)
        if not config.rotary:
            weights["positions.weight"] = weights["positions.weight"][: config.context]
        assemble(config, weights)
        if not all(tensor.sum().isfinite() for tensor in weights.values()):
            raise ValueError("some weights are not numbers")
    except UnsupportedError as error:
        raise UnderstudyError(f"“{folder}” cannot be a base, because {error}.") from error
    except _DAMAGE as error:
        message = f"“{folder}” cannot be a base, because its files are damaged or do not match."
        raise UnderstudyError(message) from error
    return config, weights, tokenizer


def _count(weights: Weights) -> int:
    return sum(tensor.numel() for tensor in weights.values())


def _tokenizer(definition: str, end: int | list[int] | None) -> BaseTokenizer:
    if not is_byte_level(definition):
        raise UnsupportedError("its tokenizer is not byte-level BPE")
    return BaseTokenizer(definition, end[0] if isinstance(end, list) else end)
