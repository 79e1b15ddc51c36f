import math
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import pytest
import torch

from engine import files
from engine.errors import UnderstudyError
from engine.events import Check, Notice, Progress, Sample, Started, Trained
from engine.library.model_file import load_model
from engine.library.shelf import Library, training_folder
from engine.model.gpt import GPT
from engine.probe import PRECISIONS, Throughput
from engine.settings import PRESETS, TrainingSettings
from engine.text.corpus import Corpus
from engine.training import autosave, best_model, clock, run
from engine.training.checkpoint import load_checkpoint
from engine.training.run import resume, train
from engine.training.scoring import score_text
from engine.training.trainer import Trainer
from tests.texts import REFRAIN, revised

COUNTED = TrainingSettings(steps=60, seed=5, device="cpu", dropout=0.1)


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def notices(events):
    return " ".join(notice.message for notice in only(Notice, events))


def weights(name):
    return load_model(Library().find(name)).model.state_dict()


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


def stopped_at(step, start):
    stop, events = Event(), []
    for event in start(stop):
        events.append(event)
        if isinstance(event, Progress) and event.steps >= step:
            stop.set()
    return events


@pytest.mark.parametrize("preset", PRESETS)
def test_a_brief_run_learns_more_than_letter_frequencies(prose, preset):
    events = list(train(prose, "Brief", replace(COUNTED, steps=150, preset=preset, dropout=None)))
    shares = [prose.data.count(byte) / len(prose.data) for byte in set(prose.data)]
    assert events[-1].bits_per_byte < -0.85 * sum(share * math.log2(share) for share in shares)
    assert events[-1].bits_per_byte == min(check.held_out for check in only(Check, events))
    assert events[-1].steps == 150 and only(Sample, events)[-1].text
    saved = load_model(events[-1].path)
    assert only(Started, events)[0].parameters == saved.model.config.num_parameters


@pytest.mark.parametrize("name", ["bfloat16", "float32 through oneDNN"])
def test_each_precision_learns_as_float32_does(prose, monkeypatch, name):
    if PRECISIONS[name].onednn and not torch.backends.mkldnn.is_available():
        pytest.skip("this torch has no oneDNN")
    *_, plain = train(prose, "Plain", COUNTED)
    monkeypatch.setattr("engine.training.run._precision", lambda *_: PRECISIONS[name])
    *_, other = train(prose, "Other", COUNTED)
    assert other.bits_per_byte == pytest.approx(plain.bits_per_byte, rel=0.02)


def test_a_stopped_and_resumed_run_equals_an_uninterrupted_one(prose):
    *_, whole = train(prose, "Whole", COUNTED)
    *_, part = stopped_at(23, lambda stop: train(prose, "Parts", COUNTED, stop=stop))
    assert (part.steps, Library().models()[0].record.status) == (23, "stopped")
    stopped_at(51, lambda stop: resume("Parts", stop=stop))
    *_, rest = resume("Parts")
    assert (rest.steps, rest.bits_per_byte) == (60, whole.bits_per_byte)
    assert same(weights("Whole"), weights("Parts"))


def test_an_abandoned_run_is_offered_and_finishes_the_same(prose):
    list(train(prose, "Whole", COUNTED))
    events = train(prose, "Cut", COUNTED)
    next(event for event in events if isinstance(event, Progress) and event.steps == 9)
    assert Library().interrupted() == []  # It is still running.
    with pytest.raises(UnderstudyError, match="being trained"):
        next(resume("Cut"))
    events.close()
    assert [model.name for model in Library().interrupted()] == ["Cut"]
    list(resume("Cut"))
    assert same(weights("Whole"), weights("Cut")) and Library().interrupted() == []


def test_stopping_before_the_first_step_leaves_nothing(prose):
    assert not only(Trained, stopped_at(0, lambda stop: train(prose, "No", COUNTED, stop=stop)))
    assert [path.name for path in Library().folder.iterdir()] == [".locks"]


@pytest.fixture
def held(monkeypatch):
    """Files by name, with how many more times a scanner will keep each from being replaced."""
    failures, real = Counter(), Path.replace

    def replace_unless_held(path, target):
        if failures[target.name] > 0:
            failures[target.name] -= 1
            raise PermissionError(13, "Access is denied")
        return real(path, target)

    monkeypatch.setattr(Path, "replace", replace_unless_held)
    monkeypatch.setattr(files, "RETRY_SECONDS", 0)
    return failures


