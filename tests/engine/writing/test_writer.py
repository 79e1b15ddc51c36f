import itertools
import random
import re
from dataclasses import replace
from threading import Event

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.events import Notice, Piece, Written
from engine.library.model_file import load_model
from engine.library.shelf import Library
from engine.settings import TrainingSettings, WritingSettings
from engine.text.corpus import EOS, Corpus
from engine.training.run import train
from engine.training.scoring import score_text
from engine.writing.decoder import generate
from engine.writing.language_model import GPTLanguageModel
from engine.writing.prompt_cache import PromptCache
from engine.writing.sampling import Sampler
from engine.writing.writer import Writer

SYLLABLES = ["ka", "lo", "mi", "ra", "ne", "to", "su", "vi", "da", "pe"]
TOWNS = ["".join(parts) for parts in itertools.product(SYLLABLES, repeat=3)]
TOWNS = random.Random(0).sample(
    TOWNS + ["".join(pair) for pair in itertools.product(SYLLABLES, repeat=2)], 400
)


@pytest.fixture(scope="module")
def saved(trained_library):
    return load_model(trained_library.find("Manual"))


@pytest.fixture(scope="module")
def writer(trained_library):
    return Writer(trained_library.find("Manual"))


@pytest.fixture(scope="module")
def lister(tmp_path_factory):
    corpus = Corpus((EOS.join(TOWNS) + EOS).encode(), "lines", (("towns.txt", 0),), len(TOWNS))
    library = Library(tmp_path_factory.mktemp("lists"))
    *_, trained = train(corpus, "Towns", TrainingSettings(steps=150, seed=0), library=library)
    return Writer(trained.path)


def empty_cache(saved):
    return PromptCache(GPTLanguageModel(saved.model), saved.tokenizer)


def variety(written):
    """Return the share of a text's runs of three words that are distinct. A loop has few."""
    words = written.split()
    return len(set(zip(words, words[1:], words[2:], strict=False))) / len(words)


def pieces(writer, prompt="", **choices):
    events = writer.write(prompt, WritingSettings(**choices))
    return [event for event in events if isinstance(event, Piece)]


def text(writer, prompt="", **choices):
    return "".join(piece.text for piece in pieces(writer, prompt, **choices))


@pytest.mark.parametrize(
    "prompt", ["", " ", "The val", "word " * 5000, "雪🙂\ud83d\0", "\r\n"], ids=len
)
def test_any_prompt_is_continued_with_characters_of_the_text(writer, prose, prompt):
    written = text(writer, prompt, length=90, seed=0)
    assert 90 <= len(written) <= 160 and set(written) <= set(prose.data.decode())


def test_a_seed_repeats_and_its_absence_does_not(writer):
    assert text(writer, seed=3) == text(writer, seed=3) != text(writer, seed=4)
    assert text(writer) != text(writer)


def test_top_k_of_one_is_greedy(writer):
    assert text(writer, "An", top_k=1, length=80) == text(writer, "An", temperature=0, length=80)


def test_continuations_differ_and_each_has_its_length(writer):
    written = pieces(writer, count=18, length=60, seed=0)
    texts = {"".join(piece.text for piece in written if piece.index == i) for i in range(18)}
    assert len(texts) == 18 and min(map(len, texts)) >= 60


def test_quality_holds_past_the_context(writer, saved):
    written = text(writer, length=4000, seed=0)
    assert len(saved.tokenizer.encode(written)) > 8 * saved.model.config.context_length
    early = score_text(saved.model, saved.tokenizer, written[:1500]).bits_per_byte
    late = score_text(saved.model, saved.tokenizer, written[-1500:]).bits_per_byte
    assert late < min(1.25 * early, 1.1 * saved.record.bits_per_byte)
    # A loop scores better than any real text, so a good score alone proves nothing.
    assert late > 0.8 * early
    assert variety(written[-1500:]) > 0.8


def test_a_prompt_that_ends_in_a_space_goes_on_with_a_word(writer):
    starts = [text(writer, "The value of the ", length=5, seed=seed)[0] for seed in range(20)]
    assert sum(start.isalpha() for start in starts) >= 15


@given(st.text(min_size=1, max_size=30))
def test_streamed_pieces_join_to_the_whole(saved, start):
    whole = start + "."  # White space is held back until something follows it.

    class Scripted(Sampler):
        def __call__(self, _):
            return [next(script)]

    tokens = saved.tokenizer.encode(whole).tolist()
    script = iter(tokens)
    steps = generate(empty_cache(saved), "", Scripted(WritingSettings()), stop_conditions=[])
    pieces = [row.pieces[-1] for [row] in itertools.islice(steps, len(tokens))]
    assert "".join(pieces) == whole


def test_a_prompt_cut_anywhere_in_a_word_goes_on_as_that_word_does(writer):
    for stem, word in ("The special attribute of the obj", "ect"), ("It is an attrib", "ute"):
        for cut in range(len(word)):
            written = text(writer, stem + word[:cut], temperature=0, length=5)
            assert written.startswith(word[cut:])


