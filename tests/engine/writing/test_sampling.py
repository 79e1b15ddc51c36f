import numpy as np
import pytest

from engine.settings import WritingSettings
from engine.writing.sampling import Sampler

PROBABILITIES = np.array([0.05, 0.5, 0.0, 0.3, 0.15], np.float32)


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
def test_what_the_filters_keep_is_drawn_by_its_probability(choice, kept):
    with np.errstate(divide="ignore"):
        logits = np.tile(np.log(PROBABILITIES), (20_000, 1))
    sampler = Sampler(WritingSettings(**{"temperature": 1, "min_p": 0, "seed": 0} | choice))
    shares = np.bincount(sampler(logits), minlength=5) / len(logits)
    assert np.flatnonzero(shares).tolist() == kept
    assert shares[kept] == pytest.approx(PROBABILITIES[kept] / PROBABILITIES[kept].sum(), abs=0.015)
