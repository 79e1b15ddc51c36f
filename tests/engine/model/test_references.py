"""The presets against outside references."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from engine.model.config import preset_config
from engine.model.gpt import GPT

REFERENCES = Path(
    os.environ.get("UNDERSTUDY_REFERENCES", Path(__file__).parents[4] / "shared" / "reference")
)
SIZES = {"vocab_size": 48, "num_layers": 2, "num_heads": 4, "hidden_size": 32, "context_length": 16}


@pytest.mark.parametrize(("preset", "parameters"), [("char-gpt", 27_264), ("subword-gpt", 29_104)])
def test_a_classic_preset_gives_the_reference_logits(preset, parameters):
    if not REFERENCES.is_dir():
        pytest.skip("UNDERSTUDY_REFERENCES does not name a folder of reference weights")
    stored = load_file(REFERENCES / f"{preset}.safetensors")
    weights = {name[8:]: each for name, each in stored.items() if name.startswith("weights.")}
    if preset == "subword-gpt":  # Its reference divides by the sample standard deviation.
        for name in weights:
            if name.endswith("norm.weight"):
                weights[name] *= (31 / 32) ** 0.5
    config = preset_config(preset, **SIZES)
    model = GPT(replace(config, vocab_size=48))  # The reference does not pad its table.
    model.load_state_dict(weights)
    inputs, logits = stored["inputs"], stored["logits"]
    assert model.config.num_parameters == parameters
    torch.testing.assert_close(model(inputs), logits, atol=1e-4, rtol=0)
    torch.testing.assert_close(model(inputs[:, :5]), logits[:, :5], atol=1e-4, rtol=0)
    assert model.loss(inputs, stored["targets"]).item() == pytest.approx(
        stored["loss"].item(), abs=1e-4
    )


@torch.no_grad()
def test_the_default_preset_is_a_llama():
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    model = GPT(config := preset_config("auto", **SIZES))
    llama = LlamaForCausalLM(
        LlamaConfig(
            vocab_size=48,
            hidden_size=32,
            intermediate_size=config.intermediate_size,
            num_hidden_layers=2,
            num_attention_heads=4,
            rms_norm_eps=config.norm_eps,
            rope_theta=config.rope_theta,
            attention_bias=True,
        )
    )

    def halves(rows):  # Llama pairs channel i with i + width / 2, where ours are neighbours.
        return rows.unflatten(0, (4, -1, 2)).transpose(1, 2).flatten(0, 2)

    def centred(matrix, dimension):
        return matrix - matrix.mean(dimension, keepdim=True)

    llama.model.embed_tokens.weight.copy_(torch.layer_norm(model.tokens.weight, (32,)))
    llama.model.norm.weight.copy_(model.final_norm.weight.uniform_(0.5, 2))
    llama.lm_head.weight.copy_(model.head.weight)
    for ours, theirs in zip(model.blocks, llama.model.layers, strict=True):
        attention = theirs.self_attn
        for kind in "weight", "bias":
            queries, keys, values = getattr(ours.attention.qkv, kind).chunk(3)
            getattr(attention.q_proj, kind).copy_(halves(queries))
            getattr(attention.k_proj, kind).copy_(halves(keys))
            getattr(attention.v_proj, kind).copy_(values)
        attention.o_proj.weight.copy_(centred(ours.attention.out.weight, 0))
        gate, up = ours.mlp.up.weight.chunk(2)
        theirs.mlp.gate_proj.weight.copy_(gate)
        theirs.mlp.up_proj.weight.copy_(up)
        theirs.mlp.down_proj.weight.copy_(centred(ours.mlp.down.weight, 0))
    ids = torch.randint(48, (2, 16))
    torch.testing.assert_close(model(ids), llama(ids).logits, atol=1e-4, rtol=0)
