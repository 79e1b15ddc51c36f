"""Reads a pretrained model from a folder in transformers' format. No code in it is run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from engine.bases.folder_files import model_files
from engine.bases.hf_config import checking_model, read_description
from engine.model.architectures import from_transformers
from engine.model.config import GPTConfig
from engine.model.weights import empty_model
from engine.storage.tensor_file import open_tensors
from engine.text.pretrained_tokenizer import PretrainedTokenizer

_EMBEDDING = "tokens.weight"
_HEAD = "head.weight"


def read_folder(folder: Path) -> tuple[GPTConfig, FolderWeights, PretrainedTokenizer]:
    config_path, tokenizer_path, *shards = model_files(folder)
    with checking_model(folder):
        config, tokenizer = read_description(config_path.read_bytes(), tokenizer_path.read_bytes())
        weights = FolderWeights(config, shards)
    return weights.config, weights, tokenizer


class FolderWeights(Mapping[str, Tensor]):
    """A folder's weights under our names. Each is read, converted and checked when asked for."""

    def __init__(self, config: GPTConfig, shards: list[Path]) -> None:
        self.config = config
        self._folder = shards[0].parent
        self._shard_of: dict[str, Path] = {}
        for shard in shards:
            with open_tensors(shard) as file:
                self._shard_of |= dict.fromkeys(file.names, shard)
        if config.num_layers > len(self._shard_of):
            raise ValueError("the sizes do not match the weights")
        self._embedding_source = _EMBEDDING
        if config.tie_embeddings and "lm_head.weight" in self._shard_of:
            self._settle_tied_head()
        self.shapes = _shapes(self.config)

    def __len__(self) -> int:
        return len(self.shapes)

    def __iter__(self) -> Iterator[str]:
        return iter(self.shapes)

    def __getitem__(self, name: str) -> Tensor:
        shape = self.shapes[name]
        with checking_model(self._folder):
            tensor = self._convert(self._embedding_source if name == _EMBEDDING else name)
            if name == "positions.weight":
                tensor = tensor[: self.config.context_length]
            if tensor.shape != shape or not tensor.is_floating_point():
                raise ValueError("the weights are not this model's")
            if not all(extreme.isfinite() for extreme in tensor.aminmax()):
                raise ValueError("some weights are not numbers")
        return tensor

    def _settle_tied_head(self) -> None:
        """As in transformers, a head alone is the embedding too, and one that differs stays."""
        try:
            embedding = self._convert(_EMBEDDING)
        except KeyError:
            self._embedding_source = _HEAD
        else:
            is_tied = torch.equal(embedding, self._convert(_HEAD))
            self.config = replace(self.config, tie_embeddings=is_tied)

    def _convert(self, name: str) -> Tensor:
        parts = from_transformers(self.config, name, self._read)
        return torch.cat(parts) if len(parts) > 1 else parts[0].contiguous()

    def _read(self, their_name: str) -> Tensor:
        if their_name not in self._shard_of:  # A model that was saved with no head has no prefix.
            their_name = their_name.partition(".")[2]
        with open_tensors(self._shard_of[their_name]) as file:
            return file.read(their_name)


def _shapes(config: GPTConfig) -> dict[str, torch.Size]:
    """Return each weight's shape. RoPE is left out: on the meta device it takes a second."""
    with torch.device("meta"):
        weights = empty_model(replace(config, position_type="learned")).state_dict()
    if config.position_type != "learned":
        del weights["positions.weight"]
    return {name: tensor.shape for name, tensor in weights.items()}
