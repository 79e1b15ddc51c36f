import shutil
from types import SimpleNamespace

import psutil
import pytest

from engine.bases.catalogue import BASES, LARGE_BASE, SMALL_BASE, quantised_path, stored_path
from engine.bases.download import require_room
from engine.errors import UnderstudyError


@pytest.fixture
def refusal(monkeypatch):
    """Gives what a computer with these gigabytes says of a base."""

    def refusal(name, *, memory=64, disk=100, has_gpu=False, to_tune=False):
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=memory * 1e9))
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=disk * 1e9))
        monkeypatch.setattr(shutil, "which", lambda program: program if has_gpu else None)
        try:
            require_room(name, to_tune)
        except UnderstudyError as error:
            return str(error)
        return None

    return refusal


def test_only_the_large_base_is_too_much_for_a_small_memory(refusal):
    assert "5.5 GB of memory" in refusal(LARGE_BASE, memory=4)
    assert refusal(LARGE_BASE, memory=8) is None
    assert refusal(SMALL_BASE, memory=4, to_tune=True) is None


def test_tuning_the_large_base_needs_more_memory_or_a_gpu(refusal):
    assert "Tuning SmolLM2 1.7B needs" in refusal(LARGE_BASE, memory=8, to_tune=True)
    assert refusal(LARGE_BASE, memory=16, to_tune=True) is None
    assert refusal(LARGE_BASE, memory=8, to_tune=True, has_gpu=True) is None


def test_the_disk_must_hold_only_what_is_still_to_come(refusal):
    base = BASES[LARGE_BASE]
    assert "6,850 MB" in refusal(LARGE_BASE, disk=0)
    assert refusal(LARGE_BASE, disk=7) is None
    base.folder.mkdir(parents=True)
    (base.folder / "model.safetensors.partial").write_bytes(bytes(2_000_000))
    assert "6,848 MB" in refusal(LARGE_BASE, disk=0)
    stored_path(base.identity).touch()
    assert "1,815 MB" in refusal(LARGE_BASE, disk=0)
    quantised_path(base.identity).touch()
    assert refusal(LARGE_BASE, disk=0) is None
