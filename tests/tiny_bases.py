"""Randomly initialised pretrained models, saved by transformers itself."""

import hashlib
import json

import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import ByteLevelBPETokenizer, Tokenizer, models, pre_tokenizers, trainers

from engine.bases.catalogue import RemoteFile
from engine.bases.store import store_base
from engine.steps import run_to_end

LLAMA = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
    "rope_theta": 5000.0,
    "tie_word_embeddings": True,
}
QWEN = LLAMA | {"vocab_size": 544, "bos_token_id": 500, "eos_token_id": 500}
SHAPES = {
    "llama": LLAMA,
    "qwen2": QWEN,
    "qwen3": QWEN | {"head_dim": 32},
    "gpt2": {"n_embd": 64, "n_layer": 2, "n_head": 4, "n_positions": 128},
}


def _plain_tokenizer(text):
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([text], 500, special_tokens=["<|end|>"], show_progress=False)
    return tokenizer


def _qwen_tokenizer(text):
    """Like the real one, it normalises, adds its tokens last, and does not fill the embedding."""
    tokenizer = Tokenizer(models.BPE())
    original = transformers.Qwen2Tokenizer().backend_tokenizer
    tokenizer.normalizer = original.normalizer
    tokenizer.pre_tokenizer = original.pre_tokenizer
    tokenizer.decoder = original.decoder
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=500, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([text], trainer)
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>"])
    tokenizer.add_tokens(["<think>"])
    return tokenizer


@torch.no_grad()
def make_base(folder, kind, text, **changes):
    tokenizer = _qwen_tokenizer(text) if kind.startswith("qwen") else _plain_tokenizer(text)
    settings = {"vocab_size": 500, "bos_token_id": 0, "eos_token_id": 0} | SHAPES[kind] | changes
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **settings)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for parameter in model.parameters():  # Zeros and ones would hide a misplaced bias or gain.
        parameter.add_(0.08 * torch.randn_like(parameter))
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def random_adapters(gpt, rank, layers, size=0.3):
    adapters = {}
    for name in layers:
        outputs, inputs = gpt.get_submodule(name).weight.shape
        adapters[f"{name}.lora_a"] = size * torch.randn(rank, inputs)
        adapters[f"{name}.lora_b"] = 0.3 * torch.randn(outputs, rank)
    return adapters


def listing(folder):
    """List a base's files as the catalogue does."""
    names = "config.json", "tokenizer.json", "model.safetensors"
    contents = {name: (folder / name).read_bytes() for name in names}
    return tuple(
        RemoteFile(name, len(data), hashlib.sha256(data).hexdigest())
        for name, data in contents.items()
    )


def shard(folder, *names):
    """Deal a base's weights out to files of these names, and list them in an index."""
    weights = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    places = {key: names[number % len(names)] for number, key in enumerate(weights)}
    for name in names:
        part = {key: tensor for key, tensor in weights.items() if places[key] == name}
        save_file(part, folder / name, {"format": "pt"})
    index = {"metadata": {}, "weight_map": places}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))


def install_base(name_or_folder):
    return run_to_end(store_base(str(name_or_folder)))
