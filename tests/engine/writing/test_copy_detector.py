import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.events import Copied, Piece
from engine.library.shelf import Library
from engine.settings import TrainingSettings, WritingSettings
from engine.text.corpus import Corpus
from engine.text.words import fold
from engine.training.run import train
from engine.writing.copy_detector import CopyDetector
from engine.writing.corpus_index import CorpusIndex
from engine.writing.language_model import GPTLanguageModel
from engine.writing.writer import Writer

BOAT = "Nobody in the village could say where the old boat had gone,\nor who had taken the oars."
SNOW = "雪落在山上的时候村里没有人知道那条旧船去了哪里。"
RAIN = "Дождь перестал к утру, и никто в деревне не знал, куда делась лодка."


def index_of(*texts):
    return CorpusIndex(
        [Corpus(t.encode(), "text", ((f"{n}.txt", 0),), 0) for n, t in enumerate(texts)]
    )


def spans(known, text, size=1):
    detector = CopyDetector(known)
    found = {}
    for start in range(0, len(text), size):
        found |= {each.start: each for each in detector.add(text[start : start + size])}
    found |= {each.start: each for each in detector.add("", is_last=True)}
    return list(found.values())


@pytest.mark.parametrize("size", [1, 5, 1000])
@pytest.mark.parametrize(
    ("text", "passage", "source"),
    [
        (
            "🙂 So the village could say where the old boat sank",
            "the village could say where the old boat",
            "0.txt",
        ),
        (
            "A pillage could say where the old boat had gone, or whom",
            "could say where the old boat had gone, or",
            "0.txt",
        ),
        ("他说村里没有人知道那条旧船去了何处", "村里没有人知道那条旧船去了", "1.txt"),
        (
            "Но к утру, и никто в деревне не знал ничего",
            "к утру, и никто в деревне не знал",
            "2.txt",
        ),
        ("But the village could say where the old men sat", None, None),
        ("他说没有人知道那条旧船在何处", None, None),
    ],
)
def test_whole_copied_words_are_found_and_short_phrases_left(text, passage, source, size):
    found = spans(index_of(BOAT, SNOW, RAIN), text, size)
    assert [(text[each.start : each.end], each.source) for each in found] == (
        [(passage, source)] if passage else []
    )


SPEECH = "“Nobody,” said Tom’s aunt, “could say where the old boat had gone.”"


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    ("original", "copy"),
    [
        (SPEECH, """Nobody," said Tom's aunt, "could say where the"""),
        (SPEECH, "NOBODY said toms Aunt could say where the"),
        (SPEECH, "Nobody,”  said\u00a0Tom’s\n\naunt , “ could  say\twhere the"),
        (SPEECH, "said Tom’s aunt, “couldsay wherethe old boat"),
        (RAIN, "К УТРУ, И «Никто» в деревне  не знал"),
        (SNOW, "村里 没有人「知道」那条旧船，去了"),
    ],
)
def test_other_quotation_marks_case_or_spacing_hide_no_copy(original, copy, size):
    text = f"So: {copy} 7"
    [found] = spans(index_of(original), text, size)
    assert text[found.start : found.end] == copy
    assert found.before + found.passage + found.after == original


@given(
    st.lists(st.sampled_from([" ", "  ", "\n", "", ", ", " “", "” "]), min_size=17), st.booleans()
)
def test_the_guard_refuses_whatever_the_check_would_mark(separators, is_upper):
    known = index_of(BOAT)
    guard = CopyDetector(known)
    text = ""
    for word, separator in zip(BOAT.split(), separators, strict=False):
        piece = separator + (word.upper() if is_upper else word)
        if guard.would_copy(piece.encode()):
            break
        guard.add(piece)
        text += piece
    assert not spans(known, text) and "could" in text.lower() and "oars" not in text.lower()


def test_a_passage_comes_with_what_surrounds_it():
    [found] = spans(index_of(BOAT), "If the village could say where the old boat was")
    assert found.before + found.passage + found.after == BOAT


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_the_spans_cover_what_a_plain_search_finds(seed, size):
    generator = random.Random(seed)
    vocabulary = ["".join(generator.choices("aбcé", k=generator.randint(4, 7))) for _ in range(40)]
    old = generator.choices(vocabulary, k=300)
    new = []
    for _ in range(6):
        start = generator.randrange(300)
        new += old[start : start + generator.randint(1, 14)]
    known = f" {' '.join(old)} "
    text = " ".join(new)
    expected = set()
    for first in range(len(new) - 7):
        if f" {' '.join(new[first : first + 8])} " in known:
            expected |= set(range(first, first + 8))
    found = spans(index_of(known), text, size)
    assert all(text[each.start : each.end] in known for each in found)
    marked = {text.count(" ", 0, at) for each in found for at in range(each.start, each.end)}
    assert marked == expected


@pytest.fixture
def parrot(model_name, prose, monkeypatch):
    """A writer whose model all but insists on reciting its training text."""
    writer = Writer(Library().find(model_name))
    script = writer.loader.activate(1).prompt_cache.vocabulary.encode(prose.data[:2000].decode())
    step = GPTLanguageModel.step

    def reciting(model, tokens):
        logits = step(model, tokens)
        logits[:, script[model.length]] += 40
        return logits

    monkeypatch.setattr(GPTLanguageModel, "step", reciting)
    return writer


@pytest.mark.parametrize("avoid", [False, True])
def test_reciting_is_marked_unless_it_is_avoided(parrot, prose, avoid):
    events = list(parrot.write("", WritingSettings(length=300, seed=0, avoid_copying=avoid)))
    text = "".join(event.text for event in events if isinstance(event, Piece))
    found = [event for event in events if isinstance(event, Copied)]
    assert len(text) >= 300 and bool(found) != avoid
    assert all(fold(text[each.start : each.end]) == fold(each.passage) for each in found)
    assert all(each.source == "prose.txt" for each in found)


@pytest.mark.parametrize("padding", [" ", ","])
def test_avoid_copying_is_not_escaped_by_padding(padding, monkeypatch):
    corpus = Corpus(f"{BOAT} {RAIN}".encode(), "text", (("boat.txt", 0),), 30)
    *_, trained = train(corpus, "Parrot", TrainingSettings(steps=1, preset="char-gpt"))
    writer = Writer(trained.path)
    script = writer.loader.activate(1).prompt_cache.vocabulary.encode(BOAT * 2)
    [pad] = writer.loader.activate(1).prompt_cache.vocabulary.encode(padding)

    def reciting(model, tokens):
        """Turned away from its next letter, it pads and then goes on from where it was."""
        model.prefill([tokens])
        if tokens == script[:1]:
            del script[0]
        logits = np.zeros((1, model.vocab_size), np.float32)
        logits[0, pad] = 20
        logits[0, script[0]] = 40
        return logits

    monkeypatch.setattr(GPTLanguageModel, "step", reciting)
    choice = WritingSettings(length=70, temperature=0, repetition_penalty=1, avoid_copying=True)
    text = "".join(event.text for event in writer.write("", choice) if isinstance(event, Piece))
    assert text.startswith("Nobody in the village could say where ") and "  " not in text
    assert re.findall(r"\w+", text)[7] != "the"


def test_a_passage_is_found_anywhere_in_a_text_of_several_megabytes():
    text = " ".join(map(str, range(10**6, 10**6 + 700_000)))
    known = index_of(text)
    for start in 0, (1 << 16) - 32, (1 << 22) // 7 * 8 - 32, len(text) - 63:
        [found] = spans(known, text[start : start + 63], 9)
        assert (found.start, found.end) == (0, 63)
