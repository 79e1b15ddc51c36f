"""transformers' `config.json`, to and from a GPTConfig. It needs no torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from engine.errors import UnderstudyError
from engine.model.architectures import ARCHITECTURES
from engine.model.config import GPTConfig
from engine.text.pretrained_tokenizer import PretrainedTokenizer, is_byte_level

HFConfig = dict[str, Any]

_MAX_CONTEXT = 1024  # Longer ones are slow on a laptop, and add little to a model this small.
_GPT2_ACTIVATIONS = {"gelu": "gelu", "gelu_new": "gelu_tanh", "gelu_pytorch_tanh": "gelu_tanh"}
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


class UnsupportedError(Exception):
    """Its message finishes the sentence "It cannot be used, because …"."""


@contextmanager
def checking_model(source: Path | str) -> Iterator[None]:
    """Turn a fault in someone else's model into a message that names it."""
    try:
        yield
    except UnsupportedError as error:
        raise UnderstudyError(f"“{source}” cannot be a base, because {error}.") from error
    except _DAMAGE as error:
        message = f"“{source}” cannot be a base, because its files are damaged or do not match."
        raise UnderstudyError(message) from error


def read_description(
    config_file: bytes, tokenizer_file: bytes
) -> tuple[GPTConfig, PretrainedTokenizer]:
    """Read all of a model but its weights."""
    hf = json.loads(config_file)
    config = from_hf_config(hf)
    definition = tokenizer_file.decode().replace("\r\n", "\n")  # Git on Windows changes them.
    if not is_byte_level(definition):
        raise UnsupportedError("its tokenizer is not byte-level BPE")
    end = hf.get("eos_token_id")
    tokenizer = PretrainedTokenizer(definition, end[0] if isinstance(end, list) else end)
    if len(tokenizer) > config.vocab_size:
        raise ValueError("the tokenizer is not this model's")
    return config, tokenizer


def from_hf_config(hf: HFConfig) -> GPTConfig:
    name = hf.get("model_type", "not named")
    if name not in ARCHITECTURES:
        known = "Llama, Qwen2, Qwen3 and GPT-2"
        raise UnsupportedError(f"its architecture is {name}, and only {known} are known")
    _require(hf, quantization_config=None)
    hf = hf | (hf.get("rope_parameters") or {})
    fields = _DEFAULTS[name](hf)
    for field, key in ARCHITECTURES[name].hf_settings.items():
        if hf.get(key) is not None:
            fields[field] = hf[key]
    fields["context_length"] = min(fields["context_length"], _MAX_CONTEXT)
    return GPTConfig(architecture=name, head_bias=False, dropout_attention_weights=False, **fields)


def to_hf_config(config: GPTConfig) -> HFConfig:
    architecture = ARCHITECTURES[config.architecture]
    activations = {"gelu": "gelu", "gelu_tanh": "gelu_new"}
    hf = {
        "architectures": [architecture.hf_class],
        "model_type": config.architecture,
        "max_position_embeddings": config.context_length,
        **{key: getattr(config, field) for field, key in architecture.hf_settings.items()},
    }
    if config.mlp_type in activations:
        hf["activation_function"] = activations[config.mlp_type]
    return hf


def _llama_defaults(hf: HFConfig) -> dict[str, Any]:
    """Return the fields that every Llama has, and those that its file may leave out."""
    _require(hf, hidden_act="silu", rope_scaling=None, rope_type="default", partial_rotary_factor=1)
    return {
        "position_type": "rope",
        "mlp_type": "swiglu",
        "norm_type": "rms_norm",
        "norm_bias": False,
        "num_kv_heads": hf["num_attention_heads"],
        "head_dim": hf["hidden_size"] // hf["num_attention_heads"],
        "context_length": 2048,
        "norm_eps": 1e-6,
        "qkv_bias": False,
        "out_bias": False,
        "mlp_bias": False,
    }


def _qwen2_defaults(hf: HFConfig) -> dict[str, Any]:
    _require_full_attention(hf)
    return _llama_defaults(hf) | {"qkv_bias": True}


def _qwen3_defaults(hf: HFConfig) -> dict[str, Any]:
    _require_full_attention(hf)
    return _llama_defaults(hf) | {"qk_norm": True, "head_dim": 128}


def _require_full_attention(hf: HFConfig) -> None:
    """Refuse a Qwen that uses its sliding window. Most name one and leave it switched off."""
    if hf.get("layer_types"):
        is_sliding = set(hf["layer_types"]) != {"full_attention"}
    else:
        has_window = bool(hf.get("use_sliding_window") and hf.get("sliding_window", 4096))
        is_sliding = has_window and hf["num_hidden_layers"] > hf.get("max_window_layers", 28)
    if is_sliding:
        raise UnsupportedError("its attention has a sliding window")


def _gpt2_defaults(hf: HFConfig) -> dict[str, Any]:
    """Return the fields that every GPT-2 has, and those that its file may leave out."""
    _require(hf, scale_attn_weights=True, scale_attn_by_inverse_layer_idx=False)
    activation = hf.get("activation_function", "gelu_new")
    if activation not in _GPT2_ACTIVATIONS:
        raise UnsupportedError(f"its activation, {activation}, is not supported")
    return {
        "mlp_type": _GPT2_ACTIVATIONS[activation],
        "num_kv_heads": hf["n_head"],
        "head_dim": hf["n_embd"] // hf["n_head"],
        "intermediate_size": 4 * hf["n_embd"],
        "tie_embeddings": True,
    }


_DEFAULTS = {
    "llama": _llama_defaults,
    "qwen2": _qwen2_defaults,
    "qwen3": _qwen3_defaults,
    "gpt2": _gpt2_defaults,
}


def _require(hf: HFConfig, **supported: object) -> None:
    """Refuse a variation that would otherwise load and give wrong results."""
    for key, value in supported.items():
        if hf.get(key) not in (None, value):
            raise UnsupportedError(f"its setting {key} is not supported")
