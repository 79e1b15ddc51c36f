from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.device import CPU
from engine.probe import Throughput
from engine.settings import PRESETS, TrainingSettings
from engine.text.tokenizer import BPETokenizer
from engine.training.data import DataLoader, TextStats, TokenizedData
from engine.training.plan import Budget, PlanInputs
from engine.training.scoring import item_windows, windows
from engine.training.scratch import ScratchRecipe, choose_config

LAPTOP, GPU = Throughput(6e10, 1e-3), Throughput(2e14, 1e-3)
RECIPE = ScratchRecipe(TrainingSettings(), CPU)


def planned(size, seconds, speed=LAPTOP, preset="auto", alphabet=50, bytes_per_character=1.0):
    stats, budget = TextStats(size, alphabet, bytes_per_character, None), Budget(seconds, speed)
    config = choose_config(TrainingSettings(preset=preset), stats, budget, 2 * alphabet)
    return config, RECIPE.make_plan(config, PlanInputs(budget, size / 2.5, seed=0))


@given(
    size=st.integers(100, 10**9),
    seconds=st.floats(0.1, 86_400),
    speed=st.sampled_from([LAPTOP, GPU]),
    preset=st.sampled_from(PRESETS),
    script=st.sampled_from([(50, 1.0), (60, 1.8), (2500, 3.0)]),
)
def test_every_plan_can_be_run(size, seconds, speed, preset, script):
    config, plan = planned(size, seconds, speed, preset, *script)
    assert (
        plan.batch_tokens % config.context_length
        == plan.micro_batch_tokens % config.context_length
        == 0
    )
    assert 0 < plan.micro_batch_tokens <= plan.batch_tokens and 0 <= plan.dropout <= 0.5
    assert config.context_length % plan.seq_len_at(0) == 0
    assert RECIPE.training_bytes(config) < (3e9 if speed is LAPTOP else 20e9)


def test_more_time_or_text_never_gives_a_smaller_model():
    by_time = [planned(10**8, seconds)[0].num_parameters for seconds in (5, 60, 600, 30_000)]
    by_text = [planned(size, 30_000)[0].num_parameters for size in (5000, 10**5, 10**6, 10**8)]
    assert all(small < large for sizes in (by_time, by_text) for small, large in pairwise(sizes))


def test_regularisation_follows_the_epochs():
    plenty, novel, story = (planned(size, 120)[1] for size in (10**8, 500_000, 30_000))
    assert 0 == plenty.dropout < novel.dropout < story.dropout


def batches(tokens, tokenizer, is_list=False, **changes):
    plan = planned(10**8, 1)[1]
    plan = replace(plan, batch_tokens=64, seq_len=16, **changes)
    return DataLoader(TokenizedData(tokens, is_list, [], 0), tokenizer, plan)


def test_an_epoch_predicts_every_token_once():
    source = batches(np.arange(256, dtype=np.int32), BPETokenizer([]))
    targets = [
        source.batch(step, 8 if step < 2 else 16).tokens[:, 1:].flatten() for step in range(4)
    ]
    assert sorted(np.concatenate(targets)) == list(range(256))


def test_bpe_dropout_and_shuffled_items_still_spell_the_text():
    items = [f"item number {number}" for number in range(300)]
    text = "\0".join(items) + "\0"
    tokenizer = BPETokenizer.train([text], 280)
    source = batches(tokenizer.encode(text), tokenizer, is_list=True, bpe_dropout=0.3)
    rows = [
        tokenizer.decode(row)
        for step in range(10)
        for row in source.batch(step, 16).tokens.tolist()
    ]
    whole = [item for row in rows for item in row.split("\0")[1:-1]]
    assert len(whole) > 5 and set(whole) <= set(items)
    assert not all(row in text for row in rows)


@pytest.mark.parametrize("count", [2, 16, 17, 18, 100])
def test_scoring_predicts_every_token_after_the_first_once(count):
    targets = [token for window in windows(np.arange(count), 16) for token in window[1:]]
    assert targets == list(range(1, count))


def test_held_out_items_are_scored_whole():
    items = [np.array([size] * size + [0]) for size in (3, 4, 5, 2)]
    rows = [row.tolist() for row in item_windows(items, 0, 10)]
    assert rows == [[0, 3, 3, 3, 0, 4, 4, 4, 4, 0], [0, 5, 5, 5, 5, 5, 0, 2, 2, 0]]
