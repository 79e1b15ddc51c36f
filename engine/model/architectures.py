"""What transformers and llama.cpp call each architecture's tensors and settings.

It imports no torch, so that a model's settings can be checked before it is downloaded.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from engine.model.config import ArchitectureName, GPTConfig

if TYPE_CHECKING:
    from torch import Tensor

type StateDict = dict[str, Tensor]


class TensorName(NamedTuple):
    hf: str
    gguf: str


@dataclass(frozen=True)
class Architecture:
    hf_class: str
    hf_blocks: str  # What comes before a block's number.
    hf_settings: Mapping[str, str]  # For fields of GPTConfig, their keys in config.json.
    # One of our modules can be several of theirs, with their rows one after another.
    tensors: Mapping[str, tuple[TensorName, ...]]
    hf_transposes_blocks: bool = False
    gguf_rope_is_neox: bool = False  # llama.cpp then pairs channels as transformers does.


_LLAMA_LIKE_SETTINGS = {
    "vocab_size": "vocab_size",
    "tie_embeddings": "tie_word_embeddings",
    "num_layers": "num_hidden_layers",
    "num_heads": "num_attention_heads",
    "num_kv_heads": "num_key_value_heads",
    "head_dim": "head_dim",
    "hidden_size": "hidden_size",
    "intermediate_size": "intermediate_size",
    "context_length": "max_position_embeddings",
    "rope_theta": "rope_theta",
    "norm_eps": "rms_norm_eps",
}
_ATTENTION_BIAS_SETTINGS = {"qkv_bias": "attention_bias", "out_bias": "attention_bias"}
_LLAMA_LIKE_TENSORS = {
    "tokens": (TensorName("model.embed_tokens", "token_embd"),),
    "attention_norm": (TensorName("input_layernorm", "attn_norm"),),
    "attention.qkv": (
        TensorName("self_attn.q_proj", "attn_q"),
        TensorName("self_attn.k_proj", "attn_k"),
        TensorName("self_attn.v_proj", "attn_v"),
    ),
    "attention.q_norm": (TensorName("self_attn.q_norm", "attn_q_norm"),),
    "attention.k_norm": (TensorName("self_attn.k_norm", "attn_k_norm"),),
    "attention.out": (TensorName("self_attn.o_proj", "attn_output"),),
    "mlp_norm": (TensorName("post_attention_layernorm", "ffn_norm"),),
    "mlp.up": (TensorName("mlp.gate_proj", "ffn_gate"), TensorName("mlp.up_proj", "ffn_up")),
    "mlp.down": (TensorName("mlp.down_proj", "ffn_down"),),
    "final_norm": (TensorName("model.norm", "output_norm"),),
    "head": (TensorName("lm_head", "output"),),
}
_ROTATED = {"attn_q", "attn_k", "attn_q_norm", "attn_k_norm"}  # They have a row for each channel.

ARCHITECTURES: Mapping[ArchitectureName, Architecture] = {
    "llama": Architecture(
        hf_class="LlamaForCausalLM",
        hf_blocks="model.layers",
        hf_settings=_LLAMA_LIKE_SETTINGS | _ATTENTION_BIAS_SETTINGS | {"mlp_bias": "mlp_bias"},
        tensors=_LLAMA_LIKE_TENSORS,
    ),
    "qwen2": Architecture(
        hf_class="Qwen2ForCausalLM",
        hf_blocks="model.layers",
        hf_settings=_LLAMA_LIKE_SETTINGS,
        tensors=_LLAMA_LIKE_TENSORS,
        gguf_rope_is_neox=True,
    ),
    "qwen3": Architecture(
        hf_class="Qwen3ForCausalLM",
        hf_blocks="model.layers",
        hf_settings=_LLAMA_LIKE_SETTINGS | _ATTENTION_BIAS_SETTINGS,
        tensors=_LLAMA_LIKE_TENSORS,
        gguf_rope_is_neox=True,
    ),
    "gpt2": Architecture(
        hf_class="GPT2LMHeadModel",
        hf_blocks="transformer.h",
        hf_settings={
            "vocab_size": "vocab_size",
            "tie_embeddings": "tie_word_embeddings",
            "num_layers": "n_layer",
            "num_heads": "n_head",
            "hidden_size": "n_embd",
            "intermediate_size": "n_inner",
            "context_length": "n_positions",
            "norm_eps": "layer_norm_epsilon",
        },
        tensors={
            "tokens": (TensorName("transformer.wte", "token_embd"),),
            "positions": (TensorName("transformer.wpe", "position_embd"),),
            "attention_norm": (TensorName("ln_1", "attn_norm"),),
            "attention.qkv": (TensorName("attn.c_attn", "attn_qkv"),),
            "attention.out": (TensorName("attn.c_proj", "attn_output"),),
            "mlp_norm": (TensorName("ln_2", "ffn_norm"),),
            "mlp.up": (TensorName("mlp.c_fc", "ffn_up"),),
            "mlp.down": (TensorName("mlp.c_proj", "ffn_down"),),
            "final_norm": (TensorName("transformer.ln_f", "output_norm"),),
            "head": (TensorName("lm_head", "output"),),
        },
        hf_transposes_blocks=True,
    ),
}


def to_gguf(config: GPTConfig, weights: StateDict) -> StateDict:
    """Split and rename our tensors. RoPE apart, llama.cpp arranges each as we do."""
    is_neox = ARCHITECTURES[config.architecture].gguf_rope_is_neox
    return {
        name.gguf: _rearrange(config, name, part, to_hf=True) if is_neox else part
        for name, part in _split(config, weights).items()
    }


def to_transformers(config: GPTConfig, weights: StateDict) -> StateDict:
    parts = _split(config, weights)
    return {name.hf: _rearrange(config, name, part, to_hf=True) for name, part in parts.items()}


def from_transformers(config: GPTConfig, ours: str, read: Callable[[str], Tensor]) -> list[Tensor]:
    """Return the rows of one of our tensors, in parts, given what reads theirs by name."""
    return [_rearrange(config, name, read(name.hf), to_hf=False) for name in _names(config, ours)]


def _names(config: GPTConfig, ours: str) -> list[TensorName]:
    """Return the full names of the parts of one of our tensors."""
    architecture = ARCHITECTURES[config.architecture]
    module, kind = ours.rsplit(".", 1)
    hf_prefix = gguf_prefix = ""
    if module.startswith("blocks."):
        _, layer, module = module.split(".", 2)
        hf_prefix = f"{architecture.hf_blocks}.{layer}."
        gguf_prefix = f"blk.{layer}."
    return [
        TensorName(f"{hf_prefix}{name.hf}.{kind}", f"{gguf_prefix}{name.gguf}.{kind}")
        for name in architecture.tensors[module]
    ]


def _split(config: GPTConfig, weights: StateDict) -> dict[TensorName, Tensor]:
    parts: dict[TensorName, Tensor] = {}
    for ours, tensor in weights.items():
        names = _names(config, ours)
        if ".qkv." in ours and len(names) > 1:
            sizes = [heads * config.head_dim for heads in config.qkv_heads]
        else:
            sizes = [len(tensor) // len(names)] * len(names)
        parts.update(zip(names, tensor.split(sizes), strict=True))
    return parts


def _rearrange(config: GPTConfig, name: TensorName, tensor: Tensor, *, to_hf: bool) -> Tensor:
    if name.gguf.split(".")[-2] in _ROTATED:
        # RoPE pairs channels that are half a head apart in transformers, and neighbours here.
        heads = tensor.unflatten(0, (-1, config.head_dim))
        pairs = heads.unflatten(1, (-1, 2) if to_hf else (2, -1))
        return pairs.transpose(1, 2).flatten(0, 2)
    is_in_a_block = name.gguf.startswith("blk.")
    if is_in_a_block and ARCHITECTURES[config.architecture].hf_transposes_blocks:
        return tensor.t()
    return tensor
