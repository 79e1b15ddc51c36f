import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from engine.bases.folder import read_folder
from engine.bases.store import build_base, ensure_base
from engine.errors import UnderstudyError
from engine.model.kv_cache import StaticKVCache
from engine.model.weights import from_state_dict
from engine.text.corpus import EOS
from tests.references import TEXTS, assert_transformers_agrees, tokens
from tests.tiny_bases import install_base, make_base, shard

EMBEDDING = "model.embed_tokens.weight"
VARIANTS = [
    ("llama", {}),
    ("llama", {"tie_word_embeddings": False, "attention_bias": True, "mlp_bias": True}),
    ("llama", {"head_dim": 24}),
    ("qwen2", {}),
    ("qwen2", {"tie_word_embeddings": False, "use_sliding_window": True, "max_window_layers": 2}),
    ("qwen3", {}),
    ("qwen3", {"tie_word_embeddings": False, "attention_bias": True, "head_dim": 16}),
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
    cache = StaticKVCache(config, 1, model.tokens.weight)
    model.prefill(ids[:, :3], cache)
    model.prefill(ids[:, 3:-1], cache)
    torch.testing.assert_close(model.next_logits(ids[:, -1:], cache), model(ids)[:, -1])


@pytest.mark.parametrize("text", [*TEXTS, f"one{EOS}two{EOS}{EOS}", "a <|end|> in a text", ""])
def test_its_tokens_spell_the_text_and_only_nul_ends_an_item(tiny_base, text):
    *_, tokenizer = read_folder(tiny_base)
    ids = tokenizer.encode(text).tolist()
    assert tokenizer.decode(ids) == text and ids.count(tokenizer.eos_id) == text.count(EOS)


@pytest.fixture
def folder(tiny_base, tmp_path):
    return shutil.copytree(tiny_base, tmp_path / "base")


def stored(folder):
    return build_base(*ensure_base(install_base(str(folder))))


def reweighted(changes):
    """`changes` gives new tensors from the embedding, or None for one to leave out."""

    def change(folder):
        weights = load_file(folder / "model.safetensors")
        weights |= changes(weights[EMBEDDING].clone())
        kept = {name: tensor for name, tensor in weights.items() if tensor is not None}
        save_file(kept, folder / "model.safetensors", {"format": "pt"})

    return change


@pytest.mark.parametrize(
    ("changes", "is_tied"),
    [
        (lambda table: {EMBEDDING: None, "lm_head.weight": table}, True),
        (lambda table: {"lm_head.weight": table}, True),
        (lambda table: {"lm_head.weight": table.flip(0)}, False),
    ],
    ids=["alone", "equal", "different"],
)
def test_the_stored_head_of_a_tied_model_is_read_as_transformers_reads_it(folder, changes, is_tied):
    reweighted(changes)(folder)
    model, tokenizer = stored(folder)
    assert model.config.tie_embeddings == is_tied
    assert_transformers_agrees(folder, model, tokenizer)


def test_shards_are_those_that_the_index_names(folder):
    shard(folder, "first.safetensors", "second.safetensors")
    (folder / "model-00001-of-00001.safetensors").write_bytes(b"left from an older save")
    assert_transformers_agrees(folder, *stored(folder))


@pytest.mark.parametrize("name", ["../a.safetensors", "..\\a.safetensors", "{}/a.safetensors"])
def test_a_shard_outside_the_folder_is_refused(folder, tmp_path, name):
    shard(folder, name.format(tmp_path))
    with pytest.raises(UnderstudyError, match=r"index\.json is damaged"):
        install_base(str(folder))


def test_float16_weights_are_kept_though_their_sum_overflows(folder):
    reweighted(lambda table: {EMBEDDING: table.half().fill_(10)})(folder)
    model, _ = stored(folder)
    assert model.tokens.weight.dtype == torch.float16
    assert model.tokens.weight.sum().isinf()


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
        (described(model_type="qwen2", use_sliding_window=True, max_window_layers=1), "sliding"),
        (described(model_type="qwen3", layer_types=["sliding_attention"] * 2), "sliding"),
        (described(hidden_act="relu"), "hidden_act"),
        (described(num_hidden_layers=10**9), "do not match"),
        (described(intermediate_size=64), "do not match"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "damaged"),
        (lambda folder: (folder / "tokenizer.json").write_text("[]"), "damaged"),
        (reweighted(lambda table: {EMBEDDING: table.fill_diagonal_(torch.nan)}), "damaged"),
        (reweighted(lambda table: {EMBEDDING: table.fill_diagonal_(-torch.inf)}), "damaged"),
        (reweighted(lambda table: {EMBEDDING: table.int()}), "damaged"),
        (reweighted(lambda table: {EMBEDDING: None}), "damaged"),
        (shutil.rmtree, "or a folder"),
    ],
)
def test_a_folder_that_cannot_be_used_is_refused_with_the_cause(folder, spoil, cause):
    spoil(folder)
    with pytest.raises(UnderstudyError, match=cause):
        install_base(str(folder))
