"""Migrates what format 1 stored to format 2, in memory. The file changes at its next save.

It spells out both formats' names and imports neither's classes, so later code cannot change it.
"""

import json
from collections import defaultdict
from typing import Any

import msgspec
from torch import Tensor

from engine.storage.header import Metadata, format_version

Tensors = dict[str, Tensor]

_LORA_NAMES = {"narrow": "lora_a", "widen": "lora_b"}
_STATE_NAMES = {
    "texts": "num_corpora",
    "rate_scale": "lr_scale",
    "best": "best_score",
    "finished": "is_finished",
}
_PLAN_NAMES = {
    "tokens": "expected_tokens",
    "most_tokens": "max_tokens",
    "span": "seq_len",
    "grows": "seq_len_warmup",
    "batch": "batch_tokens",
    "micro_batch": "micro_batch_tokens",
    "rate": "lr_scale",
    "splitting": "bpe_dropout",
    "blanking": "token_dropout",
    "averaging": "ema_fraction",
}
# The order in which a checkpoint numbered its tensors.
_MODULE_ORDER = [
    "tokens",
    "positions",
    "blocks",
    "attention_norm",
    "attention.qkv",
    "attention.out",
    "mlp_norm",
    "mlp.up",
    "mlp.down",
    "final_norm",
    "head",
]
_KIND_ORDER = ["weight", "bias", "lora_a", "lora_b"]


class _Config(msgspec.Struct):
    vocabulary: int
    layers: int
    heads: int
    width: int
    hidden: int
    context: int
    item_end: int | None
    heads_a_key: int
    rotary: bool
    rotary_base: float
    gated: bool
    tanh_gelu: bool
    tied: bool
    embedding_norm: bool
    epsilon: float
    centred: bool
    norm_gain: bool
    norm_bias: bool
    qkv_bias: bool
    out_bias: bool
    mlp_bias: bool
    head_bias: bool
    drops_attention_weights: bool
    drops_attention_output: bool
    drops_features: bool


def migrate_weights(tensors: Tensors, metadata: Metadata) -> tuple[Tensors, Metadata]:
    """Migrate a model or a base. One of a later format is returned as it is."""
    if format_version(metadata) > 1:
        return tensors, metadata
    old = msgspec.json.decode(metadata["config"], type=_Config)
    return _rename_lora(tensors), metadata | {"config": json.dumps(_migrate_config(old))}


def migrate_checkpoint(
    tensors: Tensors, metadata: Metadata, parameters: Tensors
) -> tuple[Tensors, Metadata]:
    """Migrate a checkpoint, given its model's trained tensors under their names in format 2."""
    if format_version(metadata) > 1:
        return tensors, metadata
    state = _rename(json.loads(metadata["standing"]), _STATE_NAMES)
    state["plan"] = _rename(state["plan"], _PLAN_NAMES)
    migrated = _rename_lora({k: v for k, v in tensors.items() if k.startswith("best.")})
    numbered = [tensors[f"state.{number}"] for number in range(len(tensors) - len(migrated))]
    if numbered:  # A finished run has none.
        migrated |= _name_trainer_state(numbered, parameters)
    return migrated, {"state": json.dumps(state)}


def _migrate_config(old: _Config) -> dict[str, object]:
    if min(old.heads, old.heads_a_key) < 1 or old.width % old.heads or old.heads % old.heads_a_key:
        raise ValueError("impossible sizes")
    gelu = "gelu_tanh" if old.tanh_gelu else "gelu"
    return {
        "architecture": "llama" if old.rotary else "gpt2",
        "vocab_size": old.vocabulary,
        "num_layers": old.layers,
        "num_heads": old.heads,
        "num_kv_heads": old.heads // old.heads_a_key,
        "head_dim": old.width // old.heads,
        "hidden_size": old.width,
        "intermediate_size": old.hidden,
        "context_length": old.context,
        "item_end_id": old.item_end,
        "vocab_multiple": 64 if old.head_bias else 1,
        "position_type": "rope" if old.rotary else "learned",
        "rope_theta": old.rotary_base,
        "mlp_type": "swiglu" if old.gated else gelu,
        "norm_type": "layer_norm" if old.centred else "rms_norm",
        "norm_eps": old.epsilon,
        "tie_embeddings": old.tied,
        "embedding_norm": old.embedding_norm,
        "norm_weight": old.norm_gain,
        "norm_bias": old.norm_bias,
        "qkv_bias": old.qkv_bias,
        "out_bias": old.out_bias,
        "mlp_bias": old.mlp_bias,
        "head_bias": old.head_bias,
        "dropout_attention_weights": old.drops_attention_weights,
        "dropout_attention_output": old.drops_attention_output,
        "dropout_final_hidden": old.drops_features,
    }


def _rename(fields: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in fields.items()}


def _rename_lora(tensors: Tensors) -> Tensors:
    renamed = {}
    for name, tensor in tensors.items():
        module, dot, kind = name.rpartition(".")
        renamed[module + dot + _LORA_NAMES.get(kind, kind)] = tensor
    return renamed


def _position(name: str) -> tuple[int, ...]:
    module, kind = name.rsplit(".", 1)
    if not module.startswith("blocks."):
        return _MODULE_ORDER.index(module), _KIND_ORDER.index(kind)
    _, layer, module = module.split(".", 2)
    blocks = _MODULE_ORDER.index("blocks")
    return blocks, int(layer), _MODULE_ORDER.index(module), _KIND_ORDER.index(kind)


def _name_trainer_state(numbered: list[Tensor], parameters: Tensors) -> Tensors:
    """Name the weights, their EMA, Muon's stacks of momenta, and each AdamW group's state."""
    names = sorted(parameters, key=_position)
    stacks, groups = _optimiser_layout(names, parameters)
    remaining = numbered[::-1]
    state: Tensors = {}
    for prefix in "weights", "ema":
        state |= {f"{prefix}.{name}": remaining.pop() for name in names}
    for stack in stacks:
        for name, momentum in zip(stack, remaining.pop(), strict=True):
            state[f"optimiser.{name}.momentum"] = momentum
    for group in groups:
        for moment in "exp_avg", "exp_avg_sq":
            state |= {f"optimiser.{name}.{moment}": remaining.pop() for name in group}
        state["optimiser.step"] = remaining.pop()
    if remaining:
        raise ValueError("the checkpoint is not this model's")
    return state


def _optimiser_layout(
    names: list[str], parameters: Tensors
) -> tuple[list[list[str]], list[list[str]]]:
    """Return the names in each of Muon's stacks, and in each of AdamW's groups."""
    in_blocks = [name for name in names if name.startswith("blocks.")]
    if "head.lora_a" in parameters:
        return [], [[n for n in in_blocks if n.endswith(kind)] for kind in ("lora_a", "lora_b")]
    stacks = defaultdict(list)
    for name in in_blocks:
        if parameters[name].dim() == 2:
            stacks[tuple(sorted(parameters[name].shape))].append(name)
    vectors = [name for name in names if parameters[name].dim() == 1]
    if "positions.weight" not in parameters:  # The auto preset.
        return list(stacks.values()), [vectors, ["head.weight"], ["tokens.weight"]]
    tables = [n for n in ["head.weight", "positions.weight", "tokens.weight"] if n in parameters]
    return list(stacks.values()), [vectors, tables]
