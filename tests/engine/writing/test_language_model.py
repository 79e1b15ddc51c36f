"""The protocol, as one GPT and as a mixture implement it, and the decoder that either can drive."""

import copy
from itertools import islice

import numpy as np
import pytest
import torch

from engine.model import kv_cache
from engine.model.config import preset_config
from engine.model.gpt import GPT
from engine.model.lora import merge_lora
from engine.model.multi_lora import with_adapters
from engine.settings import WritingSettings
from engine.text.tokenizer import CharacterTokenizer
from engine.writing.alternatives import WordSearch
from engine.writing.constraints import Grammar
from engine.writing.continuation import Continuation
from engine.writing.decoder import BatchDecoder, generate
from engine.writing.language_model import GPTLanguageModel
from engine.writing.mixture import Expert, Mixture
from engine.writing.prompt_cache import PromptCache
from engine.writing.sampling import Sampler
from engine.writing.stopping import MaxLength, StopString
from engine.writing.vocabulary import Detokenizer
from tests.tiny_bases import random_adapters

TOKENIZER = CharacterTokenizer("abcdefghijklmn ")
CONTEXT = 24


@torch.no_grad()
def random_gpt(preset, context):
    torch.manual_seed(0)
    config = preset_config(
        preset,
        vocab_size=len(TOKENIZER),
        num_layers=2,
        num_heads=2,
        hidden_size=16,
        context_length=context,
    )
    gpt = GPT(config)
    for parameter in gpt.parameters():  # Large weights make the logits depend on every token.
        parameter.normal_(std=0.4)
    return gpt


def merged(gpt, adapters):
    tuned = copy.deepcopy(gpt).requires_grad_(False)
    merge_lora(tuned, adapters)
    return tuned


@pytest.fixture(params=["one model", "mixture"])
def model_and_terms(request):
    """A language model, and the weighted plain models that it stands for."""
    small = random_gpt("auto", CONTEXT)
    if request.param == "one model":
        return GPTLanguageModel(small), [(1, small)]
    large = random_gpt("char-gpt", 32)
    first = random_adapters(small, 2, ["blocks.1.mlp.up", "head"])
    second = random_adapters(small, 3, ["blocks.0.attention.qkv", "blocks.1.mlp.up"])
    voices = GPTLanguageModel(with_adapters(small, [{}, first, second]))
    experts = [Expert(GPTLanguageModel(large), [1], [0]), Expert(voices, [0, 0, 0], [-2, 1, 1])]
    terms = [(1, large), (-1, small), (0.5, merged(small, first)), (0.5, merged(small, second))]
    return Mixture(experts, strength=0.5), terms


@pytest.fixture(params=["static", "unified"])
def model(model_and_terms, request, monkeypatch):
    if request.param == "unified":
        monkeypatch.setattr(kv_cache, "_MAX_RESERVED_BYTES", 0)
        monkeypatch.setattr(kv_cache, "_GROWTH", 4)
    return model_and_terms[0]


@pytest.fixture
def gpts(model_and_terms):
    return model_and_terms[1]


@pytest.fixture
def tokens():
    return np.random.default_rng(0).integers(1, len(TOKENIZER), (3, 12))


@torch.no_grad()
def uncached(gpts, rows):
    """Return the logits (rows, positions, vocabulary) from plain forward passes."""
    return sum(weight * gpt(torch.tensor(rows)) for weight, gpt in gpts).numpy()


def without_progress(steps):
    return (step for step in steps if isinstance(step, list))


def test_logits_for_several_positions_equal_stepping(model, gpts, tokens):
    together = model.fork(3)
    together.prefill(tokens[:, :5].tolist())
    logits = together.forward(tokens[:, 5:].tolist())
    stepping = model.fork(3)
    steps = np.stack([stepping.step(column) for column in tokens.T.tolist()], axis=1)
    assert together.length == stepping.length == 12
    np.testing.assert_allclose(logits, steps[:, 5:], atol=1e-4)
    np.testing.assert_allclose(steps, uncached(gpts, tokens), atol=1e-4)


def test_truncating_equals_never_having_read(model, gpts, tokens):
    kept, dropped, _ = tokens.tolist()
    model.prefill([kept[:4] + dropped])
    model.truncate(4)
    np.testing.assert_allclose(model.forward([kept[4:]]), uncached(gpts, [kept])[:, 4:], atol=1e-4)
    with pytest.raises(ValueError, match="cannot truncate"):
        model.truncate(13)


