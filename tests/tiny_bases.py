"""Randomly initialised pretrained models, saved by transformers itself."""

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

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
