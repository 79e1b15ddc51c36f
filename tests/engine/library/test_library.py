import errno
import os
import random

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.errors import UnderstudyError
from engine.files import atomic_write_bytes
from engine.library.importing import import_model
from engine.library.model_file import load_model, save_model
from engine.library.record import read_record
from engine.library.shelf import Library
from engine.settings import TrainingSettings
from engine.storage import header
from engine.training.run import resume


def save_copy(saved, path):
    save_model(path, saved.model.config, saved.model.state_dict(), saved.tokenizer, saved.record)


def test_a_saved_model_reloads_identically_and_alone(model_name, tmp_path, home):
    saved = load_model(Library().find(model_name))
    save_copy(saved, tmp_path / "copy.understudy")
    copy = load_model(tmp_path / "copy.understudy")
    ids = torch.from_numpy(copy.tokenizer.encode("The value of an object")).long()[None]
    assert torch.equal(copy.model(ids), saved.model(ids)) and copy.record == saved.record
    data = (tmp_path / "copy.understudy").read_bytes()
    assert b"prose.txt" not in data and bytes(home.parent.parent) not in data


@pytest.mark.parametrize("seed", range(30))
def test_a_damaged_file_loads_right_or_is_named(model_name, seed):
    path, generator = Library().find(model_name), random.Random(seed)
    whole, data = load_model(path), bytearray(path.read_bytes())
    if seed % 3 == 0:
        del data[generator.randrange(len(data)) :]
    else:
        data[generator.randrange(3000 if seed % 3 == 1 else len(data))] ^= 1 << generator.randrange(
            8
        )
    path.write_bytes(data)
    try:
        loaded = load_model(path)
    except UnderstudyError as error:
        assert path.name in str(error)
    else:
        ids = torch.arange(40)[None]
        assert torch.equal(loaded.model(ids), whole.model(ids))


def test_a_damaged_file_does_not_hide_the_others(model_name):
    (Library().folder / "Broken.understudy").write_bytes(b"no model")
    good, broken = Library().models()
    assert (good.name, broken.record) == (model_name, None) and "damaged" in broken.problem


def test_a_later_format_asks_for_a_newer_version(model_name, monkeypatch):
    monkeypatch.setattr(header, "FORMAT_VERSION", 0)
    with pytest.raises(UnderstudyError, match="newer version"):
        load_model(Library().find(model_name))


@pytest.mark.parametrize(
    "name",
    ["", " ", "..", "../up", "a/b", "a\\b", "C:x", "nul", "COM1.x", "a\0", "x" * 61, "MANUAL"],
)
def test_unusable_and_taken_names_are_refused(model_name, name):
    with pytest.raises(UnderstudyError):
        Library().check_name(name)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(max_size=80))
def test_a_suggested_name_is_usable_and_stays_in_the_library(wish):
    library = Library()
    name = library.suggest_name(wish)
    path = library.check_name(name)
    assert path.resolve().parent == library.folder.resolve() and path.stem == name


def test_an_id_outlasts_renaming_and_training_and_no_two_models_share_one(model_name):
    library = Library()
    original = read_record(library.find(model_name)).id
    library.rename(model_name, "Renamed")
    list(resume("Renamed", settings=TrainingSettings(steps=1)))
    list(library.duplicate("Renamed", "Duplicate"))
    list(import_model(library.find("Renamed"), "Imported"))
    ids = {model.name: load_model(model.path).record.id for model in library.models()}
    assert ids["Renamed"] == original and len(set(ids.values())) == 3


def test_deleting_takes_the_training_text_too(model_name):
    Library().delete(model_name)
    assert [path.name for path in Library().folder.iterdir()] == [".locks"]


def test_a_full_disk_leaves_the_earlier_save_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "saves" / "story.txt"
    atomic_write_bytes(path, b"earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UnderstudyError, match=r"story\.txt.*No space left"):
        atomic_write_bytes(path, b"later")
    assert path.read_bytes() == b"earlier" and list(path.parent.iterdir()) == [path]


def test_what_a_killed_save_left_is_removed_once_it_is_old(tmp_path):
    old, fresh = (tmp_path / f".understudy-{digit * 12}.tmp" for digit in "01")
    old.mkdir(), fresh.mkdir(), os.utime(old, (0, 0))
    atomic_write_bytes(tmp_path / "story.txt", b"text")
    assert fresh.exists() and not old.exists()
