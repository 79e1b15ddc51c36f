import itertools
import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from engine.events import Notice, Piece
from engine.library.model_file import load_model
from engine.library.shelf import Library
from engine.settings import TrainingSettings, WritingSettings
from engine.text.corpus import END, Corpus
from engine.training.run import train
from engine.training.scoring import score_text
from engine.writing.prose import Ending
from engine.writing.sampling import Sampler
from engine.writing.stream import Stream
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
    corpus = Corpus((END.join(TOWNS) + END).encode(), "lines", (("towns.txt", 0),), len(TOWNS))
    library = Library(tmp_path_factory.mktemp("lists"))
    *_, trained = train(corpus, "Towns", TrainingSettings(steps=150, seed=0), library=library)
    return Writer(trained.path)


def pieces(writer, prompt="", **settings):
    events = writer.write(prompt, WritingSettings(**settings))
    return [event for event in events if isinstance(event, Piece)]


def text(writer, prompt="", **settings):
    return "".join(piece.text for piece in pieces(writer, prompt, **settings))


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
    assert len(saved.tokenizer.encode(written)) > 8 * saved.model.config.context
    early, late = (
        score_text(saved.model, saved.tokenizer, part).bits_per_byte
        for part in (written[:1500], written[-1500:])
    )
    assert late < min(1.25 * early, 1.1 * saved.record.bits_per_byte)


def test_a_prompt_that_ends_in_a_space_goes_on_with_a_word(writer):
    starts = [text(writer, "The value of the ", length=5, seed=seed)[0] for seed in range(20)]
    assert sum(start.isalpha() for start in starts) >= 15


@given(st.text(min_size=1, max_size=30))
def test_streamed_pieces_join_to_the_whole(saved, whole):
    script = iter(tokens := saved.tokenizer.encode(whole).tolist())
    stream = Stream(saved.model, saved.tokenizer, "", 1, lambda *_: torch.tensor([next(script)]))
    assert "".join(stream.advance()[0] for _ in tokens) == whole


def test_sampling_follows_the_probabilities_and_avoids_forbidden_tokens():
    logits = torch.tensor([0.9, 0.06, 0.03, 0.01]).log().expand(20_000, -1)
    sample = Sampler(WritingSettings(temperature=1, top_k=2, seed=0))
    counts = sample(logits, torch.tensor([True, False, False, False])).bincount(minlength=4)
    assert counts[0] == counts[3] == 0 and counts[1] / counts[2] == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("source", "kept"),
    [
        ("It was. A dark and stormy night.” And then", "It was. A dark and stormy night.”"),
        (
            "one two three four five six seven eight ninety ten",
            "one two three four five six seven eight ninety",
        ),
        ("雪" * 31 + "。”他说", "雪" * 31 + "。”"),
    ],
)
def test_writing_ends_with_a_sentence_or_a_word(source, kept, size):
    ending, written = Ending(30), ""
    for start in range(0, len(source), size):
        if not ending.reached:
            written += ending.admit(source[start : start + size])
    assert written == kept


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
