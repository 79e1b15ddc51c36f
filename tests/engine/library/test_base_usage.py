import json
import subprocess
import sys
from argparse import Namespace
from dataclasses import replace

import pytest

from desktop_app.cli.bases import bases
from engine.bases.catalogue import BASES, damaged_path, quantised_path, stored_path
from engine.bases.store import store_base
from engine.errors import UnderstudyError
from engine.library.base_usage import StoredBase, remove_base, stored_bases
from engine.library.model_file import load_model
from engine.library.shelf import Library
from engine.settings import TrainingSettings
from engine.steps import run_to_end
from engine.training.run import train
from tests.tiny_bases import listing


@pytest.fixture
def tuned(prose, tiny_base):
    *_, trained = train(prose, "Tuned", TrainingSettings(steps=1, base=str(tiny_base)))
    return trained.path


@pytest.fixture
def begun():
    """The start of GPT-2's download."""
    base = BASES["gpt2"]
    base.folder.mkdir(parents=True)
    (base.folder / "model.safetensors.partial").write_bytes(bytes(3000))
    return base


def test_everything_on_disk_for_a_base_is_counted(tuned, begun, model_name, home):
    identity = load_model(tuned).base.identity
    quantised_path(identity).write_bytes(bytes(10))
    damaged_path(identity).write_bytes(bytes(1))
    (home / "bases" / "notes.txt").touch()
    (Library().folder / "Broken.understudy").touch()
    size = stored_path(identity).stat().st_size + 11
    assert stored_bases() == [
        StoredBase(identity, "tiny-llama", size, ("Tuned",), False, False),
        StoredBase(begun.identity, "GPT-2", 3000, (), True, True),
    ]


def test_a_base_from_a_folder_stays_while_a_model_needs_it(tuned, home):
    [base] = stored_bases()
    quantised_path(base.identity).touch()
    with pytest.raises(UnderstudyError, match="“Tuned” would not work"):
        remove_base(base.identity)
    assert load_model(tuned)
    Library().delete("Tuned")
    assert stored_bases()[0].title == "tiny-llama"
    remove_base(base.identity)
    assert not list(home.glob("bases/*"))


def test_a_base_that_can_be_downloaded_again_goes_though_it_is_used(tuned, tiny_base, monkeypatch):
    monkeypatch.setitem(BASES, "gpt2", replace(BASES["gpt2"], files=listing(tiny_base)))
    remove_base(BASES["gpt2"].identity)
    assert stored_bases() == []
    assert tuned.exists()


def test_a_base_that_is_being_converted_is_not_removed(tiny_base):
    identity = run_to_end(store_base(str(tiny_base))).identity
    stored_path(identity).rename(damaged_path(identity))
    steps = store_base(str(tiny_base))
    next(steps)
    with pytest.raises(UnderstudyError, match="being downloaded or converted"):
        remove_base(identity)
    assert run_to_end(steps).identity == identity


@pytest.mark.parametrize("name", ["gpt2", "gpt-2", "openai-community/gpt2", BASES["gpt2"].identity])
def test_the_command_lists_and_removes(begun, capsys, name):
    bases(Namespace(json=False, remove=None))
    assert capsys.readouterr().out.startswith("GPT-2\t3 kB, incomplete\t")
    bases(Namespace(json=True, remove=None))
    assert json.loads(capsys.readouterr().out)[0]["size"] == 3000
    bases(Namespace(json=False, remove=name))
    assert not begun.folder.exists()
    with pytest.raises(UnderstudyError, match="no base called"):
        bases(Namespace(json=False, remove=name))


def test_the_command_does_not_guess_between_bases_of_one_title(home):
    (home / "bases").mkdir(parents=True)
    for digit in "01":
        stored_path(24 * digit).touch()
    with pytest.raises(UnderstudyError, match="Several bases"):
        bases(Namespace(json=False, remove="Unnamed base"))
    assert len(stored_bases()) == 2


def test_none_of_it_imports_torch():
    modules = "desktop_app.cli.bases, engine.bases.download, engine.bases.hf_config"
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