def test_only_what_changed_is_read_again(trained_library, prose, monkeypatch):
    writer = Writer(trained_library.find("Manual"))
    prompt = prose.data[:9000].decode()
    read = []
    prefill = GPTLanguageModel.prefill

    def counting(model, tokens):
        read.append(sum(map(len, tokens)))
        prefill(model, tokens)

    monkeypatch.setattr(GPTLanguageModel, "prefill", counting)
    list(writer.warm(prompt))
    assert sum(read) > writer.loader.activate(1).prompt_cache.model.context_length / 2
    read.clear()
    prompt += text(writer, prompt, length=6, temperature=0)
    text(writer, prompt[:-2] + " so", length=1)
    assert sum(read) < 8


@given(st.lists(st.tuples(st.integers(0, 230), st.booleans()), min_size=2, max_size=4))
@settings(max_examples=15)
def test_what_was_read_before_changes_nothing(writer, saved, prose, uses):
    for size, is_seeded in uses:
        used = writer.loader.activate(1).prompt_cache
        list(writer.warm(prose.data[:size].decode()))
        # Without a seed, a prompt that overflows is cut wherever the cached one was.
        length = size + 5 if is_seeded else min(size, used.window_size - len(" it"))
        prompt = prose.data[:length].decode() + " it"
        choice = {"length": 12, "seed": 1} if is_seeded else {"length": 12, "temperature": 0}
        writer.loader.activate(1).prompt_cache = empty_cache(saved)
        fresh = text(writer, prompt, **choice)
        writer.loader.activate(1).prompt_cache = used
        assert text(writer, prompt, **choice) == fresh


@pytest.mark.parametrize("choice", [{"seed": 1}, {"temperature": 0}], ids=str)
def test_a_paused_write_survives_other_uses_of_its_writer(writer, saved, prose, choice):
    prompt = prose.data[:3000].decode()
    other = prose.data[5000:5200].decode()
    writer.loader.activate(1).prompt_cache = empty_cache(saved)
    expected = text(writer, prompt, length=300, **choice)
    writer.loader.activate(1).prompt_cache = empty_cache(saved)
    written = ""
    for number, event in enumerate(writer.write(prompt, WritingSettings(length=300, **choice))):
        if isinstance(event, Piece):
            written += event.text
        if number % 10 == 1:
            list(writer.warm(other))
        if number % 10 == 6:
            text(writer, other, length=5)
    assert written == expected


def test_setting_stop_ends_endless_writing(writer):
    stop = Event()
    events = writer.write("It", WritingSettings(extent="endless", count=40), stop=stop)
    next(event for event in events if isinstance(event, Piece))
    stop.set()
    *rest, last = itertools.islice(events, 100)
    assert isinstance(last, Written)
    assert len(rest) < 16


def test_the_penalty_breaks_a_loop(prose):
    loop = b"The value of an object is the type of its name. " * 300
    corpus = replace(prose, data=prose.data[:5000] + loop)
    *_, trained = train(corpus, "Looping", TrainingSettings(steps=120, seed=0))
    writer = Writer(trained.path)
    prompt = loop[:57].decode()
    plain = variety(text(writer, prompt, temperature=0, length=1500, repetition_penalty=1))
    penalised = variety(text(writer, prompt, temperature=0, length=1500))
    assert plain < 0.3
    assert penalised > 2 * plain


@pytest.mark.parametrize("written", [" object", " zebra", ","])
def test_alternatives_are_whole_words_with_the_probabilities_that_writing_gives(writer, written):
    plain = {"temperature": 1, "min_p": 0, "repetition_penalty": 1}
    *_, found = writer.alternatives("The value of an", written, WritingSettings(**plain))
    words, probabilities = zip(*found.words, strict=True)
    assert written in words and len(set(words)) >= 8 and not any(" " in w.strip() for w in words)
    assert (
        list(probabilities) == sorted(probabilities, reverse=True)
        and min(probabilities) > 0
        and sum(probabilities) < 1
    )
    sampler = Sampler(WritingSettings(seed=0, **plain))
    steps = generate(
        writer.loader.activate(1).prompt_cache,
        "The value of an",
        sampler,
        stop_conditions=[],
        rows=500,
    )
    *_, rows = itertools.islice(steps, 10)
    texts = [row.text for row in rows]
    spaced = [each for each in texts if not each[0].isalpha()]
    share = sum(bool(re.match(re.escape(words[0]) + r"(?!\w)", each)) for each in spaced)
    assert share / len(spaced) == pytest.approx(probabilities[0], abs=0.06)


def test_a_list_model_writes_exactly_that_many_new_items(lister):
    items = [piece.text for piece in pieces(lister, count=100, seed=0)]
    assert len(set(items)) == len(items) == 100 and not set(items) & set(TOWNS)
    assert all(item.isalpha() for item in items)
    assert sum(len(item) in (4, 6) for item in items) > 50


def test_items_keep_to_the_start_and_the_length(lister):
    items = [piece.text for piece in pieces(lister, "kal", count=4, longest_item=6, seed=0)]
    assert len(items) == 4 and all(item.startswith("kal") and len(item) <= 6 for item in items)


def test_a_list_model_says_when_it_cannot_find_enough(lister):
    events = list(lister.write("", WritingSettings(count=5000, longest_item=2, seed=0)))
    [notice] = (event for event in events if isinstance(event, Notice))
    assert f"only {sum(isinstance(event, Piece) for event in events)} new items" in notice.message
