"""What may not be written: unseen characters, invented words, and another author's layout."""

import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.events import Piece, Sample
from engine.library.export import export
from engine.library.importing import import_model
from engine.library.shelf import Library
from engine.settings import TrainingSettings, WritingSettings
from engine.text.corpus import EOS, Corpus
from engine.training import verdicts
from engine.training.run import train
from engine.writing.constraints import Grammar
from engine.writing.language_model import GPTLanguageModel
from engine.writing.layout import Layout
from engine.writing.lexicon import KnownWords, Lexicon
from engine.writing.writer import Writer

SENTENCE = "The miller's goose walked down to the village, and came back with a spoon."
UNWRAPPED = "\n\n".join([f"{SENTENCE} {SENTENCE}"] * 40)
JAPANESE = "粉屋のがちょうは門の開け方を覚えてしまったが、谷の誰も自分が教えたとは認めなかった。"
RUSSIAN = "Гусь мельника научился открывать ворота и каждое утро уходил в деревню. "
WILD = {"temperature": 3, "min_p": 0, "seed": 0}


def trained(text, form="text", name="Model", **settings):
    corpus = Corpus(text.encode(), form, (("text.txt", 0),), len(text.split()))
    return list(train(corpus, name, TrainingSettings(**{"steps": 3, "seed": 0} | settings)))


def shuffled(units, count):
    return "".join(random.Random(0).choices(units, k=count))


def written(writer, prompt="", **settings):
    events = writer.write(prompt, WritingSettings(**settings))
    return "".join(event.text for event in events if isinstance(event, Piece))


def words(text):
    return set(re.findall(r"\w+(?:'\w+)*", text.lower()))


def test_no_character_is_written_that_training_never_saw(tmp_path):
    events = trained(shuffled(JAPANESE, 600))
    list(export(events[-1].path, tmp_path / "alone.understudy"))
    list(import_model(tmp_path / "alone.understudy", "Alone"))
    texts = [
        written(Writer(Library().find(name)), length=400, **WILD) for name in ("Model", "Alone")
    ]
    assert min(map(len, texts)) >= 400
    texts += [event.text.rstrip("…") for event in events if isinstance(event, Sample)]
    assert set("".join(texts)) <= set(JAPANESE)


@pytest.mark.parametrize("preset", ["auto", "char-gpt"])
@pytest.mark.parametrize("sentence", [SENTENCE + " ", RUSSIAN])
def test_prose_from_scratch_keeps_to_known_words_unless_told(preset, sentence):
    text = shuffled(re.findall(r"\S+ ", sentence), 300)
    writer = Writer(trained(text, preset=preset)[-1].path)
    prompt = "A zebra met th"
    known = words(text) | words(prompt)
    for avoid_copying in False, True:
        result = written(writer, prompt, length=1500, avoid_copying=avoid_copying, **WILD)
        assert len(words(result)) > 3 and words(prompt + result) <= known
    assert words(written(writer, prompt, length=300, new_words=True, **WILD)) - known


@given(st.lists(st.text("ab'’-é A", min_size=1, max_size=3), max_size=12))
def test_a_text_is_allowed_in_any_pieces_just_if_its_words_are_known(pieces):
    known = KnownWords((Lexicon("a ab Éa b’a"), Lexicon("bab")))
    text = ""
    is_allowed = True
    for piece in [*pieces, "."]:
        is_allowed = is_allowed and known.allows(text, piece)
        text += piece
    assert is_allowed == (words(text.replace("’", "'")) <= {"a", "ab", "éa", "b'a", "bab"})


def test_half_a_character_is_allowed_only_if_it_can_be_finished():
    grammar = Grammar([KnownWords((Lexicon("да"),))], alphabet="адя")
    assert grammar.allows("д", "а".encode()[:1])
    assert not grammar.allows("д", "я".encode()[:1])
    assert not grammar.allows("", b"\xb0")


