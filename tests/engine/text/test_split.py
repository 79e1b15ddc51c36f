import random
import textwrap
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.text.corpus import EOS, Corpus
from engine.text.folding import chunks, fold_span
from engine.text.split import split_corpora
from engine.text.words import fold
from tests.texts import REFRAIN, revised

EVERYTHING = 1 << 40


def words(count, seed, prefix=""):
    generator = random.Random(seed)
    return " ".join(f"{prefix}{generator.randrange(10**5):05}" for _ in range(count))


def corpus(text, form="text"):
    return Corpus(text.encode(), form, (("text.txt", 0),), 0)


def held_out(split):
    return [passage.text for passage in split.held_out]


def scored(split):
    parts = []
    for passage in split.held_out:
        data = bytearray(passage.text.encode())
        for start, end in passage.unscored:
            data[start:end] = b" " * (end - start)
        parts.append(data.decode(errors="ignore"))
    return " ".join(parts)


def leakage(split):
    """The fraction of the scored word bigrams that stand in the training text."""
    training = fold("".join(split.training_text(EVERYTHING)))
    bigrams = [fold(first + second) for first, second in pairwise(scored(split).split())]
    leaked = [bigram for bigram in bigrams if bigram in training]
    return len(leaked) / len(bigrams)


@pytest.mark.parametrize(
    "text", [words(30, 0), words(20_000, 0), words(9000, 0, "字").replace(" ", "")], ids=len
)
def test_nothing_is_lost_or_used_twice(text):
    split = split_corpora([corpus(text)])
    assert sorted("".join(split.training_text(EVERYTHING) + held_out(split))) == sorted(text)
    assert split.held_out
    assert not split.has_leakage


def test_held_out_text_and_a_sample_both_come_from_all_over():
    text = " ".join(words(30_000, number, letter) for number, letter in enumerate("abcde"))
    split = split_corpora([corpus(text)])
    training = "".join(split.training_text(200_000))
    assert set("".join(held_out(split))) >= set("abcde")
    assert set(training) >= set("abcde")
    assert 150_000 < len(training) < 250_000


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([2, 4, 20]), st.sampled_from([0, 0.08]))
def test_drafts_count_once_and_never_straddle_the_split(seed, count, changed):
    story = words(2000, seed)
    drafts = [revised(story, seed + number, changed) for number in range(count)]
    drafts[-1] = f"{words(40, seed + 1)} {textwrap.fill(drafts[-1], 60)}"
    split = split_corpora([corpus("\n\n".join(drafts))])
    assert leakage(split) < 0.05
    assert len(scored(split).split()) > 60
    assert not split.has_leakage
    assert split.distinct_bytes == pytest.approx(len(story), rel=0.25)
    training = " ".join(split.training_text(EVERYTHING)).split()
    assert len(training) > 0.85 * 2000 * count
    assert {len(word) for word in training} == {5}


@pytest.mark.parametrize("verse", [10, 50, 300])
def test_a_refrain_stays_in_training_and_out_of_the_score(verse):
    verses = [f"{words(verse, number)}\n\n{REFRAIN}\n\n" for number in range(200)]
    split = split_corpora([corpus("".join(verses))])
    training = split.training_text(EVERYTHING)
    assert "".join(training).count(REFRAIN) > 160
    assert not split.has_leakage
    assert sum(map(len, training)) > 0.85 * sum(map(len, verses))
    assert "follow you home" in "".join(held_out(split))
    assert "follow you home" not in scored(split)


def test_one_sentence_over_and_over_is_reported_as_leakage():
    text = "All work and no play makes a dull day, and a duller night to follow. " * 500
    split = split_corpora([corpus(text)])
    assert split.has_leakage
    assert split.held_out
    assert sum(map(len, split.training_text(EVERYTHING))) > 0.99 * len(text)


@pytest.mark.parametrize("changed", [0, 0.08])
def test_added_text_holds_out_nothing_that_was_trained_on(changed):
    draft = words(10_000, 0)
    ending = words(10_000, 1, prefix="x")
    before = split_corpora([corpus(draft)])
    after = split_corpora([*before.corpora, corpus(f"{revised(draft, 0, changed)} {ending}")])
    added = held_out(after)[len(before.held_out) :]
    assert held_out(after)[: len(before.held_out)] == held_out(before)
    assert added
    assert all("x" in passage for passage in added)
    assert leakage(after) < 0.02


def test_items_are_held_out_whole_with_their_copies():
    items = words(2000, 0).split()
    split = split_corpora([corpus(EOS.join(items * 2) + EOS, "lines")])
    unseen = {item.removesuffix(EOS) for item in held_out(split)}
    training = set("".join(split.training_text(EVERYTHING)).split(EOS)) - {""}
    assert len(unseen) > 50
    assert not unseen & training
    assert unseen | training == set(items)


def test_the_drafts_of_a_poem_are_held_out_with_it_and_count_once():
    poems = [words(60, number) for number in range(100)]
    drafts = [revised(poem, seed) for seed in range(4) for poem in poems]
    split = split_corpora([corpus(EOS.join(drafts) + EOS, "blocks")])
    assert leakage(split) < 0.02
    assert len(split.held_out) > 3
    assert split.distinct_bytes == pytest.approx(sum(map(len, poems)), rel=0.15)


def test_items_made_from_one_template_are_not_drafts():
    items = [f"Never lend a ladder, a lamp or a boat to the man from {n}" for n in range(500)]
    split = split_corpora([corpus(EOS.join(items) + EOS, "lines")])
    assert "".join(split.training_text(EVERYTHING)).count(EOS) + len(split.held_out) == 500


@given(st.text(), st.integers(1, 9))
def test_folding_in_chunks_equals_folding_each_character(text, size):
    data = text.encode()
    parts = [fold_span(data, *span) for span in chunks(data, size)]
    assert b"".join(part.encode() for part in parts).decode() == fold(text)
    offsets = [offset for part in parts for offset in part.offsets]
    assert "".join(fold(data[offset:].decode()[0]) for offset in offsets) == fold(text)
