"""Renaming, duplicating and deleting, whatever goes wrong on the way."""

import errno
import itertools
import os
import shutil
from pathlib import Path

import pytest

from engine.errors import UnderstudyError
from engine.library.shelf import Library, training_folder

WHOLE = (b"weights", b"text")


@pytest.fixture
def library():
    library = Library()
    (library.folder / "Old.training").mkdir(parents=True)
    (library.folder / "Old.understudy").write_bytes(b"weights")
    (library.folder / "Old.training" / "text").write_bytes(b"text")
    return library


def contents(library):
    """Each model with its text. Nothing else may lie about."""
    paths = [model.path for model in library.models()]
    expected = {*paths, *map(training_folder, paths), library.folder / ".locks"}
    assert set(library.folder.iterdir()) <= expected
    return {p.stem: (p.read_bytes(), (training_folder(p) / "text").read_bytes()) for p in paths}


def rename(library, name="New"):
    library.rename("Old", name)


def respell(library):
    library.rename("Old", "OLD")


def duplicate(library, name="New"):
    list(library.duplicate("Old", name))


@pytest.mark.parametrize(
    ("change", "after"), [(rename, ["New"]), (respell, ["OLD"]), (duplicate, ["New", "Old"])]
)
def test_a_kill_at_any_step_leaves_the_library_as_before_or_as_after(
    library, change, after, tmp_path, monkeypatch
):
    moments = []

    def photographing(step):
        def photograph_then_step(*arguments, **options):
            moments.append(shutil.copytree(library.folder, tmp_path / str(len(moments))))
            return step(*arguments, **options)

        return photograph_then_step

    with monkeypatch.context() as patch:
        for step in ("rename", "replace", "unlink", "open"):
            patch.setattr(Path, step, photographing(getattr(Path, step)))
        change(library)
    before, after = {"Old": WHOLE}, dict.fromkeys(after, WHOLE)
    outcomes = [contents(Library(moment)) for moment in moments]
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == [before, after]
    assert contents(library) == after


@pytest.mark.parametrize("change", [rename, duplicate])
def test_a_file_that_cannot_move_takes_its_folder_back(library, change, monkeypatch):
    def refusing(path, target):
        if path.suffix == ".understudy":
            raise PermissionError(errno.EACCES, "Permission denied")
        os.rename(path, target)  # noqa: PTH104

    monkeypatch.setattr(Path, "rename", refusing)
    with pytest.raises(UnderstudyError, match="“Old”: Permission denied"):
        change(library)
    assert contents(library) == {"Old": WHOLE}


@pytest.mark.parametrize("change", [rename, duplicate])
def test_a_full_disk_changes_nothing(library, change, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UnderstudyError, match="No space left"):
        change(library)
    assert contents(library) == {"Old": WHOLE}


def test_a_copy_can_be_cancelled_and_listing_does_not_disturb_it(library):
    cancelled = library.duplicate("Old", "New")
    next(cancelled)
    cancelled.close()
    assert contents(library) == {"Old": WHOLE}
    for progress in library.duplicate("Old", "New"):
        assert len(Library().models()) == 1 and progress.total == 11
    assert contents(library) == {"Old": WHOLE, "New": WHOLE}


@pytest.mark.parametrize("change", [rename, duplicate])
@pytest.mark.parametrize("name", ["taken", "../up", "", "CONIN$", "com² .x"])
def test_taken_and_unusable_names_are_refused(library, change, name):
    duplicate(library, "Taken")
    with pytest.raises(UnderstudyError, match="name"):
        change(library, name)
    assert contents(library) == {"Old": WHOLE, "Taken": WHOLE}


@pytest.mark.parametrize("change", [rename, duplicate, lambda library: library.delete("Old")])
def test_a_model_in_training_elsewhere_is_left_alone(library, change):
    with Library().hold(library.find("Old")), pytest.raises(UnderstudyError, match="being trained"):
        change(library)
    assert contents(library) == {"Old": WHOLE}


@pytest.mark.parametrize("change", [rename, duplicate])
def test_a_model_without_text_does_not_inherit_a_stray_folder(library, change):
    (library.folder / "Old.training").rename(library.folder / "New.training")
    change(library)
    assert not training_folder(library.find("New")).exists()
