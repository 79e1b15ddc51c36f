import random

import pytest

from engine.text.corpus import END, Corpus
from engine.text.passages import split_corpora

EVERYTHING = 1 << 40


def words(count, seed, prefix=""):
    generator = random.Random(seed)
    return " ".join(f"{prefix}{generator.randrange(10**6)}" for _ in range(count))


def corpus(text, form="text"):
    return Corpus(text.encode(), form, (("text.txt", 0),), 0)


def seen(split, size=120):
    """The share of held-out stretches that stand in the training text."""
    training = "\n".join(split.training)
    stretches = [
        text[i : i + size] for text in split.held_out for i in range(0, len(text) - size, 20)
    ]
    return sum(stretch in training for stretch in stretches) / len(stretches)


@pytest.mark.parametrize(
    "text", [words(30, 0), words(20_000, 0), words(9000, 0, "字").replace(" ", "")], ids=len
)
def test_nothing_is_lost_or_used_twice(text):
    split = split_corpora([corpus(text)], EVERYTHING)
    assert sorted("".join(split.training + split.held_out)) == sorted(text)
    assert split.held_out and not split.flattered


def test_held_out_text_and_a_sample_both_come_from_all_over():
    text = " ".join(words(30_000, number, letter) for number, letter in enumerate("abcde"))
    split = split_corpora([corpus(text)], 200_000)
    assert set("".join(split.held_out)) >= set("abcde") <= set("".join(split.training))
    assert 150_000 < sum(map(len, split.training)) < 250_000
    assert split.held_out == split_corpora([corpus(text)], EVERYTHING).held_out


@pytest.mark.parametrize("copies", [2, 20])
def test_repeated_passages_do_not_flatter_the_score(copies):
    story = words(3000, 0)
    split = split_corpora([corpus("\n\n".join([story] * copies))], EVERYTHING)
    assert seen(split) == 0 and not split.flattered
    assert split.distinct_bytes == pytest.approx(len(story), rel=0.15)


def test_one_sentence_over_and_over_is_admitted_to_flatter():
    text = "All work and no play makes a dull day, and a duller night to follow. " * 500
    split = split_corpora([corpus(text)], EVERYTHING)
    assert split.flattered and split.training and split.held_out


def test_added_text_holds_out_nothing_that_was_trained_on():
    draft, ending = words(10_000, 0), words(10_000, 1, "x")
    before = split_corpora([corpus(draft)], EVERYTHING)
    after = split_corpora([corpus(draft), corpus(f"{draft} {ending}")], EVERYTHING)
    added = after.held_out[len(before.held_out) :]
    assert after.held_out[: len(before.held_out)] == before.held_out
    assert added and all("x" in passage for passage in added)
    assert seen(after) == 0


def test_items_are_held_out_whole_with_their_copies():
    items = words(2000, 0).split()
    split = split_corpora([corpus(END.join(items * 2) + END, "lines")], EVERYTHING)
    held_out = {item.removesuffix(END) for item in split.held_out}
    training = set("".join(split.training).split(END)) - {""}
    assert len(held_out) > 50 and not held_out & training
    assert held_out | training == set(items)
