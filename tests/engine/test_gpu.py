"""The GPU paths, on every GPU that is here. Failures are also tried on a stand-in."""

from contextlib import contextmanager
from dataclasses import replace
from weakref import WeakValueDictionary

import numpy as np
import pytest
import torch

from engine import cuda_graph, device, probe
from engine.errors import UnderstudyError
from engine.events import Alternatives, Notice, Piece, Started
from engine.library.model_file import load_model
from engine.library.shelf import Library
from engine.model import decode_step
from engine.model.gpt import GPT
from engine.model.kv_cache import StaticKVCache
from engine.model.weights import random_model
from engine.optimiser import AdamW
from engine.self_test import self_test
from engine.settings import PRESETS, TrainingSettings, WritingSettings
from engine.text.corpus import EOS, Corpus
from engine.training import autosave, best_model, loop, run, scoring
from engine.training.run import resume, train
from engine.training.trainer import Trainer
from engine.writing import base_loader, placement, precision
from engine.writing.language_model import GPTLanguageModel
from engine.writing.writer import Writer
from tests.conftest import PROSE
from tests.tiny_bases import make_base

STAND_IN = torch.device("cpu", 1)  # It computes as the CPU does, but is not equal to it.
REAL = [
    pytest.param(kind, marks=pytest.mark.skipif(not device.is_present(kind), reason="not here"))
    for kind in ("cuda", "mps")
]
ERRORS = [torch.OutOfMemoryError("CUDA out of memory"), RuntimeError("CUDA error: unknown error")]
WORDS = sorted(set(PROSE.split()))
LIST = Corpus((EOS.join(WORDS) + EOS).encode(), "lines", (("words.txt", 0),), len(WORDS))
MORE = Corpus(PROSE[:9000].upper().encode(), "text", (("more.txt", 0),), 1500)


@pytest.fixture(params=["stand-in", *REAL])
def gpu(request, monkeypatch):
    """Returns what to ask for, to get a GPU that computes in float32."""
    monkeypatch.setattr(base_loader, "_in_memory", WeakValueDictionary())
    for module in precision, base_loader:
        monkeypatch.setattr(module, "gpu_precision", lambda _: probe.FLOAT32)
    monkeypatch.setattr(run, "choose_precision", lambda _: probe.FLOAT32)
    if request.param != "stand-in":
        return request.param

    def choose_device(wanted):
        return probe.DeviceChoice(device.CPU if wanted == "cpu" else STAND_IN, ())

    workload = probe._workload(device.CPU)
    monkeypatch.setattr(probe, "_workload", lambda _: workload)
    for module in run, placement:
        monkeypatch.setattr(module, "choose_device", choose_device)
    return "cuda"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bases") / "large"
    return str(make_base(folder, "llama", PROSE, hidden_size=128, num_hidden_layers=3))


@contextmanager
def failing(owner, name, call, error=ERRORS[1]):
    """Make one call of a function fail, and check that it came to that."""
    real = getattr(owner, name)
    calls = []

    def fail(*arguments, **options):
        calls.append(None)
        if len(calls) == call:
            raise type(error)(*error.args)
        return real(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, fail)
        yield
    assert len(calls) >= call


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def moves(events):
    return sum("The CPU is used instead" in notice.message for notice in only(Notice, events))


def texts(events):
    found = {}
    for piece in only(Piece, events):
        found[piece.index] = found.get(piece.index, "") + piece.text
    return found


@pytest.mark.parametrize("error", ERRORS, ids=["full", "broken"])
@pytest.mark.parametrize(
    ("owner", "name", "call"),
    [
        (run, "measure_throughput", 1),
        (run, "set_precision", 1),
        (Trainer, "__init__", 1),
        (Trainer, "train_step", 1),
        (Trainer, "train_step", 6),
        (loop.TrainingLoop, "_snapshot", 2),
        (best_model, "bits", 1),
        (best_model, "write_sample", 2),
        (best_model, "save_model", 1),
    ],
)
def test_training_survives_a_failure_at_any_stage(gpu, prose, owner, name, call, error):
    with failing(owner, name, call, error):
        events = list(train(prose, "Moved", TrainingSettings(seconds=0.6, device=gpu)))
    assert moves(events) == 1
    assert load_model(events[-1].path).record.status == "finished"