@pytest.mark.parametrize("step", [0, 30])
@pytest.mark.parametrize("name", ["checkpoint.safetensors", "Held.understudy", "samples.json"])
def test_a_save_that_fails_is_reported_and_tried_again(prose, held, name, step):
    list(train(prose, "Free", COUNTED))
    events = []
    for event in train(prose, "Held", COUNTED):
        events.append(event)
        if isinstance(event, Progress) and event.steps == step and name not in held:
            held[name] = 2
    failed, recovered = only(Notice, events)
    assert "Access is denied" in failed.message and "works again" in recovered.message
    assert same(weights("Free"), weights("Held")) and Library().interrupted() == []
    assert load_checkpoint(events[-1].path, weights("Held")).state.is_finished


def test_only_a_model_that_can_never_be_saved_ends_a_run(prose, held, monkeypatch):
    monkeypatch.setattr(autosave, "_RETRY_SECONDS", 0)
    held.update({"checkpoint.safetensors": 1000, "Lost.understudy": 1000})
    assert only(Trained, train(prose, "Kept", COUNTED))[0].steps == 60
    with pytest.raises(UnderstudyError, match=r"Lost\.understudy.*Access is denied"):
        list(train(prose, "Lost", COUNTED))


def test_four_drafts_score_as_one_does_and_say_so(prose):
    story, unseen = (prose.data[start : start + 6000].decode() for start in (0, 6000))
    drafts = "\n\n".join([story, *(revised(story, seed) for seed in range(3))])
    scores = []
    for name, text in ("One", story), ("Four", drafts):
        corpus = replace(prose, data=text.encode())
        *_, trained = train(corpus, name, TrainingSettings(steps=400, seed=0))
        saved = load_model(trained.path)
        real = score_text(saved.model, saved.tokenizer, unseen).bits_per_byte
        scores.append((trained.bits_per_byte, real))
    (reported_one, real_one), (reported_four, real_four) = scores
    assert real_four < 1.03 * real_one and reported_four > 0.9 * reported_one


def test_a_refrain_is_learned_and_does_not_flatter_the_score(prose):
    text = prose.data[:20_000].decode().replace("\n\n", f"\n\n{REFRAIN}\n\n")
    settings = TrainingSettings(steps=200, seed=0)
    *_, plain = train(replace(prose, data=prose.data[:20_000]), "Plain", settings)
    *_, sung = train(replace(prose, data=text.encode()), "Sung", settings)
    saved = load_model(sung.path)
    assert score_text(saved.model, saved.tokenizer, f"\n\n{REFRAIN}").bits_per_byte < 0.5
    assert sung.bits_per_byte > 0.9 * plain.bits_per_byte


def test_a_nan_is_rolled_back(prose, monkeypatch):
    real = Trainer.train_step

    def train_step(self, step, progress, lr_scale):
        return real(self, step, progress, math.nan if step == 52 else lr_scale)

    monkeypatch.setattr(Trainer, "train_step", train_step)
    events = list(train(prose, "Rescued", replace(COUNTED, steps=100)))
    assert notices(events).count("unstable") == 1
    assert events[-1].bits_per_byte < only(Check, events)[1].held_out
    assert all(tensor.isfinite().all() for tensor in weights("Rescued").values())


def test_a_runaway_rate_is_lowered_until_training_works(prose, monkeypatch):
    real = Trainer.train_step

    def train_step(self, step, progress, lr_scale):
        return real(self, step, progress, 200 * lr_scale)

    monkeypatch.setattr(Trainer, "train_step", train_step)
    events = list(train(prose, "Tamed", replace(COUNTED, steps=150)))
    assert "unstable" in notices(events) and events[-1].bits_per_byte < 4.3


def test_running_out_of_memory_shrinks_the_micro_batch(prose, monkeypatch):
    real = GPT.loss

    def loss(self, ids, *rest, **options):
        if ids.numel() > 128:
            raise torch.OutOfMemoryError
        return real(self, ids, *rest, **options)

    settings = replace(COUNTED, steps=20, dropout=0)
    *_, roomy = train(prose, "Roomy", settings)
    monkeypatch.setattr(GPT, "loss", loss)
    events = list(train(prose, "Cramped", settings))
    assert "Memory ran short" in notices(events)
    assert events[-1].bits_per_byte == pytest.approx(roomy.bits_per_byte, rel=0.01)


def test_a_model_too_large_is_refused_before_it_is_allocated(prose, monkeypatch):
    monkeypatch.setattr(GPT, "__init__", None)
    with pytest.raises(UnderstudyError, match="GB of memory"):
        list(train(prose, "Vast", replace(COUNTED, layers=500, width=16_384)))


