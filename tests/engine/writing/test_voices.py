"""A voice that is lent to a larger base, blended or adjusted, from the files to the text."""

import gc
import math
from dataclasses import replace
from threading import Event
from weakref import WeakValueDictionary

import numpy as np
import pytest
import torch

from engine.bases.catalogue import bases_directory, quantised_path
from engine.bases.locks import hold_base
from engine.bases.store import build_base, ensure_base
from engine.errors import UnderstudyError
from engine.events import Alternatives, Loading, Piece, Written
from engine.library.export import export
from engine.library.model_file import load_model
from engine.library.record import read_record
from engine.library.shelf import Library
from engine.settings import TrainingSettings, WritingSettings
from engine.steps import run_to_end
from engine.text.corpus import EOS, Corpus
from engine.training.run import train
from engine.training.scoring import score_file
from engine.writing import base_loader, model_loader
from engine.writing.placement import Placement
from engine.writing.prompt_cache import PromptCache
from engine.writing.training_text import TrainingText
from engine.writing.voices import LENT_LIST_WEIGHT, LENT_PROSE_WEIGHT, load_voices
from engine.writing.writer import Writer
from tests.conftest import PROSE
from tests.tiny_bases import install_base, make_base

IDS = list(range(20, 60))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bases") / "large"
    return str(make_base(folder, "llama", PROSE, hidden_size=96, num_hidden_layers=3))


@pytest.fixture(autouse=True)
def nothing_in_memory(monkeypatch):
    monkeypatch.setattr(base_loader, "_in_memory", WeakValueDictionary())


@pytest.fixture
def tune(tiny_base, prose):
    def tune(name, corpus=prose, base=tiny_base, seed=0):
        *_, trained = train(corpus, name, TrainingSettings(steps=12, seed=seed, base=str(base)))
        return trained.path

    return tune


@pytest.fixture
def int8(monkeypatch):
    monkeypatch.setattr(base_loader, "prefers_int8", lambda _: True)


def untouched(folder):
    model, _ = build_base(*ensure_base(install_base(folder)))
    return logits(model.float())


def logits(model, ids=IDS):
    return model(torch.tensor([ids]))[0].numpy()


def mixed(paths, with_base=None, strength=1.0):
    training_text = TrainingText({path: read_record(path) for path in paths})
    mixture = run_to_end(load_voices(paths, with_base, training_text, Placement("cpu"))).mixture
    mixture.strength = strength
    return np.concatenate([mixture.forward([IDS[:1]])[0], mixture.forward([IDS[1:]])[0]])


def text(writer, prompt="The value of an object is", **settings):
    events = writer.write(prompt, WritingSettings(length=40, seed=0, **settings))
    return "".join(event.text for event in events if isinstance(event, Piece))


def test_the_logits_are_the_base_plus_the_mean_of_what_tuning_changed(
    tune, tiny_base, large, prose
):
    first = tune("First")
    second = tune("Second", replace(prose, data=prose.data.upper()))
    own = tune("Own", base=large, seed=1)
    small, big = untouched(tiny_base), untouched(large)
    one, two = (logits(load_model(path).model) - small for path in (first, second))
    three = logits(load_model(own).model) - big
    assert min(np.abs(change).mean() for change in (one, two, one - two, three)) > 0.01
    lent = LENT_PROSE_WEIGHT
    for found, expected in [
        (mixed([first], large, 0), big),
        (mixed([first], large), big + lent * one),
        (mixed([first, second], large, 1.5), big + 1.5 * lent * (one + two) / 2),
        (mixed([first, own], large), big + (lent * one + three) / 2),
        (mixed([first], strength=0), small),
        (mixed([first, second]), small + (one + two) / 2),
    ]:
        np.testing.assert_allclose(found, expected, atol=2e-4)


def test_eight_bits_keep_the_base_and_the_voice(tune, tiny_base, large, int8):
    path = tune("Voice")
    big = untouched(large)
    voice = LENT_PROSE_WEIGHT * (logits(load_model(path).model) - untouched(tiny_base))
    silent = mixed([path], large, 0)
    assert 0 < np.linalg.norm(silent - big) < 0.05 * np.linalg.norm(big)
    assert np.linalg.norm(mixed([path], large) - silent - voice) < 0.1 * np.linalg.norm(voice)


def stages(writer):
    return {event.stage for event in writer.warm("It") if isinstance(event, Loading)}


