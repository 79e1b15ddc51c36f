"""Quantised models, as they are compiled for ONNX Runtime."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from engine.model import compiled, kv_cache, onnx_graph
from engine.model.compiled import compile_gpt, quantise
from engine.model.config import preset_config
from engine.model.gpt import GPT
from engine.model.multi_lora import with_adapters
from engine.model.quantisation import quantise_weights
from engine.model.weights import untied_head
from engine.settings import PRESETS
from engine.steps import run_to_end
from tests.tiny_bases import random_adapters

SIZES = {"vocab_size": 64, "num_layers": 3, "num_heads": 2, "hidden_size": 64, "context_length": 64}
CONFIGS = {preset: preset_config(preset, **SIZES) for preset in PRESETS}
CONFIGS["gpt2"] = replace(CONFIGS["char-gpt"], mlp_type="gelu_tanh")
CONFIGS["llama"] = replace(CONFIGS["auto"], norm_type="rms_norm", norm_weight=True, num_kv_heads=1)
CONFIGS["qwen3"] = replace(CONFIGS["llama"], qk_norm=True, head_dim=24)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def random_gpt(name):
    model = GPT(CONFIGS[name]).requires_grad_(False)
    for key, parameter in model.named_parameters():
        if "norm" in key:
            parameter += 0.2 * torch.randn_like(parameter)
        elif key.endswith("qkv.weight"):  # So that attention is sharp, and positions matter.
            parameter *= 2
    return model


def error(found, expected):
    return float((found - expected).norm() / expected.norm())


def logits(model, ids):
    return model(ids, model.new_cache().fork([0] * len(ids)))


@pytest.mark.parametrize("name", CONFIGS)
def test_eight_bits_stay_close_even_with_a_huge_channel(name):
    model = random_gpt(name)
    model.final_norm.weight[3] = 300
    (model.head or model.tokens).weight[:, 3] /= 300
    calibration, *_ = ids = torch.randint(64, (2, 64))
    assert 0 < error(logits(quantise(model, calibration), ids), model(ids)) < 0.03


@pytest.mark.parametrize("name", CONFIGS)
@pytest.mark.parametrize("stage_weights", [1, 1e9])
def test_every_set_of_adapters_decodes_as_in_float32(name, stage_weights, monkeypatch):
    monkeypatch.setattr(compiled, "_STAGE_WEIGHTS", stage_weights)
    monkeypatch.setattr(kv_cache, "_GROWTH", 4)
    model = random_gpt(name)
    model.head = untied_head(model)
    model.config = replace(model.config, tie_embeddings=False)
    sets = [
        {},
        random_adapters(model, 2, ["blocks.1.attention.qkv", "blocks.2.mlp.up", "head"], 0.1),
        random_adapters(model, 3, ["blocks.2.attention.out", "blocks.2.mlp.up"], 0.1),
    ]
    ids = torch.randint(64, (2, 24))
    ids[1, :5] = ids[0, :5]
    expected = with_adapters(model, sets)(ids.repeat(3, 1))
    assert min(error(expected[row], expected[0]) for row in (2, 4)) > 0.08
    fast = quantise(model, torch.randint(64, (64,)), sets)
    cache = fast.new_cache()
    fast.prefill(ids[:1, :9], cache)
    cache.truncate(5)
    cache = cache.fork([0, 0])
    assert error(fast(ids[:, 5:20], cache), expected[:, 5:20]) < 0.03
    cache.keep_rows([1])
    for index in range(20, 24):
        assert error(fast.next_logits(ids[1:, index, None], cache), expected[1::2, index]) < 0.03


def test_a_large_row_does_not_drown_the_others(monkeypatch):
    model = random_gpt("llama")
    ids = torch.randint(1, 64, (1, 64))
    shared = quantise(model, ids[0])
    monkeypatch.setattr(onnx_graph, "_ROW_SCALING_WEIGHTS", 0)
    own = quantise(model, ids[0])
    assert error(logits(own, ids), model(ids)) < error(logits(shared, ids), model(ids))


def test_a_quantised_model_is_rebuilt_from_its_tensors_in_any_order():
    model, ids = random_gpt("auto"), torch.arange(64)[None]
    tensors = dict(quantise_weights(model.config, model.state_dict().__getitem__, ids[0]))
    rebuilt = run_to_end(compile_gpt(model.config, sorted(tensors.items(), reverse=True)))
    assert tensors["head.matrix"].dtype == torch.int8
    assert torch.equal(logits(rebuilt, ids), logits(quantise(model, ids[0]), ids))
    del tensors["blocks.1.mlp.up.matrix"]
    with pytest.raises(LookupError):
        run_to_end(compile_gpt(model.config, tensors.items()))


def test_the_runtime_leaves_no_record_of_its_use(tmp_path):
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "TMPDIR"], str(tmp_path))
    # It would be silent anyway wherever it finds the signs of a build server.
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    command = [sys.executable, "-c", "import engine.model.compiled"]
    subprocess.run(command, env=environment | places, check=True)
    assert not list(tmp_path.iterdir())
