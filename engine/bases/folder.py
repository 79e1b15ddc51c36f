"""Reads a pretrained model from a folder in transformers' format. No code in it is run."""

import hashlib
import json
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file

from engine.bases.catalogue import fingerprint
from engine.bases.hf_config import UnsupportedError, from_hf_config
from engine.device import CPU, require_memory
from engine.errors import UnderstudyError
from engine.model.architectures import StateDict, from_transformers
from engine.model.config import GPTConfig
from engine.model.weights import empty_model, from_state_dict
from engine.text.pretrained_tokenizer import PretrainedTokenizer, is_byte_level

# A config.json that someone else wrote can hold any value under any key.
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


def folder_identity(folder: Path) -> str:
    hashes = []
    for path in _files(folder):
        try:
            with path.open("rb") as file:
                hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            raise UnderstudyError(f"Could not read “{path}”: {error.strerror or error}.") from error
    return fingerprint(hashes)


def read_folder(folder: Path) -> tuple[GPTConfig, StateDict, PretrainedTokenizer]:
    config_path, tokenizer_path, *shards = _files(folder)
    try:
        hf_config = json.loads(config_path.read_bytes())
        config = from_hf_config(hf_config)
        tokenizer = _read_tokenizer(tokenizer_path, hf_config.get("eos_token_id"))
        if len(tokenizer) > config.vocab_size:
            raise ValueError("the tokenizer is not this model's")
        return config, _read_weights(shards, config), tokenizer
    except UnsupportedError as error:
        raise UnderstudyError(f"“{folder}” cannot be a base, because {error}.") from error
    except _DAMAGE as error:
        message = f"“{folder}” cannot be a base, because its files are damaged or do not match."
        raise UnderstudyError(message) from error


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


def _read_weights(shards: list[Path], config: GPTConfig) -> StateDict:
    theirs = {name: tensor for shard in shards for name, tensor in load_file(shard).items()}
    if config.num_parameters > sum(tensor.numel() for tensor in theirs.values()):
        raise ValueError("the sizes do not match the weights")
    weights = from_transformers(config, list(empty_model(config).state_dict()), theirs)
    if config.position_type == "learned":
        weights["positions.weight"] = weights["positions.weight"][: config.context_length]
    from_state_dict(config, weights)  # It checks every shape.
    if not all(tensor.sum().isfinite() for tensor in weights.values()):
        raise ValueError("some weights are not numbers")
    return weights


def _read_tokenizer(path: Path, eos_token_id: int | list[int] | None) -> PretrainedTokenizer:
    definition = path.read_text("utf-8")
    if not is_byte_level(definition):
        raise UnsupportedError("its tokenizer is not byte-level BPE")
    first = eos_token_id[0] if isinstance(eos_token_id, list) else eos_token_id
    return PretrainedTokenizer(definition, first)
