"""A GGUF file for llama.cpp, and so for Ollama and LM Studio."""

from pathlib import Path
from typing import Any

import gguf

from engine.bases.layout import split
from engine.errors import UnderstudyError
from engine.library.formats.standard import Standard
from engine.text.tokenizer import WORDS

# llama.cpp cannot be given a way of splitting words, only the name of one that it knows.
_SPLITTINGS = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (WORDS,): "qwen2",
    ("Split", WORDS): "qwen2",  # Ours first sets the end of an item apart.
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


def write_gguf(model: Standard, path: Path) -> None:
    config, splitting = model.config, _splitting(model.tokenizer)
    architecture = gguf.MODEL_ARCH.LLAMA if config.rotary else gguf.MODEL_ARCH.GPT2
    writer = gguf.GGUFWriter(None, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_name("Understudy model")  # Its own name is usually that of the user's file.
    writer.add_file_type(gguf.LlamaFileType["MOSTLY_F16" if model.is_tuned else "ALL_F32"])
    writer.add_context_length(config.context)
    writer.add_embedding_length(config.width)
    writer.add_feed_forward_length(config.hidden)
    writer.add_block_count(config.layers)
    writer.add_head_count(config.heads)
    writer.add_head_count_kv(config.key_heads)
    if config.rotary:
        writer.add_layer_norm_rms_eps(config.epsilon)
        writer.add_rope_freq_base(config.rotary_base)
        writer.add_rope_dimension_count(config.head_width)
    else:
        writer.add_layer_norm_eps(config.epsilon)
    _add_tokenizer(writer, model, splitting)
    names = gguf.get_tensor_name_map(architecture, config.layers)
    for theirs, tensor in split(config, model.weights).items():
        is_halved = model.is_tuned and tensor.dim() == 2 and ".wpe." not in theirs
        known = names.get_name(theirs, (".weight", ".bias"))
        writer.add_tensor(known or theirs, (tensor.half() if is_halved else tensor).numpy())
    try:
        writer.write_header_to_file(path)
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _splitting(tokenizer: dict[str, Any]) -> str:
    first = tokenizer["pre_tokenizer"]
    steps = first.get("pretokenizers", [first])
    kinds = tuple(
        step.get("pattern", {}).get("Regex", step["type"])
        for step in steps
        if step.get("use_regex", True)
    )
    is_odd = any(s.get("add_prefix_space") or not s.get("individual_digits", True) for s in steps)
    if kinds not in _SPLITTINGS or is_odd or tokenizer["normalizer"]:
        raise UnderstudyError(
            "llama.cpp does not know how this model's base splits words, so it has no faithful"
            " equivalent in gguf. Export it as understudy or hf."
        )
    return _SPLITTINGS[kinds]


def _add_tokenizer(writer: gguf.GGUFWriter, model: Standard, splitting: str) -> None:
    tokens = [f"[unused {number}]" for number in range(model.config.vocabulary)]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for symbol, token in model.tokenizer["model"]["vocab"].items():
        tokens[token], kinds[token] = symbol, gguf.TokenType.NORMAL
    for added in model.tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    end = model.end or 0  # It must have one. In a model from scratch, 0 is NUL, which no text has.
    if kinds[end] != gguf.TokenType.CONTROL:
        tokens[end], kinds[end] = "<|endoftext|>", gguf.TokenType.CONTROL
    merges = [" ".join(pair) for pair in model.tokenizer["model"]["merges"]]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(merges or ["[no merges]"])  # An empty list cannot be stored.
    writer.add_bos_token_id(end)
    writer.add_eos_token_id(end)
    is_list = model.config.item_end is not None
    writer.add_add_bos_token(is_list)  # An item follows an item's end.
    writer.add_chat_template(_LIST_TEMPLATE if is_list else _PROSE_TEMPLATE)