def test_a_fork_is_independent_and_its_rows_can_be_reordered(model, gpts, tokens):
    tokens[:, :4] = tokens[0, :4]
    model.prefill(tokens[:1, :4].tolist())
    fork = model.fork(3, max_length=12)
    model.truncate(0)
    model.prefill([[1] * 8])
    fork.prefill(tokens[:, 4:11].tolist())
    fork.keep_rows([2, 0, 2], shared_length=4)
    kept = tokens[[2, 0, 2]]
    expected = uncached(gpts, kept)[:, -1]
    np.testing.assert_allclose(fork.step(kept[:, -1].tolist()), expected, atol=1e-4)


def test_every_row_is_sampled_from_its_own_logits_even_past_the_context(model, gpts):
    seen = []

    class Recording(Sampler):
        def __call__(self, logits):
            seen.append(logits.copy())
            return super().__call__(logits)

    cache = PromptCache(model, TOKENIZER)
    sampler = Recording(WritingSettings(temperature=3, repetition_penalty=1, seed=0))
    steps = generate(cache, "a bad", sampler, [StopString("a"), MaxLength(60)], rows=40)
    window = 4
    sizes = []
    for step in without_progress(steps):
        window = cache.window_size if window == CONTEXT else window + 1
        rows = [row.tokens[-window - 1 : -1] for row in step]
        expected = uncached(gpts, rows)[:, -1] + cache.vocabulary.logit_mask
        np.testing.assert_allclose(seen[-1], expected, atol=1e-4)
        sizes.append(len(step))
    assert sizes[0] > sizes[CONTEXT] > 1  # Some rows stopped early, and several slid.


def test_what_was_written_past_the_context_is_cached_truly(model, gpts):
    cache = PromptCache(model, TOKENIZER)
    steps = generate(cache, "a bad", Sampler(WritingSettings(temperature=3)), [])
    *_, [row] = islice(without_progress(steps), 2 * CONTEXT)
    steps.close()
    held = row.tokens[-cache.model.length - 1 : -1]
    assert len(held) >= cache.window_size
    assert list(cache.prefill([*held[:-2], 1])) == []  # It has no need to pause.
    expected = uncached(gpts, [[*held[:-2], 1, 2]])[:, -1]
    np.testing.assert_allclose(cache.model.step([2]), expected, atol=1e-4)


def test_alternatives_have_the_probabilities_that_the_model_gives(model, gpts):
    *_, found = WordSearch(PromptCache(model, TOKENIZER)).run("a bad", " cab", 1, Grammar())
    assert len(found.words) >= 8
    for word, probability in found.words:
        tokens = TOKENIZER.encode(f"a bad{word} ").tolist()
        logits = torch.tensor(uncached(gpts, [tokens[:-1]])[0, 4:, 1:])  # Token 0 is banned.
        steps = logits.softmax(-1).gather(1, torch.tensor(tokens[5:])[:, None] - 1)
        assert probability == pytest.approx(steps.prod().item(), rel=1e-3)


def test_rows_that_share_a_long_prompt_slide_past_the_context_together(model, gpts, tokens):
    cache = PromptCache(model, TOKENIZER)
    prompt = tokens.ravel()[: CONTEXT - 3].tolist()
    list(cache.prefill(prompt))
    rows = [Continuation([*prompt, token], Detokenizer(TOKENIZER.token_bytes)) for token in (1, 2)]
    decoder = BatchDecoder(cache, rows)
    while decoder.model.length < CONTEXT:
        decoder.step(Sampler(WritingSettings(temperature=3, seed=0)))
    list(decoder.slide_window())
    expected = uncached(gpts, [row.tokens[-cache.window_size :] for row in rows])[:, -1]
    np.testing.assert_allclose(decoder.next_logits()[:, 1:], expected[:, 1:], atol=1e-4)


def test_a_mixture_counts_no_memory_beyond_its_shortest_context():
    short, long = (GPTLanguageModel(random_gpt("auto", size)) for size in (CONTEXT, 4 * CONTEXT))
    mixture = Mixture([Expert(short, [1], [0]), Expert(long, [0], [1])])
    assert mixture.row_bytes == 2 * short.row_bytes
