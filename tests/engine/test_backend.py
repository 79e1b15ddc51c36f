"""Each private torch call against the plain calls that it stands for."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from engine import backend
from engine.model.config import preset_config
from engine.model.gpt import GPT
from engine.model.kernels import Precision


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_no_other_module_makes_a_private_torch_call():
    root = Path(backend.__file__).parent
    private = re.compile(r"torch\.(_[a-z]|ops\.)")
    users = [path for path in root.rglob("*.py") if private.search(path.read_text("utf-8"))]
    assert users == [root / "backend.py"]


def plain_forward(model, ids):
    """A Llama in the plainest torch."""
    config, length = model.config, ids.shape[1]
    pairs = torch.arange(0, config.head_dim, 2) / config.head_dim
    angles = torch.arange(length)[:, None] * config.rope_theta**-pairs

    def norm(x, layer):
        return x * (x.square().mean(-1, keepdim=True) + config.norm_eps).rsqrt() * layer.weight

    def rope(x):
        even, odd = x[..., ::2], x[..., 1::2]
        rotated = even * angles.cos() - odd * angles.sin(), even * angles.sin() + odd * angles.cos()
        return torch.stack(rotated, -1).flatten(-2)

    x = model.tokens.weight[ids]
    for block in model.blocks:
        attention, mlp = block.attention, block.mlp
        qkv = norm(x, block.attention_norm) @ attention.qkv.weight.T + attention.qkv.bias
        q, k, v = (
            qkv.unflatten(-1, (-1, config.head_dim)).transpose(1, 2).split(config.qkv_heads, 1)
        )
        k, v = (
            each.repeat_interleave(config.num_heads // config.num_kv_heads, 1) for each in (k, v)
        )
        scores = rope(q) @ rope(k).mT / config.head_dim**0.5
        weights = scores.masked_fill(torch.ones(length, length).triu(1) > 0, -torch.inf).softmax(-1)
        x = x + (weights @ v).transpose(1, 2).flatten(2) @ attention.out.weight.T
        gate, value = (norm(x, block.mlp_norm) @ mlp.up.weight.T).chunk(2, -1)
        x = x + (functional.silu(gate) * value) @ mlp.down.weight.T
    return norm(x, model.final_norm) @ model.head.weight.T


@pytest.mark.parametrize("onednn", [False, True])
def test_the_fused_model_has_the_logits_and_gradients_of_a_plain_one(onednn):
    if onednn and not torch.backends.mkldnn.is_available():
        pytest.skip("this torch has no oneDNN")
    sizes = {"vocab_size": 50, "num_layers": 2, "num_heads": 4, "hidden_size": 32}
    auto = preset_config("auto", context_length=16, **sizes)
    llama = {"norm_type": "rms_norm", "norm_weight": True, "embedding_norm": False}
    model = GPT(replace(auto, num_kv_heads=2, **llama))
    model.precision = Precision(onednn=onednn)
    ids, targets = torch.randint(50, (2, 3, 16))
    logits, parameters = plain_forward(model, ids), list(model.parameters())
    assert_close(model(ids), logits, atol=1e-4, rtol=0)
    assert_close(
        torch.autograd.grad(model.loss(ids, targets), parameters),
        torch.autograd.grad(functional.cross_entropy(logits.mT, targets), parameters),
        atol=1e-5,
        rtol=1e-3,
    )


def test_scale_all_and_lerp_all():
    start, end = torch.randn(2, 5)
    tensors = [start.clone()]
    backend.scale_all(tensors, 2)
    backend.lerp_all(tensors, [end], 0.25)
    assert_close(tensors[0], 1.5 * start + 0.25 * end)


def test_fused_adamw():
    settings = {"lr": 0.1, "betas": (0.8, 0.99), "eps": 1e-10, "weight_decay": 0.3}
    ours, exp_avg, exp_avg_sq = torch.ones(5), torch.zeros(5), torch.zeros(5)
    theirs = torch.ones(5, requires_grad=True)
    optimiser = torch.optim.AdamW([theirs], foreach=False, **settings)
    for step in torch.tensor([1.0, 2.0, 3.0]):
        theirs.grad = torch.randn(5)
        optimiser.step()
        backend.fused_adamw([ours], [theirs.grad], [exp_avg], [exp_avg_sq], step, **settings)
    assert_close(ours, theirs.detach())