def test_training_longer_improves_the_model(model_name):
    before = Library().models()[0].record
    *_, trained = resume(model_name, settings=replace(COUNTED, steps=150, dropout=None))
    assert trained.steps == before.steps + 150 and trained.bits_per_byte < before.bits_per_byte


def test_a_model_is_never_replaced_by_a_worse_one(model_name):
    before = weights(model_name)
    events = list(resume(model_name, settings=replace(COUNTED, steps=30, dropout=0.9)))
    assert same(before, weights(model_name)) and "did not beat" in notices(events)


@pytest.mark.parametrize("preset", ["auto", "char-gpt"])
def test_text_in_another_script_is_learned_and_the_first_is_kept(prose, preset):
    words = ["маяк", "туман", "лестница", "чайка", "волна", "ночь", "свет", "берег"]
    russian = " ".join(random.Random(0).choices(words, k=2500))
    english = prose.data.decode()[:3000]
    settings = replace(COUNTED, steps=100, preset=preset, dropout=None)
    *_, first = train(prose, "Both", settings)
    before = load_model(first.path)
    added = Corpus(russian.encode(), "text", (("ru.txt", 0),), 2500)
    list(resume("Both", added, replace(settings, steps=150)))
    after = load_model(first.path)
    assert after.tokenizer.token_bytes[: len(before.tokenizer)] == before.tokenizer.token_bytes

    def score(saved, text):
        return score_text(saved.model, saved.tokenizer, text).bits_per_byte

    assert score(after, russian[:500]) < 1.5
    assert score(after, english) < 1.05 * score(before, english)


def test_a_model_without_its_text_asks_for_some(model_name, tmp_path):
    alone = Library().find(model_name).rename(tmp_path / "alone.understudy")
    assert not training_folder(alone).exists()
    with pytest.raises(UnderstudyError, match="came without its text"):
        list(resume(alone))


def test_a_tiny_text_ends_early_and_asks_for_more(prose):
    tiny = replace(prose, data=prose.data[:150])
    events = list(train(tiny, "Tiny", TrainingSettings(seconds=3600, device="cpu")))
    assert "no more to teach" in notices(events)
    assert events[-1].verdict == "More text would help"


def test_the_clock_counts_neither_pauses_nor_sleep(monkeypatch):
    wall, busy = [0.0], [0.0]
    monkeypatch.setattr(clock, "perf_counter", lambda: wall[0])
    monkeypatch.setattr(clock, "process_time", lambda: busy[0])

    def work():
        for seconds, working in (1, 1), (3600, 0.5), (10, 20):
            wall[0] += seconds
            busy[0] += working
            yield

    timer = clock.Clock(100)
    for _ in timer.time(work()):
        wall[0] += 1
        busy[0] += 1
    assert timer.read() == 111.5


@pytest.fixture
def fake_time(monkeypatch):
    """Time passes only in a step, which takes 0.2 s, and in scoring a batch, which takes 0.1 s."""
    now = SimpleNamespace(seconds=0.0)

    def taking(seconds, work):
        def timed(*arguments):
            now.seconds += seconds
            return work(*arguments)

        return timed

    for name in "perf_counter", "process_time":
        monkeypatch.setattr(clock, name, lambda: now.seconds)
    monkeypatch.setattr(Trainer, "train_step", taking(0.2, Trainer.train_step))
    monkeypatch.setattr(best_model, "bits", taking(0.1, best_model.bits))
    monkeypatch.setattr(run, "measure_throughput", lambda *_: Throughput(1e9, 1e-3))
    return now


@pytest.mark.parametrize("seconds", [5, 20])
@pytest.mark.parametrize("is_tuned", [False, True])
def test_a_time_budget_is_used_and_kept(prose, tiny_base, fake_time, seconds, is_tuned):
    base = str(tiny_base) if is_tuned else None
    *_, trained = train(prose, "Timed", TrainingSettings(seconds=seconds, base=base, device="cpu"))
    assert seconds - 1 < fake_time.seconds <= seconds
    assert trained.seconds == pytest.approx(fake_time.seconds)


def test_a_timed_run_resumes_with_the_time_that_it_had_left(prose, fake_time):
    settings = TrainingSettings(seconds=20, seed=0, device="cpu")
    *_, whole = train(prose, "Whole", settings)
    *_, part = stopped_at(40, lambda stop: train(prose, "Parts", settings, stop=stop))
    fake_time.seconds = 0.0
    *_, rest = resume("Parts")
    assert fake_time.seconds == pytest.approx(20 - part.seconds, abs=1)
    assert 19 < rest.seconds <= 20 and rest.steps == pytest.approx(whole.steps, abs=5)
    assert rest.bits_per_byte < part.bits_per_byte
