"""Guessing ahead makes writing faster, and changes nothing that is written."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest
import torch

from engine.model.config import preset_config
from engine.model.gpt import GPT
from engine.model.multi_lora import with_adapters
from engine.settings import WritingSettings
from engine.text.tokenizer import CharacterTokenizer
from engine.writing import decoder, opening, speculation
from engine.writing.decoder import Steering, generate
from engine.writing.language_model import GPTLanguageModel
from engine.writing.mixture import Expert, Mixture
from engine.writing.processors import LogitProcessor
from engine.writing.prompt_cache import PromptCache
from engine.writing.sampling import Sampler
from engine.writing.stopping import MaxLength, StopString
from tests.tiny_bases import random_adapters

TOKENIZER = CharacterTokenizer("abcd ")
CONTEXT = 32
PROMPT = "a bad cab a bad"  # The penalty holds it back from going on with " cab".


@torch.no_grad()
def random_gpt(seed):
    torch.manual_seed(seed)
    sizes = {"num_layers": 1, "num_heads": 2, "hidden_size": 16, "context_length": CONTEXT}
    gpt = GPT(preset_config("auto", vocab_size=len(TOKENIZER), **sizes))
    for parameter in gpt.parameters():
        parameter.normal_(std=0.4)
    return gpt


def prompt_cache(*, can_draft=True):
    small = random_gpt(1)
    voice = random_adapters(small, 2, ["blocks.0.mlp.up", "head"])
    experts = [
        Expert(GPTLanguageModel(random_gpt(0)), [1], [0]),
        Expert(GPTLanguageModel(with_adapters(small, [{}, voice])), [0, 0], [-0.8, 0.8]),
    ]
    return PromptCache(Mixture(experts, is_lent=True, can_draft=can_draft), TOKENIZER)


class NoDoubles(LogitProcessor):
    """Rejects tokens after they are drawn, as the bans and Avoid copying do."""

    def __init__(self, *_):
        self.last = None

    def rejects(self, token, instead_of=None):
        return token == self.last

    def advance(self, token):
        self.last = token

    def snapshot(self):
        return self.last

    def rollback(self, snapshot):
        self.last = snapshot


@pytest.fixture
def steering(monkeypatch):
    monkeypatch.setattr(decoder, "CopyGuard", NoDoubles)
    return Steering(avoided=True, logit_bias=np.linspace(0, 1, len(TOKENIZER), dtype=np.float32))


def write(cache, steering, conditions, rows=1, **settings):
    sampler = Sampler(WritingSettings(**settings))
    steps = generate(cache, PROMPT, sampler, conditions, rows=rows, steering=steering)
    found = {row.index: row for step in steps if isinstance(step, list) for row in step}
    return [row.text for row in found.values()]


@pytest.mark.parametrize("settings", [{}, {"temperature": 0}, {"top_k": 3}, {"top_p": 0.8}])
def test_the_text_is_the_same_with_guesses_and_without(steering, monkeypatch, settings):
    passes = []
    forward = GPTLanguageModel.forward
    monkeypatch.setattr(GPTLanguageModel, "forward", lambda *x: passes.append(1) or forward(*x))

    def texts():
        passes.clear()
        conditions = [MaxLength(3 * CONTEXT), StopString("dcba")]
        return [write(prompt_cache(), steering, conditions, seed=n, **settings) for n in range(5)]

    guessed, fewer = texts(), len(passes)
    monkeypatch.setattr(speculation, "_MAX_DRAFTS", 0)
    assert texts() == guessed and fewer < 0.9 * len(passes)


def test_texts_are_as_frequent_as_in_plain_sampling(steering):
    def chi_squared(first, second):
        cells = [text for text in first | second if first[text] + second[text] >= 10]
        total = sum((first[x] - second[x]) ** 2 / (first[x] + second[x]) for x in cells)
        return (total - len(cells)) / (2 * len(cells)) ** 0.5  # In standard deviations.

    def plain(**settings):
        cache = prompt_cache(can_draft=False)
        return Counter(write(cache, steering, [MaxLength(2)], runs, seed=0, **settings))

    runs = 1500
    cache = prompt_cache()
    found = Counter(
        write(cache, steering, [MaxLength(2)], seed=seed, temperature=2)[0] for seed in range(runs)
    )
    assert len(found) > 15
    assert chi_squared(found, plain(temperature=2)) < 3
    assert chi_squared(found, plain(temperature=1.2)) > 3  # So the test can tell.


@pytest.mark.parametrize("tokens", [1, 2, 3, 4, 5, 17, 19, 20, 40])
def test_wrong_guesses_are_not_left_in_the_prompt_cache(tokens):
    cache = prompt_cache()
    steps = generate(cache, PROMPT, Sampler(WritingSettings()), [])
    *_, [row] = islice((step for step in steps if isinstance(step, list)), tokens)
    steps.close()
    fresh = prompt_cache().model
    fresh.prefill([row.tokens[-cache.model.length - 1 : -1]])
    np.testing.assert_allclose(cache.model.step([1]), fresh.step([1]), atol=1e-4)


@pytest.mark.parametrize("rows", [1, 2])
def test_only_the_first_tokens_of_a_text_are_an_opening(rows, monkeypatch):
    letter = TOKENIZER.encode("d")[0]
    forced = lambda mixed, *_: mixed + 99 * (np.arange(mixed.shape[1]) == letter)  # noqa: E731
    monkeypatch.setattr("engine.writing.mixture.opening_logits", forced)
    for text in write(
        prompt_cache(), Steering(), [MaxLength(40)], rows, repetition_penalty=1, seed=0
    ):
        assert text.startswith("d" * opening.OPENING_TOKENS)
        assert set(text[opening.OPENING_TOKENS :]) != {"d"}


def test_an_opening_keeps_to_what_the_large_base_finds_plausible():
    large = np.log(np.array([[0.5, 0.499, 0.001]], np.float32))
    small = np.log(np.array([[0.8, 0.1, 0.1]], np.float32))
    [logits] = opening.opening_logits(large + np.array([0, 0, 9]), large, small)
    assert logits[0] > logits[2] and logits[1] > logits[0]
