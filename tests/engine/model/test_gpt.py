from dataclasses import replace

import pytest
import torch
from torch.nn import functional

from engine.model.config import preset_config
from engine.model.gpt import GPT
from engine.model.kernels import Dropout, Precision
from engine.model.kv_cache import StaticKVCache
from engine.model.weights import with_scaled_logits
from engine.optimiser import orthogonalise
from engine.settings import FULL_SIZE, PRESETS, TrainingSettings
from engine.training.scratch import ScratchRecipe

SIZES = {"vocab_size": 64, "num_layers": 2, "num_heads": 4, "hidden_size": 32, "context_length": 16}


@pytest.fixture(params=[*((preset, True) for preset in PRESETS), ("subword-gpt", False)], ids=str)
def model(request):
    preset, bias = request.param
    torch.manual_seed(0)
    model = GPT(preset_config(preset, bias=bias, **SIZES))
    model.tokens.weight.data *= 0.3
    return model


@pytest.fixture
def ids():
    return torch.randint(64, (3, 16), generator=torch.Generator().manual_seed(1))


def test_parameters_are_counted_without_allocating(model):
    assert model.config.num_parameters == sum(each.numel() for each in model.parameters())


def test_the_full_size_has_its_published_count():
    config = preset_config(
        "subword-gpt",
        vocab_size=50_257,
        num_layers=FULL_SIZE["layers"],
        num_heads=FULL_SIZE["heads"],
        hidden_size=FULL_SIZE["width"],
        context_length=FULL_SIZE["context"],
    )
    assert (config.vocab_size, config.num_parameters) == (50_304, 163_159_680)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_attention_is_causal(model, ids, dtype):
    model.precision = Precision(dtype)
    changed = ids.clone()
    changed[:, 9] = (ids[:, 9] + 1) % 64
    before, after = model(ids), model(changed)
    assert torch.equal(before[:, :9], after[:, :9])
    assert not torch.equal(before[:, 10:], after[:, 10:])


@torch.no_grad()
def test_cached_equals_uncached(model, ids):
    expected, cache = model(ids), StaticKVCache(model.config, 3, model.tokens.weight)
    for start, end in (0, 5), (5, 6), (6, 10), (10, 11):
        logits = model.next_logits(ids[:, start:end], cache)
        torch.testing.assert_close(logits, expected[:, end - 1], atol=1e-4, rtol=0)
    cache.keep_rows([0, 2])
    logits = model.next_logits(ids[[0, 2], 11:12], cache)
    torch.testing.assert_close(logits, expected[[0, 2], 11], atol=1e-4, rtol=0)


@pytest.mark.parametrize("precision", [Precision(), Precision(onednn=True)], ids=str)
def test_hand_written_gradients_match_finite_differences(model, ids, precision):
    if precision.onednn and not torch.backends.mkldnn.is_available():
        pytest.skip("this torch has no oneDNN")
    model.precision, targets = precision, ids.roll(1)
    model.loss(ids, targets).backward()
    for name, parameter in model.named_parameters():
        length, losses = parameter.grad.norm().item(), []
        with torch.no_grad():
            for step in 0.02, -0.04, 0.02:
                parameter += step * parameter.grad / length
                losses.append(functional.cross_entropy(model(ids).mT.double(), targets).item())
        assert (losses[0] - losses[1]) / 0.04 == pytest.approx(length, rel=0.02, abs=1e-4), name


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_an_item_of_a_list_does_not_see_those_before_it(model, ids, dtype):
    listing = GPT(replace(model.config, item_end_id=63))
    listing.precision = Precision(dtype)
    ids = ids % 63
    ids[:, 6] = 63
    changed = torch.cat([ids[:, :6].roll(1), ids[:, 6:]], 1)
    assert torch.equal(listing(ids)[:, 6:], listing(changed)[:, 6:])


def test_scaled_weights_scale_the_logits(model, ids):
    expected = 0.8 * model(ids)
    model.load_state_dict(with_scaled_logits(model, 0.8))
    torch.testing.assert_close(model(ids), expected)


def test_every_tensor_of_a_step_is_on_the_models_device(model, ids):
    model, ids = model.to("meta"), ids.to("meta")
    optimisers = ScratchRecipe(TrainingSettings(), model.device).make_optimisers(model)
    model.loss(ids, ids, dropout=Dropout(0.1), input_mask=ids > 0).backward()
    state = []
    for optimiser in optimisers:
        optimiser.step(1.0, 0.1)
        state += optimiser.state_dict().values()
    with torch.no_grad():
        logits = model.next_logits(ids, StaticKVCache(model.config, 3, model.tokens.weight))
    assert all(tensor.is_meta for tensor in [logits, *state, *model.buffers()])


def test_dropout_keeps_the_mean_and_repeats_from_a_seed():
    dropout, ones = Dropout(0.25), torch.ones(300, 300)
    dropout.reseed(3)
    first, second = dropout(ones), dropout(ones)
    dropout.reseed(3)
    assert torch.equal(dropout(ones), first) and not torch.equal(first, second)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.01)


def test_orthogonalising_evens_out_singular_values():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(
        orthogonalise(torch.randn(2, 32, 96) * torch.rand(32, 1).add(0.2))
    )
    assert values.min() > 0.6 and values.max() < 1.25


def test_impossible_sizes_are_refused():
    with pytest.raises(ValueError):
        replace(preset_config("auto", **SIZES), num_kv_heads=3)
