from pathlib import Path

import pytest

from engine import files
from engine.errors import UnderstudyError
from engine.library.shelf import Library


@pytest.fixture
def scanner(monkeypatch):
    """As on Windows, where each file is open elsewhere for its first tries."""
    monkeypatch.setattr(files, "PATIENCE_SECONDS", 60)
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
    files.write_atomically(tmp_path / "story.txt", b"Once")
    assert (tmp_path / "story.txt").read_bytes() == b"Once"
    library = Library()
    library.rename(model_name, "Other")
    assert [model.name for model in library.models()] == ["Other"]
    library.delete("Other")
    assert not list(library.folder.glob("[!.]*"))


def test_a_file_that_stays_open_is_reported_and_left_alone(scanner, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "PATIENCE_SECONDS", 0)
    (path := tmp_path / "story.txt").write_bytes(b"Old")
    with pytest.raises(UnderstudyError, match="Access is denied"):
        files.write_atomically(path, b"New")
    assert path.read_bytes() == b"Old"
