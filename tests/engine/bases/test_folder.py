import json
import shutil

import pytest
import torch

from engine.bases.folder import read_folder
from engine.bases.store import install_base
from engine.errors import UnderstudyError
from engine.model.kv_cache import KVCache
from engine.model.weights import from_state_dict
from engine.text.corpus import EOS
from tests.references import TEXTS, assert_transformers_agrees, tokens
from tests.tiny_bases import make_base

VARIANTS = [
    ("llama", {}),
    ("llama", {"tie_word_embeddings": False, "attention_bias": True, "mlp_bias": True}),
    ("llama", {"head_dim": 24}),
    ("gpt2", {}),
    ("gpt2", {"activation_function": "gelu", "n_inner": 96, "n_positions": 2048}),
]


@pytest.mark.parametrize(("kind", "changes"), VARIANTS)
def test_a_base_gives_the_logits_of_transformers_with_or_without_a_cache(
    tmp_path, prose, kind, changes
):
    folder = make_base(tmp_path / "base", kind, prose.data.decode(), **changes)
    config, weights, tokenizer = read_folder(folder)
    model, ids = from_state_dict(config, weights), tokens(tokenizer, TEXTS[0])
    assert_transformers_agrees(folder, model, tokenizer)
    cache = KVCache(config, 1, model.tokens.weight)
    model.prefill(ids[:, :3], cache)
    model.prefill(ids[:, 3:-1], cache)
    torch.testing.assert_close(model.next_logits(ids[:, -1:], cache), model(ids)[:, -1])


@pytest.mark.parametrize("text", [*TEXTS, f"one{EOS}two{EOS}{EOS}", "a <|end|> in a text", ""])
def test_its_tokens_spell_the_text_and_only_nul_ends_an_item(tiny_base, text):
    *_, tokenizer = read_folder(tiny_base)
    ids = tokenizer.encode(text).tolist()
    assert tokenizer.decode(ids) == text and ids.count(tokenizer.eos_id) == text.count(EOS)


def described(**changes):
    def change(folder):
        about = json.loads((folder / "config.json").read_text()) | changes
        (folder / "config.json").write_text(json.dumps(about))

    return change


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (described(model_type="mamba"), "architecture is mamba"),
        (described(rope_parameters={"rope_type": "llama3"}), "rope_type"),
        (described(hidden_act="relu"), "hidden_act"),
        (described(num_hidden_layers=10**9), "do not match"),
        (described(intermediate_size=64), "do not match"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "damaged"),
        (lambda folder: (folder / "tokenizer.json").write_text("[]"), "damaged"),
        (shutil.rmtree, "or a folder"),
    ],
)
def test_a_folder_that_cannot_be_used_is_refused_with_the_cause(tiny_base, tmp_path, spoil, cause):
    spoil(folder := shutil.copytree(tiny_base, tmp_path / "base"))
    with pytest.raises(UnderstudyError, match=cause):
        install_base(str(folder))