def test_alternatives_never_change_the_word_before():
    text = shuffled(["the ", "their ", "there ", "theirs ", "goose "], 600)
    writer = Writer(trained(text, preset="char-gpt", steps=60)[-1].path)
    *_, found = writer.alternatives("goose the", " goose")
    assert {word.lstrip() for word, _ in found.words} == words(text)
    assert all(word.startswith(" ") for word, _ in found.words)
    *_, after_space = writer.alternatives("goose the ", "goose")
    assert after_space.words == tuple((word[1:], chance) for word, chance in found.words)
    *_, endings = writer.alternatives("goose the", "ir")
    assert {"ir", "re"} <= {word for word, _ in endings.words}


@pytest.mark.parametrize(
    ("before", "added", "is_allowed"),
    [
        ("with a spoon.", "\n", True),
        ("with a spoon.\n", "\n", True),
        ("with a spoon.\n", "The", False),
        ("with a spoon.\n\n", "\n", False),
        ("with a spoon.\n\n", " The", False),
        ("with a spoon.\n\n", "The", True),
        ("with a spoon.\n\n", "* * *", False),
        ("with a spoon.\n\n", "1 ¤ 2", False),
        ("with a spoon.\n\n\n\n", "The", True),
        ("with a spoon.\t", "The", True),
        ("with a spoon.\t", " The", False),
        ("with a ", " spoon", False),
        ("\n\nDear Sam,", "\n", True),
        (SENTENCE[:-7], "\n", False),
        (SENTENCE, "\n", True),
    ],
)
def test_the_layout_of_unwrapped_prose(before, added, is_allowed):
    assert Layout.of(UNWRAPPED).allows(before, added) == is_allowed


def test_a_line_may_start_as_the_authors_often_do():
    layout = Layout.of(UNWRAPPED + "\n\n“Who?”\n\n24th July" * 3)
    assert [layout.allows("spoon.\n\n", each) for each in "“7É*|"] == [True] * 3 + [False] * 2


def test_verse_may_break_a_long_line():
    verse = Layout.of(f"{SENTENCE[:-7]}\nShort line,\nAnd another,\nAnd one more.\n\n" * 9)
    assert verse.allows(SENTENCE[:-7], "\n") and verse.allows(SENTENCE[:-7] + "\n", "A")


@pytest.fixture
def eager_for_space(tiny_base, monkeypatch):
    """A tuned base that would rather write white space than anything."""
    writer = Writer(trained(UNWRAPPED, base=str(tiny_base))[-1].path)
    token_bytes = writer.loader.activate(1).prompt_cache.vocabulary.token_bytes
    bonus = np.array([6 * data.isspace() for data in token_bytes], np.float32)
    step = GPTLanguageModel.step
    monkeypatch.setattr(GPTLanguageModel, "step", lambda *arguments: step(*arguments) + bonus)
    return writer


def test_a_base_keeps_to_its_authors_layout(eager_for_space):
    for ending in "\n\n", "\n\n\n", "\t", "  ", " ", "\r\n":
        assert not written(eager_for_space, SENTENCE + ending, length=9, seed=0)[0].isspace()
    text = written(eager_for_space, SENTENCE, length=2000, seed=0)
    assert set(re.findall(r"\s+", text)) == {" ", "\n\n"}
    assert not re.search(r"[^\n]{45}(?<=[a-z,])\n", text)


def test_a_blank_line_that_ends_a_prompt_has_the_tokens_that_it_has_in_a_text(eager_for_space):
    vocabulary = eager_for_space.loader.activate(1).prompt_cache.vocabulary
    assert len(vocabulary.encode("\n\n")) == 1
    assert vocabulary.encode_prompt("spoon.\n\n") == vocabulary.encode("spoon.\n\nA")[:-1]


def test_a_base_tuned_on_a_short_list_writes_no_essay_and_asks_for_more_text(tiny_base):
    names = {shuffled("aeiklmnors", 400)[start : start + 5] for start in range(0, 400, 5)}
    text = EOS.join(sorted(names)) + EOS
    *events, result = trained(text, "lines", base=str(tiny_base), steps=None, seconds=30)
    assert "no more to teach" in " ".join(getattr(event, "message", "") for event in events)
    assert result.verdict == verdicts.MORE_TEXT
    events = Writer(result.path).write("", WritingSettings(count=5, seed=0))
    items = [event.text for event in events if isinstance(event, Piece)]
    assert items and all(len(item) <= 9 and "\n" not in item for item in items)