def test_a_base_is_quantised_once_and_again_if_that_is_damaged(tune, large, int8):
    path = tune("Voice")
    assert "converting" in stages(Writer(path, with_base=large))
    gc.collect()
    writer = Writer(path, with_base=large)
    assert stages(writer) == {"loading", "reading"}
    expected = text(writer)
    del writer
    gc.collect()
    stored = quantised_path(install_base(large).identity)
    stored.write_bytes(stored.read_bytes()[:-9] + bytes(range(9)))
    writer = Writer(path, with_base=large)
    assert "converting" in stages(writer)
    assert text(writer) == expected


def test_loading_goes_on_where_it_was_cancelled_and_leaves_nothing_if_dropped(tune, large, int8):
    path = tune("Voice")
    writer = Writer(path, with_base=large)
    stop = Event()
    stop.set()
    fractions = []
    for _ in range(24):
        _, progress, end = writer.write(stop=stop)
        assert end == Written(0, 0.0)
        fractions.append(progress.fraction)
    assert fractions == sorted(fractions) and fractions[-1] > fractions[1]
    assert list(bases_directory().glob(".*"))
    del writer
    gc.collect()
    assert not list(bases_directory().glob(".*")) and not list(bases_directory().glob("*.int8"))


def test_the_next_voice_takes_over_the_loaded_bases(tune, large):
    first, second = tune("First"), tune("Second", seed=1)
    writer = Writer(first, with_base=large)
    assert "loading" in stages(writer)
    writer = Writer(second, with_base=large, blend=[first])
    gc.collect()
    assert stages(writer) == {"reading"}


def test_each_call_has_its_own_strength_even_while_another_is_paused(tune, large):
    writer = Writer(tune("Voice"), with_base=large)
    prompt = PROSE[:300]
    expected = text(writer, prompt, voice=3)
    assert text(writer, prompt, voice=0) != expected
    list(writer.warm("Something else entirely"))
    paused = ""
    for event in writer.write(prompt, WritingSettings(length=40, seed=0, voice=3)):
        if isinstance(event, Piece):
            paused += event.text
            text(writer, prompt[:-30], voice=0, stop=" ")
    assert paused == expected


def test_a_model_alone_goes_between_its_own_strength_and_others(tune):
    writer = Writer(tune("Voice"))
    own = text(writer)
    assert text(writer, voice=3) != own
    assert text(writer, voice=1.000001) == own == text(writer)


def test_a_large_tuned_base_is_loaded_once_for_every_strength(tune, monkeypatch):
    path = tune("Voice")
    expected = text(Writer(path))
    monkeypatch.setattr(model_loader, "LARGE_PARAMETERS", 0)
    writer = Writer(path)
    assert text(writer) == expected
    assert list(writer.loader.load(2)) == []


def test_a_small_base_writes_even_if_its_int8_form_cannot_be_stored(tune, tiny_base, int8):
    path = tune("Voice")
    with hold_base(install_base(tiny_base).identity, ""):
        written = text(Writer(path))
    assert not list(bases_directory().glob("*.int8"))
    assert text(Writer(path)) == written and list(bases_directory().glob("*.int8"))


def test_only_a_much_larger_base_is_drafted_for(tune, tiny_base, large, monkeypatch):
    def can_draft(base):
        writer = Writer(path, with_base=base)
        assert len(text(writer, avoid_copying=True)) >= 40
        return writer.loader.activate(1).prompt_cache.model.can_draft

    path = tune("Voice")
    assert not can_draft(large)
    monkeypatch.setattr("engine.writing.voices._LENDING_RATIO", 1.5)
    assert can_draft(large) and not can_draft(str(tiny_base))


def test_an_exported_file_lends_its_voice(tune, large, tmp_path):
    path = tune("Voice")
    list(export(path, tmp_path / "sent.understudy"))
    sent = Writer(tmp_path / "sent.understudy", with_base=large)
    np.testing.assert_allclose(mixed([tmp_path / "sent.understudy"], large), mixed([path], large))
    assert len(text(sent)) >= 40


