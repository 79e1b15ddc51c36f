"""Randomly initialised pretrained models, saved by transformers itself."""

import hashlib
import json

import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import ByteLevelBPETokenizer

from engine.bases.catalogue import RemoteFile

SHAPES = {
    "llama": {
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 128,
        "rope_theta": 5000.0,
        "tie_word_embeddings": True,
    },
    "gpt2": {"n_embd": 64, "n_layer": 2, "n_head": 4, "n_positions": 128},
}


@torch.no_grad()
def make_base(folder, kind, text, **changes):
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([text], 500, special_tokens=["<|end|>"], show_progress=False)
    settings = SHAPES[kind] | {"vocab_size": 500, "bos_token_id": 0, "eos_token_id": 0} | changes
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **settings)
    model = transformers.AutoModelForCausalLM.from_config(config)
    for parameter in model.parameters():  # Zeros and ones would hide a misplaced bias or gain.
        parameter.add_(0.08 * torch.randn_like(parameter))
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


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
