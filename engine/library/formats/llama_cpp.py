"""A GGUF file for llama.cpp, and so for Ollama and LM Studio."""

from pathlib import Path
from typing import Any

import gguf
import numpy as np
from torch import Tensor

from engine.errors import UnderstudyError
from engine.library.formats.export_model import ExportModel
from engine.model.architectures import to_gguf
from engine.model.config import GPTConfig
from engine.text.tokenizer import SPLIT_PATTERN

# llama.cpp cannot be given a pre-tokenizer, only the name of one that it knows.
_PRE_TOKENIZERS = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (SPLIT_PATTERN,): "qwen2",
    ("Split", SPLIT_PATTERN): "qwen2",  # Ours first sets the end of an item apart.
}

# Without a template, chat programs wrap the prompt in ChatML, which these models never saw.
# A conversation is one text. In a list, each message is the start of a new item.
_PROSE_TEMPLATE = (
    "{% for message in messages %}"
    "{% if message['role'] != 'assistant' and not loop.first %}{{ '\\n\\n' }}{% endif %}"
    "{{ message['content'] }}"
    "{% endfor %}"
)
_LIST_TEMPLATE = "{{ messages[-1]['content'] }}"


def write_gguf(model: ExportModel, path: Path) -> None:
    _require_usual_shape(model.config)
    writer = gguf.GGUFWriter(None, model.config.architecture)
    writer.add_name("Understudy model")  # Its own name is usually that of the user's file.
    writer.add_file_type(gguf.LlamaFileType["MOSTLY_F16" if model.is_tuned else "ALL_F32"])
    _add_config(writer, model.config)
    _add_tokenizer(writer, model)
    tensors = to_gguf(model.config, model.weights)
    for name, tensor in tensors.items():
        dtype = _stored_dtype(model, name, tensor)
        writer.add_tensor_info(name, tensor.shape, dtype, tensor.numel() * dtype.itemsize)
    try:
        writer.write_header_to_file(path)
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in tensors.items():  # Only one is converted at a time, to save memory.
            writer.write_tensor_data(tensor.numpy().astype(_stored_dtype(model, name, tensor)))
    finally:
        writer.close()


def _stored_dtype(model: ExportModel, name: str, tensor: Tensor) -> np.dtype:
    is_half = model.is_tuned and tensor.dim() == 2 and name != "position_embd.weight"
    return np.dtype(np.float16 if is_half else np.float32)


def _require_usual_shape(config: GPTConfig) -> None:
    """Refuse the variations on Qwen that transformers allows and llama.cpp cannot load."""
    has_odd_heads = config.architecture == "qwen2" and config.attention_size != config.hidden_size
    has_odd_biases = config.architecture == "qwen3" and config.qkv_bias
    if has_odd_heads or has_odd_biases:
        raise _no_equivalent("the shape of this model's base")


def _no_equivalent(unknown: str) -> UnderstudyError:
    return UnderstudyError(
        f"llama.cpp does not know {unknown}, so it has no faithful equivalent in gguf."
        " Export it as understudy or hf."
    )


def _add_config(writer: gguf.GGUFWriter, config: GPTConfig) -> None:
    writer.add_context_length(config.context_length)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_layers)
    writer.add_head_count(config.num_heads)
    writer.add_head_count_kv(config.num_kv_heads)
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    if config.norm_type == "rms_norm":
        writer.add_layer_norm_rms_eps(config.norm_eps)
    else:
        writer.add_layer_norm_eps(config.norm_eps)
    if config.position_type == "rope":
        writer.add_rope_freq_base(config.rope_theta)
        writer.add_rope_dimension_count(config.head_dim)


def _add_tokenizer(writer: gguf.GGUFWriter, model: ExportModel) -> None:
    tokens = [f"[unused {number}]" for number in range(model.config.vocab_size)]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for symbol, token_id in model.tokenizer["model"]["vocab"].items():
        tokens[token_id] = symbol
        kinds[token_id] = gguf.TokenType.NORMAL
    for added in model.tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = kind
    eos = model.eos_token_id or 0  # It must have one. From scratch, 0 is NUL, which no text has.
    if kinds[eos] != gguf.TokenType.CONTROL:
        tokens[eos] = "<|endoftext|>"
        kinds[eos] = gguf.TokenType.CONTROL
    merges = [" ".join(pair) for pair in model.tokenizer["model"]["merges"]]
    is_list = model.config.item_end_id is not None
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_pre_tokenizer_name(model.tokenizer))
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(merges or ["[no merges]"])  # An empty list cannot be stored.
    writer.add_bos_token_id(eos)
    writer.add_eos_token_id(eos)
    writer.add_add_bos_token(is_list)  # An item follows an item's end.
    writer.add_chat_template(_LIST_TEMPLATE if is_list else _PROSE_TEMPLATE)


def _pre_tokenizer_name(tokenizer: dict[str, Any]) -> str:
    first = tokenizer["pre_tokenizer"]
    steps = first.get("pretokenizers", [first])
    kinds = tuple(
        step.get("pattern", {}).get("Regex", step["type"])
        for step in steps
        if step.get("use_regex", True)
    )
    is_unusual = any(
        step.get("add_prefix_space") or not step.get("individual_digits", True) for step in steps
    )
    # llama.cpp ignores Qwen's NFC too. Nearly all text is in that form already.
    changes_text = tokenizer["normalizer"] not in (None, {"type": "NFC"})
    if kinds not in _PRE_TOKENIZERS or is_unusual or changes_text:
        raise _no_equivalent("how this model's base splits words")
    return _PRE_TOKENIZERS[kinds]
