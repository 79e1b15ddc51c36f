import os
from pathlib import Path

import pytest

from engine import files
from engine.errors import UnderstudyError
from engine.library.shelf import Library
from engine.settings import TrainingSettings
from engine.training.run import train


@pytest.fixture
def scanner(monkeypatch):
    """As on Windows, where each file is open elsewhere for its first tries."""
    monkeypatch.setattr(files, "RETRY_SECONDS", 60)
    tried = set()

    def guard(change):
        def guarded(path, *arguments, **options):
            if (change, path) not in tried:
                tried.add((change, path))
                raise PermissionError(13, "Access is denied")
            return change(path, *arguments, **options)

        return guarded

    for name in "replace", "rename", "unlink":
        monkeypatch.setattr(Path, name, guard(getattr(Path, name)))


def test_saving_renaming_and_deleting_wait_for_a_file_that_is_open(model_name, scanner, tmp_path):
    files.atomic_write_bytes(tmp_path / "story.txt", b"Once")
    assert (tmp_path / "story.txt").read_bytes() == b"Once"
    library = Library()
    library.rename(model_name, "Other")
    assert [model.name for model in library.models()] == ["Other"]
    library.delete("Other")
    assert not list(library.folder.glob("[!.]*"))


def test_a_file_that_stays_open_is_reported_and_left_alone(scanner, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "RETRY_SECONDS", 0)
    (path := tmp_path / "story.txt").write_bytes(b"Old")
    with pytest.raises(UnderstudyError, match="Access is denied"):
        files.atomic_write_bytes(path, b"New")
    assert path.read_bytes() == b"Old"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
@pytest.mark.parametrize("exists", [False, True])
def test_the_data_folder_is_closed_to_other_users(home, exists):
    if exists:
        home.mkdir()
        home.chmod(0o755)
    Library().models()
    assert home.stat().st_mode & 0o777 == 0o700


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_a_shared_folder_stays_open_and_the_text_in_it_is_private(home, prose):
    home.mkdir()
    home.chmod(0o1777)
    list(train(prose, "One", TrainingSettings(steps=1)))
    list(Library().duplicate("One", "Two"))
    assert home.stat().st_mode & 0o7777 == 0o1777
    assert [path.stat().st_mode & 0o777 for path in home.rglob("*.training")] == [0o700] * 2
