"""A model restated as one of the plain architectures that other programs know."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from engine.errors import UnderstudyError
from engine.library.model_file import LoadedModel
from engine.model.architectures import StateDict
from engine.model.config import GPTConfig
from engine.model.weights import empty_model

# Neither format has a head with a bias. llama.cpp has no tokenizer of characters, and only an
# approximate GELU. A tuned model's preset is "auto".
_FAITHFUL_FORMATS = {
    "auto": ("understudy", "hf", "gguf"),
    "char-gpt": ("understudy", "hf"),
    "subword-gpt": ("understudy",),
}


@dataclass(frozen=True)
class ExportModel:
    config: GPTConfig
    weights: StateDict
    tokenizer: dict[str, Any]  # As in tokenizer.json.
    eos_token_id: int | None  # What ends a text or an item, if anything does.
    is_tuned: bool


def to_export_model(loaded: LoadedModel, format_name: str) -> ExportModel:
    formats = _FAITHFUL_FORMATS.get(loaded.record.preset, ("understudy",))
    if format_name not in formats:
        raise UnderstudyError(
            f"A {loaded.record.preset} model has no faithful equivalent in {format_name}."
            f" Export it as {' or '.join(formats)}."
        )
    config = loaded.model.config
    weights = dict(loaded.model.state_dict())
    is_tuned = loaded.base is not None
    if not is_tuned:  # A base is one that they know already.
        config = _restate_preset(weights, config)
    has_eos = is_tuned or config.item_end_id is not None
    return ExportModel(
        config=config,
        weights=weights,
        tokenizer=loaded.tokenizer.to_hf_json(),
        eos_token_id=loaded.tokenizer.eos_id if has_eos else None,
        is_tuned=is_tuned,
    )


def _restate_preset(weights: StateDict, config: GPTConfig) -> GPTConfig:
    """Change the weights into those of a plain Llama or GPT-2, and return its config."""
    if config.embedding_norm:
        _centre_residual_stream(weights, config)
        config = replace(config, embedding_norm=False, norm_type="rms_norm", norm_weight=True)
    # GPT-2's attention always has both biases, and Llama's has both or neither.
    has_biases = config.qkv_bias or config.architecture == "gpt2"
    config = replace(config, qkv_bias=has_biases, out_bias=has_biases)
    for name, tensor in empty_model(config).state_dict().items():
        if name not in weights:  # A bias of 0 and a norm's weight of 1 change nothing.
            weights[name] = tensor.fill_(0 if name.endswith("bias") else 1)
    return config


def _centre_residual_stream(weights: StateDict, config: GPTConfig) -> None:
    """Give all that is added to the residual stream a mean of 0, so LayerNorm equals RMSNorm."""
    weights["tokens.weight"] = torch.layer_norm(weights["tokens.weight"], (config.hidden_size,))
    for name, matrix in weights.items():
        if name.endswith(("out.weight", "down.weight")):
            weights[name] = matrix - matrix.mean(0)
