import pytest
import torch

from engine.model.config import preset_config
from engine.model.gpt import GPT
from engine.model.quantisation import KERNELS, load_quantised, quantise, quantise_weights
from engine.settings import PRESETS
from engine.steps import run_to_end
from tests.references import is_supported

SIZES = {"vocab_size": 64, "num_layers": 2, "num_heads": 2, "hidden_size": 64, "context_length": 64}


@pytest.fixture(params=KERNELS)
def kernel(request):
    if not is_supported(request.param):
        pytest.skip("this processor has no FBGEMM")
    torch.manual_seed(0)
    return KERNELS[request.param]


@pytest.mark.parametrize("preset", PRESETS)
@torch.no_grad()
def test_eight_bits_stay_close_even_with_a_huge_channel(preset, kernel):
    model = GPT(preset_config(preset, **SIZES))
    model.final_norm.weight[3] = 300
    (model.head or model.tokens).weight[:, 3] /= 300
    calibration, ids = torch.randint(64, (2, 64))
    expected = model(ids[None])
    model = quantise(model, calibration, kernel)
    assert 0 < (model(ids[None]) - expected).norm() < 0.03 * expected.norm()


@torch.no_grad()
def test_a_quantised_model_is_rebuilt_from_its_tensors_in_any_order(kernel):
    model, ids = GPT(preset_config("auto", **SIZES)), torch.arange(64)
    tensors = dict(quantise_weights(model.config, model.state_dict().__getitem__, ids))
    rebuilt = run_to_end(load_quantised(model.config, sorted(tensors.items()), kernel))
    assert tensors["head.weight"].dtype == torch.int8
    assert torch.equal(rebuilt(ids[None]), quantise(model, ids, kernel)(ids[None]))