def test_the_cpu_goes_on_from_the_last_checkpoint(gpu, prose, monkeypatch):
    monkeypatch.setattr(autosave.Autosave, "is_due", lambda *_: True)
    settings = TrainingSettings(steps=30, seed=0, dropout=0, device=gpu)
    *_, whole = train(prose, "Whole", settings)
    with failing(Trainer, "train_step", 20):
        events = list(train(prose, "Moved", settings))
    _, second = only(Started, events)
    assert second.device == "CPU" and second.curve
    assert events[-1].steps == 30
    assert events[-1].bits_per_byte == pytest.approx(whole.bits_per_byte, rel=0.01)


@pytest.mark.parametrize("call", [1, 6])
def test_training_further_survives_a_failure(gpu, model_name, call):
    before = load_model(Library().find(model_name)).record.steps
    with failing(Trainer, "train_step", call):
        events = list(resume(model_name, MORE, TrainingSettings(steps=9, device=gpu)))
    assert moves(events) == 1 and events[-1].steps == before + 9


def test_an_optimiser_that_never_has_room_moves_to_the_cpu(gpu, prose, monkeypatch):
    real_step = AdamW.step
    events = []

    def step(*arguments, **options):
        if only(Started, events) and not moves(events):
            raise torch.OutOfMemoryError
        real_step(*arguments, **options)

    monkeypatch.setattr(AdamW, "step", step)
    for event in train(prose, "Moved", TrainingSettings(steps=5, device=gpu)):
        events.append(event)
    assert moves(events) == 1 and events[-1].steps == 5


def test_a_users_mistake_is_not_blamed_on_the_gpu(gpu, model_name):
    events = []
    with pytest.raises(UnderstudyError, match="cannot be mixed"):
        events.extend(resume(model_name, LIST, TrainingSettings(device=gpu)))
    assert not events


@pytest.mark.parametrize(("gpu_flops", "expected"), [(1e9, 1), (1e12, 0)])
def test_automatic_trains_on_the_faster_device(gpu, prose, monkeypatch, gpu_flops, expected):
    def throughput(where, _):
        return probe.Throughput(3e10 if where == device.CPU else gpu_flops, 1e-3)

    monkeypatch.setattr(run, "measure_throughput", throughput)
    assert moves(list(train(prose, "Auto", TrainingSettings(seconds=0.2)))) == expected
    assert moves(list(train(prose, "Told", TrainingSettings(seconds=0.2, device=gpu)))) == 0


@pytest.mark.parametrize("is_mixed", [False, True])
@pytest.mark.parametrize("is_list", [False, True])
def test_writing_survives_a_failure_and_writes_the_same(
    gpu, prose, tiny_base, large, is_list, is_mixed
):
    settings = TrainingSettings(steps=12, seed=0, base=str(tiny_base), device="cpu")
    *_, trained = train(LIST if is_list else prose, "Tuned", settings)
    wish = WritingSettings(length=60, count=3, seed=1, longest_item=30)

    def write(where):
        writer = Writer(trained.path, where, with_base=large if is_mixed else None)
        events = list(writer.write("The", wish))
        return events, moves(list(writer.write("The", wish)))

    expected = texts(write("cpu")[0])
    assert len(expected) == 3
    stages = [
        (base_loader, "to_gpu", 1),
        (GPT, "prefill", 1) if not is_list or is_mixed else (GPTLanguageModel, "step", 1),
        (GPTLanguageModel, "fork", 1),
        (GPTLanguageModel, "step", 9),
        (GPTLanguageModel, "keep_rows", 1),
    ]
    for stage in stages:
        probe.choose_device(gpu)  # So that it is not the self-test that fails.
        base_loader._in_memory.clear()
        with failing(*stage):
            events, told_again = write(gpu)
        assert texts(events) == expected, stage
        assert moves(events) == 1 and not told_again, stage


