"""A model restated as the plain Llama or GPT-2 that other programs know."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from engine.bases.layout import Weights
from engine.errors import UnderstudyError
from engine.library.model_file import LoadedModel
from engine.model.config import Config
from engine.model.gpt import blank


@dataclass(frozen=True)
class Standard:
    config: Config
    weights: Weights
    tokenizer: dict[str, Any]  # As in tokenizer.json.
    end: int | None  # The token that ends a text or an item, if it has one.
    is_tuned: bool


def standardise(loaded: LoadedModel, format_name: str) -> Standard:
    config, weights = loaded.model.config, dict(loaded.model.state_dict())
    # llama.cpp has no tokenizer of characters, and only an approximate GELU.
    if config.head_bias or (format_name == "gguf" and loaded.record.preset != "auto"):
        others = "understudy" if config.head_bias else "understudy or hf"
        raise UnderstudyError(
            f"A {loaded.record.preset} model has no faithful equivalent in {format_name}."
            f" Export it as {others}."
        )
    if config.embedding_norm:
        _centre(weights, config)
        config = replace(config, embedding_norm=False, centred=False, norm_gain=True)
    has_biases = config.qkv_bias or not config.rotary
    config = replace(config, qkv_bias=has_biases, out_bias=has_biases)
    for name, tensor in blank(config).state_dict().items():
        if name not in weights:  # A bias of 0 and a gain of 1 change nothing.
            weights[name] = tensor.fill_(0 if name.endswith("bias") else 1)
    has_end = loaded.base or config.item_end is not None
    end = loaded.tokenizer.end if has_end else None
    return Standard(config, weights, loaded.tokenizer.definition(), end, loaded.base is not None)


def _centre(weights: Weights, config: Config) -> None:
    """LayerNorm equals RMSNorm once all that is added to the residual stream has a mean of 0."""
    weights["tokens.weight"] = torch.layer_norm(weights["tokens.weight"], (config.width,))
    for name, matrix in weights.items():
        if name.endswith(("out.weight", "down.weight")):
            weights[name] = matrix - matrix.mean(0)
