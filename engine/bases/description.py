"""transformers' `config.json`, to and from a Config."""

from typing import Any

from engine.model.config import Config

_USED_CONTEXT = 1024  # Longer ones are slow on a laptop, and add little to a model this small.


class UnsupportedError(Exception):
    """Its message finishes the sentence "It cannot be used, because …"."""


def read_description(about: dict[str, Any]) -> Config:
    kind = about.get("model_type", "not named")
    if kind not in ("llama", "gpt2"):
        raise UnsupportedError(f"its architecture is {kind}, and only Llama and GPT-2 are known")
    _require(about, quantization_config=None)
    return _read_llama(about) if kind == "llama" else _read_gpt2(about)


def _require(about: dict[str, Any], **usual: object) -> None:
    """Refuse a variation that would otherwise load and give wrong results."""
    for name, value in usual.items():
        if about.get(name) not in (None, value):
            raise UnsupportedError(f"its setting {name} is not supported")


def _read_llama(about: dict[str, Any]) -> Config:
    width, heads = about["hidden_size"], about["num_attention_heads"]
    rope = about | (about.get("rope_parameters") or {})
    _require(rope, hidden_act="silu", head_dim=width // heads, rope_scaling=None)
    _require(rope, rope_type="default", partial_rotary_factor=1)
    return Config(
        vocabulary=about["vocab_size"],
        layers=about["num_hidden_layers"],
        heads=heads,
        width=width,
        hidden=about["intermediate_size"],
        context=min(about.get("max_position_embeddings", 2048), _USED_CONTEXT),
        heads_a_key=heads // (about.get("num_key_value_heads") or heads),
        rotary=True,
        rotary_base=float(rope.get("rope_theta", 10_000)),
        gated=True,
        tied=about.get("tie_word_embeddings", False),
        epsilon=about.get("rms_norm_eps", 1e-6),
        centred=False,
        norm_bias=False,
        qkv_bias=about.get("attention_bias", False),
        out_bias=about.get("attention_bias", False),
        mlp_bias=about.get("mlp_bias", False),
        head_bias=False,
        drops_attention_weights=False,
    )


def _read_gpt2(about: dict[str, Any]) -> Config:
    _require(about, scale_attn_weights=True, scale_attn_by_inverse_layer_idx=False)
    activation = about.get("activation_function", "gelu_new")
    if activation not in ("gelu", "gelu_new", "gelu_pytorch_tanh"):
        raise UnsupportedError(f"its activation, {activation}, is not supported")
    return Config(
        vocabulary=about["vocab_size"],
        layers=about["n_layer"],
        heads=about["n_head"],
        width=about["n_embd"],
        hidden=about.get("n_inner") or 4 * about["n_embd"],
        context=min(about["n_positions"], _USED_CONTEXT),
        tanh_gelu=activation != "gelu",
        tied=about.get("tie_word_embeddings", True),
        epsilon=about.get("layer_norm_epsilon", 1e-5),
        head_bias=False,
        drops_attention_weights=False,
    )


def describe(config: Config) -> dict[str, Any]:
    shared = {"vocab_size": config.vocabulary, "tie_word_embeddings": config.tied}
    if config.rotary:
        return shared | {
            "architectures": ["LlamaForCausalLM"],
            "model_type": "llama",
            "num_hidden_layers": config.layers,
            "num_attention_heads": config.heads,
            "num_key_value_heads": config.key_heads,
            "hidden_size": config.width,
            "intermediate_size": config.hidden,
            "max_position_embeddings": config.context,
            "rope_theta": config.rotary_base,
            "rms_norm_eps": config.epsilon,
            "attention_bias": config.qkv_bias,
            "mlp_bias": config.mlp_bias,
        }
    return shared | {
        "architectures": ["GPT2LMHeadModel"],
        "model_type": "gpt2",
        "n_layer": config.layers,
        "n_head": config.heads,
        "n_embd": config.width,
        "n_inner": config.hidden,
        "n_positions": config.context,
        "max_position_embeddings": config.context,
        "activation_function": "gelu_new" if config.tanh_gelu else "gelu",
        "layer_norm_epsilon": config.epsilon,
    }