def test_alternatives_survive_a_failure(gpu, model_name):
    path = Library().find(model_name)
    [expected] = only(Alternatives, Writer(path, "cpu").alternatives("The value of"))
    writer = Writer(path, gpu)
    with failing(GPTLanguageModel, "step", 3):
        [found] = only(Alternatives, writer.alternatives("The value of"))
    assert dict(found.words) == pytest.approx(dict(expected.words), rel=0.01)


def test_impossible_numbers_are_a_failure(gpu, model_name, monkeypatch):
    writer = Writer(Library().find(model_name), gpu)
    real = GPTLanguageModel.step
    factors = iter([np.nan])
    monkeypatch.setattr(GPTLanguageModel, "step", lambda *given: real(*given) * next(factors, 1))
    events = list(writer.write("The "))
    assert moves(events) == 1 and len(texts(events)[0]) > 400


def test_scoring_survives_a_failure(gpu, model_name, prose_file):
    path = Library().find(model_name)
    told = []
    with failing(scoring, "bits", 2):
        score = scoring.score_file(path, prose_file, gpu, notify=told.append)
    assert score == scoring.score_file(path, prose_file, "cpu") and len(told) == 1


@pytest.mark.parametrize("where", ["cpu", *REAL])
def test_padded_steps_give_the_same_logits_across_a_change_of_size(where):
    config = replace(probe._probe_config(64), context_length=600, num_kv_heads=1)
    model = random_model(config)
    ids = torch.randint(config.vocab_size, (2, 520), generator=torch.Generator().manual_seed(0))
    expected = model(ids)
    cache = StaticKVCache(config, 2, model.to(where).tokens.weight)
    cache._allocated.zero_()
    model.prefill(ids[:, :504].to(where), cache)
    step = decode_step.DecodeStep(model, cache)
    for index in range(504, 520):
        found = step._padded(ids[:, index, None])
        assert torch.allclose(found.cpu(), expected[:, index], atol=1e-4)


@pytest.mark.parametrize("kind", REAL)
def test_a_real_gpu_passes_the_self_test(kind):
    assert self_test(torch.device(kind), probe.FLOAT32) is None
    assert self_test(torch.device(kind), probe.choose_precision(torch.device(kind))) is None


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("is_list", [False, True])
@pytest.mark.parametrize("kind", REAL)
def test_a_real_gpu_learns_as_the_cpu_does_and_writes(kind, prose, preset, is_list):
    corpus = LIST if is_list else prose
    settings = TrainingSettings(steps=150, seed=0, preset=preset, dropout=0.1)
    *_, expected = train(corpus, "CPU", replace(settings, device="cpu"))
    events = list(train(corpus, "GPU", replace(settings, device=kind)))
    assert events[-1].bits_per_byte == pytest.approx(expected.bits_per_byte, rel=0.04)
    events += Writer(events[-1].path, kind).write("", WritingSettings(count=3))
    assert len(texts(events)) == 3 and not moves(events)


@pytest.mark.parametrize("kind", REAL[:1])
def test_replayed_steps_train_as_eager_ones_do(kind, prose, tiny_base, monkeypatch):
    def scores(name):
        for base in None, str(tiny_base):
            settings = TrainingSettings(steps=120, seed=0, dropout=0.1, base=base, device=kind)
            events = list(train(prose, f"{name} {bool(base)}", settings))
            assert not moves(events)
            yield events[-1].bits_per_byte

    replayed = list(scores("Replayed"))
    monkeypatch.setattr(cuda_graph, "WARMUP_CALLS", 10**9)
    assert replayed == pytest.approx(list(scores("Eager")), rel=0.005)
