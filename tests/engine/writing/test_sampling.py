import numpy as np
import pytest
import torch

from engine.model.config import preset_config
from engine.model.gpt import GPT
from engine.model.quantised import KERNELS, quantise
from engine.settings import WritingSettings
from engine.writing.ending import Ending
from engine.writing.sampling import Sampler

CHANCES = np.array([0.05, 0.5, 0.0, 0.3, 0.15], np.float32)


@pytest.mark.parametrize(
    ("choice", "kept"),
    [
        ({}, [0, 1, 3, 4]),
        ({"top_k": 2}, [1, 3]),
        ({"top_k": 99}, [0, 1, 3, 4]),
        ({"top_p": 0.85}, [1, 3, 4]),
        ({"top_p": 0}, [1]),
        ({"min_p": 0.5}, [1, 3]),
        ({"min_p": 0.2, "top_k": 4, "top_p": 0.99}, [1, 3, 4]),
    ],
)
def test_what_the_filters_keep_is_drawn_by_its_chance(choice, kept):
    with np.errstate(divide="ignore"):
        logits = np.tile(np.log(CHANCES), (20_000, 1))
    sample = Sampler(WritingSettings(**{"temperature": 1, "min_p": 0, "seed": 0} | choice))
    shares = np.bincount(sample(logits), minlength=5) / len(logits)
    assert np.flatnonzero(shares).tolist() == kept
    assert shares[kept] == pytest.approx(CHANCES[kept] / CHANCES[kept].sum(), abs=0.015)


LINE = "The rain had stopped by morning. Nobody could say where the boat was."


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize(
    ("choice", "kept", "rest"),
    [
        ({"length": 30}, "It was. A dark and stormy night.”", " And then"),
        ({"length": 30}, "one two three four five six seven eight ninety", " ten"),
        ({"length": 30}, "雪" * 31 + "。”", "他说"),
        ({"extent": "sentence"}, " that it was Mr. Bell, or J. Bell.", " She left."),
        ({"extent": "sentence"}, "“It was never there!” said she.", "  He"),
        ({"extent": "sentence"}, "\n\nA line of verse,", "\nand more"),
        ({"extent": "paragraph"}, f"\n\n{LINE}\n{LINE}", "\n\nNext"),
        ({"extent": "paragraph"}, f"{LINE} {LINE} {LINE}", "\nNext"),
        ({"extent": "endless", "stop": "boat w"}, LINE[:-9], LINE[-9:]),
        ({"length": 500, "stop": "\n\n"}, "One\ntwo", "\n\nthree"),
    ],
)
def test_writing_ends_where_it_was_asked_to(choice, kept, rest, size):
    ending, written, source = Ending(WritingSettings(**choice)), "", kept + rest
    for start in range(0, len(source), size):
        if not ending.reached:
            written += ending.admit(source[start : start + size])
    assert written == kept and ending.reached


@pytest.mark.parametrize("preset", ["auto", "char-gpt", "subword-gpt"])
@pytest.mark.parametrize("kernel", KERNELS)
@torch.no_grad()
def test_eight_bits_stay_close_even_with_a_huge_channel(preset, kernel):
    if kernel == "int8" and "fbgemm" not in torch.backends.quantized.supported_engines:
        pytest.skip("this processor has no FBGEMM")
    torch.manual_seed(0)
    model = GPT(preset_config(preset, vocabulary=64, layers=2, heads=2, width=64, context=64))
    model.final_norm.weight[3] = 300
    (model.head or model.tokens).weight[:, 3] /= 300
    typical, ids = torch.randint(64, (2, 64))
    right = model(ids[None])
    quantise(model, typical, KERNELS[kernel])
    assert (model(ids[None]) - right).norm() < 0.03 * right.norm()
