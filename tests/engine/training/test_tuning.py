import shutil
from dataclasses import replace
from threading import Event

import pytest
import torch

from engine.bases.folder import read_folder
from engine.errors import UnderstudyError
from engine.events import Check, Notice, Piece, Progress
from engine.library.model_file import load_model
from engine.model.kernels import Precision
from engine.model.lora import add_lora, set_precision
from engine.model.weights import from_state_dict
from engine.settings import TrainingSettings, WritingSettings
from engine.text.corpus import EOS, Corpus
from engine.training import tuning
from engine.training.run import resume, train
from engine.writing.writer import Writer

IDS = torch.arange(1, 41).view(2, 20)


@pytest.fixture
def settings(tiny_base):
    return TrainingSettings(steps=30, seed=0, base=str(tiny_base), device="cpu")


def test_tuning_beats_the_base_and_the_base_is_stored_once(
    prose, settings, tiny_base, tmp_path, home
):
    *events, first = train(prose, "One", settings)
    moved = shutil.copytree(tiny_base, tmp_path / "moved")
    *_, second = train(prose, "Two", replace(settings, base=str(moved), steps=2))
    shutil.rmtree(moved)
    untouched = next(event for event in events if isinstance(event, Check))
    assert first.bits_per_byte < 0.99 * untouched.held_out
    [stored] = (home / "bases").iterdir()
    assert second.path.stat().st_size < stored.stat().st_size / 2
    assert load_model(first.path).record.base == "tiny-llama"
    assert any(isinstance(event, Piece) for event in Writer(second.path).write("The"))


def test_the_result_is_never_worse_than_the_base(prose, settings, tiny_base, monkeypatch):
    monkeypatch.setattr(tuning, "_BIAS_SCALE", -1)
    *events, trained = train(prose, "Ruined", replace(settings, steps=3))
    base = from_state_dict(*read_folder(tiny_base)[:2])
    assert torch.equal(load_model(trained.path).model(IDS), base(IDS))
    assert any(isinstance(event, Notice) and "did not beat" in event.message for event in events)


def test_a_stopped_run_resumes_to_the_same_model(prose, settings):
    *_, whole = train(prose, "Whole", settings)
    stop = Event()
    for event in train(prose, "Halves", settings, stop=stop):
        if isinstance(event, Progress) and event.steps == 11:
            stop.set()
    *_, halves = resume("Halves")
    assert torch.equal(load_model(whole.path).model(IDS), load_model(halves.path).model(IDS))
    *_, longer = resume("Halves", settings=TrainingSettings(steps=20))
    assert longer.steps == 50 and longer.bits_per_byte <= halves.bits_per_byte


def test_merged_adapters_give_the_logits_that_were_trained(prose, settings):
    *_, trained = train(prose, "Tuned", settings)
    apart, merged = (load_model(trained.path, to_train=each).model for each in (True, False))
    torch.testing.assert_close(apart(IDS), merged(IDS), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "precision", [Precision(), Precision(onednn=True), Precision(torch.bfloat16)]
)
def test_the_gradients_are_those_of_transformers(tiny_base, precision):
    from transformers import AutoModelForCausalLM

    if precision.onednn and not torch.backends.mkldnn.is_available():
        pytest.skip("this torch has no oneDNN")
    theirs, model = (
        AutoModelForCausalLM.from_pretrained(tiny_base),
        from_state_dict(*read_folder(tiny_base)[:2]),
    )
    add_lora(model, rank=4, num_layers=2, seed=0)
    set_precision(model.requires_grad_(), precision)
    theirs(IDS, labels=IDS).loss.backward()
    model.loss(IDS[:, :-1], IDS[:, 1:]).backward()
    layer = model.blocks[0].attention.out
    ours = layer.lora_b.grad
    right = theirs.model.layers[0].self_attn.o_proj.weight.grad @ layer.lora_a.T
    assert (ours - right).norm() < (
        0.1 if precision.dtype == torch.bfloat16 else 1e-4
    ) * right.norm()


def test_a_list_can_be_tuned(settings):
    items = [f"{a} {b}" for a in ("name", "type", "value", "code") for b in range(40)]
    corpus = Corpus((EOS.join(items) + EOS).encode(), "lines", (("list.txt", 0),), 320)
    *_, trained = train(corpus, "List", replace(settings, steps=60))
    events = Writer(trained.path).write("", WritingSettings(count=3, seed=0, longest_item=200))
    written = [event.text for event in events if isinstance(event, Piece)]
    assert len(written) == 3 and not set(written) & set(items)


def test_a_missing_base_is_named(prose, settings, home):
    *_, trained = train(prose, "Orphan", replace(settings, steps=1))
    shutil.rmtree(home / "bases")
    with pytest.raises(UnderstudyError, match="tiny-llama is not on this computer"):
        load_model(trained.path)
