import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.text.tokenizer import BPETokenizer, CharacterTokenizer, restore_tokenizer


@pytest.fixture(scope="module")
def bpe(prose):
    text = prose.data.decode() + "Привет, 世界 🙂\0" * 50
    return BPETokenizer.train([text], 700).with_alphabet(text.encode())


@given(st.text())
def test_any_text_survives_the_round_trip(bpe, text):
    assert bpe.decode(bpe.encode(text)) == text


def test_a_merged_token_is_the_pair_that_it_was_merged_from(bpe):
    token_bytes = bpe.token_bytes
    pairs = bpe.merge_pairs()[256:]
    assert len(bpe) == 700
    assert token_bytes[256:] == [token_bytes[left] + token_bytes[right] for left, right in pairs]


def test_eos_is_always_a_token_of_its_own(bpe):
    assert [data for data in bpe.token_bytes if b"\0" in data] == [b"\0"]


def test_a_restored_tokenizer_is_the_same(bpe):
    for tokenizer in bpe, CharacterTokenizer("abc ё"):
        restored = restore_tokenizer(json.loads(json.dumps(tokenizer.state())))
        assert restored.encode("a cab ё the").tolist() == tokenizer.encode("a cab ё the").tolist()
        assert restored.allowed_tokens() == tokenizer.allowed_tokens()


def test_the_character_vocabulary_grows_without_moving_a_token():
    before = CharacterTokenizer().with_alphabet(b"zebra")
    after = before.with_alphabet("ярка 🙂 ace".encode())
    assert after.encode("zebra").tolist() == before.encode("zebra").tolist()
    assert after.decode(after.encode("ярка 🙂")) == "ярка 🙂"
    assert before.unknown_bytes("zя🙂") == 6
    assert after.unknown_bytes("zя🙂") == 0


@pytest.mark.parametrize(
    ("word", "max_length"),
    [(" correcthorsebattery", 10), (" достопримечательность", 10), ("，守塔的人把账记在簿子上", 3)],
)
def test_no_token_spells_more_than_a_short_word(word, max_length):
    tokenizer = BPETokenizer.train([word * 50 + word[: max_length + 1] * 500], 400)
    lengths = [len(each.decode(errors="ignore").strip()) for each in tokenizer.token_bytes]
    assert max_length / 2 < max(lengths) <= max_length
