"""Stored files keep opening, and an altered one either loads or gets a clear error."""

import json
import random
import shutil
from pathlib import Path

import pytest
import torch

from engine.errors import UnderstudyError
from engine.events import Piece
from engine.library.export import export
from engine.library.model_file import load_model
from engine.library.record import read_record
from engine.library.shelf import Library
from engine.library.stored_text import load_samples, source_names
from engine.settings import TrainingSettings, WritingSettings
from engine.storage.header import read_metadata
from engine.storage.tensor_file import json_to_tensor, read_tensors, tensor_to_json, write_tensors
from engine.text.split import split_corpora
from engine.training import run
from engine.training.run import resume
from engine.training.scoring import score_text
from engine.writing.writer import Writer

STORED = Path(__file__).parents[2] / "inputs" / "format-1"
SCORES = {"scratch": 4.57496, "tuned": 5.84065}
# What format 1's own code scored each as it was stored, and after finishing its run.
STOPPED = {
    "list": (7.09754, 6.56578),
    "char-gpt": (4.9803, 4.74578),
    "subword-gpt": (7.05677, 6.52379),
    "tuned": (4.55947, 4.54737),
}
TEXT = "The lamp was lit, and the harbour lay still under the rain."
ODD = [None, True, False, -1, 0, 1, 3, 10**6, 10**30, 0.5, 1e308, "", "x", "\ud800", [], [[]], {}]


@pytest.mark.parametrize("name", SCORES)
def test_a_file_of_format_1_opens_whole(name, prose, tmp_path):
    saved = load_model(
        path := shutil.copy(STORED / f"{name}.understudy", tmp_path / "m.understudy")
    )
    assert saved.record.steps == 40 and saved.record.curve
    assert score(path) == pytest.approx(SCORES[name], abs=1e-4)
    *_, trained = resume(path, prose, TrainingSettings(steps=2))
    assert trained.steps == 42


@pytest.fixture
def library(home):
    """The data folder of someone who used format 1."""
    shutil.copytree(STORED / "data", home, dirs_exist_ok=True)
    return Library()


def score(path):
    saved = load_model(path)
    return score_text(saved.model, saved.tokenizer, TEXT).bits_per_byte


@pytest.mark.parametrize("name", STOPPED)
def test_a_stopped_run_of_format_1_ends_as_it_would_have(library, name):
    path, (as_stored, as_finished) = library.find(name), STOPPED[name]
    assert score(path) == pytest.approx(as_stored, abs=1e-4)
    assert source_names(path) and load_samples(path)
    model_id = read_record(path).id
    list(library.duplicate(name, "Duplicate"))
    *_, trained = resume(name)
    assert trained.steps == 20 and score(path) == pytest.approx(as_finished, abs=1e-3)
    assert read_metadata(path)["understudy_format"] == "2" and read_record(path).id == model_id
    assert load_model(library.find("Duplicate")).record.id != model_id


def test_a_killed_run_of_format_1_finishes_with_the_same_text_held_out(library, monkeypatch):
    assert [model.name for model in library.interrupted()] == ["killed"]
    splits = []
    monkeypatch.setattr(
        run, "split_corpora", lambda c: splits.append(split_corpora(c)) or splits[0]
    )
    *_, trained = resume("killed")
    [passage] = splits[0].held_out
    assert passage.text.startswith(" Mermaid\nThe King's") and passage.text.endswith("Lawyer\nThe")
    assert trained.steps == 30 and not library.interrupted()


def test_an_earlier_hf_export_is_still_known_for_one(tmp_path):
    folder = shutil.copytree(STORED / "hf-export", tmp_path / "export")
    for name in "tokenizer.json", "model.safetensors":
        (folder / name).touch()
    list(export(STORED / "scratch.understudy", folder, "hf", replace=True))
    assert (folder / "model.safetensors").stat().st_size


def altered(value, generator):
    """One part, at any depth, is removed or replaced by something odd."""
    if not value or not isinstance(value, dict | list) or generator.random() < 0.05:
        return generator.choice(ODD)
    key = generator.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if generator.random() < 0.1:
        del value[key]
    else:
        value[key] = altered(value[key], generator)
    return value


def mutate(source, target, seed):
    """The checksum is made right again, so that the change reaches the code behind it."""
    generator, (tensors, metadata) = random.Random(seed), read_tensors(source)
    part = generator.choice(["config", "config", "record", "tokenizer", "tensor"])
    if part == "tokenizer":
        name = next(name for name in tensors if name.endswith("tokenizer"))
        tensors[name] = json_to_tensor(altered(tensor_to_json(tensors[name], dict), generator))
    elif part == "tensor":
        tensor = tensors.pop(name := generator.choice(sorted(tensors)))
        changes = [tensor[:1], tensor[:0], tensor[None], tensor.long(), tensor.double(), tensor[0]]
        changes += [tensor * torch.nan, tensor * 0, tensor.half()]
        tensors[generator.choice([name, name, name, f"{name}x"])] = generator.choice(changes)
    else:
        metadata[part] = json.dumps(altered(json.loads(metadata[part]), generator))
    write_tensors(target, tensors, metadata)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", SCORES)
def test_an_altered_file_writes_or_gets_a_clear_error(name, version, tmp_path):
    outcomes, source = set(), STORED / f"{name}.understudy"
    if version == 2:
        list(export(source, source := tmp_path / "migrated.understudy"))
    for seed in range(120):
        mutate(source, path := tmp_path / "m.understudy", seed)
        try:
            events = list(Writer(path).write("The", WritingSettings(length=5, seed=0)))
            outcomes.add(any(isinstance(event, Piece) for event in events))
        except UnderstudyError:
            outcomes.add("refused")
    assert {True, "refused"} <= outcomes
