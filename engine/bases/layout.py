"""How transformers names and arranges the weights of a Llama or a GPT-2, to and from ours."""

import torch
from torch import Tensor

from engine.model.config import Config

Weights = dict[str, Tensor]

_LLAMA = {
    "tokens": ["model.embed_tokens"],
    "attention_norm": ["input_layernorm"],
    "attention.qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "attention.out": ["self_attn.o_proj"],
    "mlp_norm": ["post_attention_layernorm"],
    "mlp.up": ["mlp.gate_proj", "mlp.up_proj"],
    "mlp.down": ["mlp.down_proj"],
    "final_norm": ["model.norm"],
    "head": ["lm_head"],
}
_GPT2 = {
    "tokens": ["transformer.wte"],
    "positions": ["transformer.wpe"],
    "attention_norm": ["ln_1"],
    "attention.qkv": ["attn.c_attn"],
    "attention.out": ["attn.c_proj"],
    "mlp_norm": ["ln_2"],
    "mlp.up": ["mlp.c_fc"],
    "mlp.down": ["mlp.c_proj"],
    "final_norm": ["transformer.ln_f"],
    "head": ["lm_head"],
}


def their_names(config: Config, name: str) -> list[str]:
    """One of our tensors can be several of theirs, one after another."""
    table, layers = (_LLAMA, "model.layers") if config.rotary else (_GPT2, "transformer.h")
    module, kind = name.rsplit(".", 1)
    if not module.startswith("blocks."):
        return [f"{theirs}.{kind}" for theirs in table[module]]
    _, layer, module = module.split(".", 2)
    return [f"{layers}.{layer}.{theirs}.{kind}" for theirs in table[module]]


def split(config: Config, weights: Weights) -> Weights:
    """Our tensors under their names, each still in our arrangement, which is also llama.cpp's."""
    parts: Weights = {}
    for name, tensor in weights.items():
        names = their_names(config, name)
        sizes = [len(tensor) // len(names)] * len(names)
        if len(names) == 3:
            sizes = [heads * config.head_width for heads in config.qkv_heads]
        parts.update(zip(names, tensor.split(sizes), strict=True))
    return parts


def to_transformers(config: Config, weights: Weights) -> Weights:
    parts = split(config, weights)
    return {name: _rearranged(config, name, each, (-1, 2)) for name, each in parts.items()}


def from_transformers(config: Config, names: list[str], theirs: Weights) -> Weights:
    """Our tensors of these names. They are taken out of `theirs`, to save memory."""

    def take(name: str) -> Tensor:
        # A model saved without its head has no prefix.
        tensor = theirs.pop(name if name in theirs else name.partition(".")[2])
        return _rearranged(config, name, tensor, (2, -1))

    return {name: torch.cat([take(each) for each in their_names(config, name)]) for name in names}


def _rearranged(config: Config, name: str, tensor: Tensor, pairing: tuple[int, int]) -> Tensor:
    if ".q_proj." in name or ".k_proj." in name:
        # Their rotary pairs lie half a head apart, where ours are neighbours.
        heads = tensor.unflatten(0, (-1, config.head_width))
        return heads.unflatten(1, pairing).transpose(1, 2).flatten(0, 2)
    return tensor.t() if ".c_" in name else tensor  # GPT-2 stores its matrices transposed.
