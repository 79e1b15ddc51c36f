import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.text.tokenizer import CharacterTokenizer, SubwordTokenizer, restore_tokenizer


@pytest.fixture(scope="module")
def subwords(prose):
    text = prose.data.decode() + "Привет, 世界 🙂\0" * 50
    return SubwordTokenizer.learn([text], 700).extended(text.encode())


@given(st.text())
def test_any_text_survives_the_round_trip(subwords, text):
    assert subwords.decode(subwords.encode(text)) == text


def test_a_token_is_its_two_halves(subwords):
    spellings, halves = subwords.spellings, subwords.halves()
    assert len(subwords) == 700
    assert spellings[256:] == [spellings[left] + spellings[right] for left, right in halves[256:]]


def test_an_items_end_is_always_a_token_of_its_own(subwords):
    assert [spelling for spelling in subwords.spellings if b"\0" in spelling] == [b"\0"]


def test_a_restored_tokenizer_is_the_same(subwords):
    for tokenizer in subwords, CharacterTokenizer("abc ё"):
        restored = restore_tokenizer(json.loads(json.dumps(tokenizer.state())))
        assert restored.encode("a cab ё the").tolist() == tokenizer.encode("a cab ё the").tolist()
        assert restored.writable() == tokenizer.writable()


def test_the_character_table_grows_without_moving_a_token():
    before = CharacterTokenizer().extended(b"zebra")
    after = before.extended("ярка 🙂 ace".encode())
    assert after.encode("zebra").tolist() == before.encode("zebra").tolist()
    assert after.decode(after.encode("ярка 🙂")) == "ярка 🙂"
    assert (before.unknown_bytes("zя🙂"), after.unknown_bytes("zя🙂")) == (6, 0)


@pytest.mark.parametrize(
    ("word", "most"),
    [(" correcthorsebattery", 10), (" достопримечательность", 10), ("，守塔的人把账记在簿子上", 3)],
)
def test_no_token_spells_more_than_a_short_word(word, most):
    tokenizer = SubwordTokenizer.learn([word * 50 + word[: most + 1] * 500], 400)
    lengths = [len(each.decode(errors="ignore").strip()) for each in tokenizer.spellings]
    assert most / 2 < max(lengths) <= most