def test_suggestions_alternatives_and_lists_work_through_a_large_base(tune, large):
    writer = Writer(tune("Voice"), with_base=large)
    events = writer.write(PROSE[:900], WritingSettings(count=3, length=600, avoid_copying=True))
    assert {event.index for event in events if isinstance(event, Piece)} == {0, 1, 2}
    *_, found = writer.alternatives("The value of an", " object")
    assert isinstance(found, Alternatives) and " object" in dict(found.words)
    known = sorted(set(PROSE.split()))
    corpus = Corpus((EOS.join(known) + EOS).encode(), "lines", (("words.txt", 0),), len(known))
    lister = Writer(tune("List", corpus), with_base=large)
    events = lister.write("", WritingSettings(count=5, seed=0))
    items = {event.text for event in events if isinstance(event, Piece)}
    assert len(items) == 5 and not items & set(known)


def test_a_large_base_reads_a_list_as_lines_after_some_examples(tune, large):
    known = sorted(set(PROSE.split()))
    corpus = Corpus((EOS.join(known) + EOS).encode(), "lines", (("words.txt", 0),), len(known))
    path = tune("List", corpus)
    training_text = TrainingText({path: read_record(path)})
    voices = run_to_end(load_voices([path], large, training_text, Placement("cpu")))
    encode = voices.tokenizer.encode
    item = encode(EOS + "object").tolist()
    [line_end] = encode("\n").tolist()
    examples = encode(training_text.example_items())[-32:].tolist()
    lines = [line_end if token == item[0] else token for token in examples + item]
    model, _ = build_base(*ensure_base(install_base(large)))
    prompted = logits(model, lines)[32:]
    prompted[:, item[0]] = prompted[:, line_end]
    tuned = logits(load_model(path).model, item)
    expected = (1 - LENT_LIST_WEIGHT) * prompted + LENT_LIST_WEIGHT * tuned
    found = voices.mixture.fork(2).forward([item, item])[1]
    assert (found[:, line_end] < found.max(1) - 10).all()
    found[:, line_end] = expected[:, line_end]
    np.testing.assert_allclose(found, expected, atol=2e-4)


def test_a_large_base_reads_scenes_of_the_text_before_a_short_prompt(tune, large, monkeypatch):
    writer = Writer(tune("Voice"), with_base=large)
    prompts = []
    monkeypatch.setattr(
        PromptCache, "warm", lambda _, prompt: (prompts.append(prompt) for _ in ".")
    )
    list(writer.warm("The next morning", WritingSettings(seed=0)))
    list(writer.warm(PROSE[:400]))
    *scenes, prompt = prompts[0].split("\n\n* * *\n\n")
    assert len(set(scenes)) == 4 and all(len(each) > 99 and each in PROSE for each in scenes)
    assert (prompt, prompts[1]) == ("The next morning", PROSE[:400])
    list(writer.warm("The next morning", WritingSettings(seed=1)))
    assert prompts[2] != prompts[0]


def test_the_score_is_that_of_the_mixture(tune, tiny_base, large, prose_file):
    path = tune("Voice")
    prose_file.write_text(PROSE[:2000], "utf-8")
    alone = score_file(path, prose_file)
    own = score_file(path, prose_file, with_base=str(tiny_base))
    assert own.bytes == alone.bytes
    assert own.bits_per_byte == pytest.approx(alone.bits_per_byte, rel=1e-5)
    tokenizer = load_model(path).tokenizer
    prose_file.write_text(PROSE[:80], "utf-8")
    ids = tokenizer.encode(PROSE[:80]).tolist()
    model, _ = build_base(*ensure_base(install_base(large)))
    chances = torch.tensor(logits(model, ids[:-1])).log_softmax(-1)[range(len(ids) - 1), ids[1:]]
    silent = score_file(path, prose_file, with_base=large, voice=0)
    assert silent.bits_per_byte == pytest.approx(-float(chances.sum()) / math.log(2) / 80, rel=1e-4)


def test_what_cannot_be_mixed_is_refused(tune, large, model_name, tmp_path):
    path = tune("Voice")
    scratch = Library().find(model_name)
    for attempt in (
        lambda: Writer(scratch, with_base=large),
        lambda: Writer(path, blend=[scratch]),
        lambda: text(Writer(scratch), voice=2),
    ):
        with pytest.raises(UnderstudyError, match="“Manual” was trained from scratch"):
            attempt()
    names = Corpus(EOS.join([*PROSE.split()[:900], ""]).encode(), "lines", (("a.txt", 0),), 900)
    with pytest.raises(UnderstudyError, match="only one writes lists"):
        Writer(path, blend=[tune("List", names)])
    other = make_base(tmp_path / "other", "llama", PROSE.upper())
    with pytest.raises(UnderstudyError, match="tokens differ"):
        text(Writer(path, with_base=str(other)))
