import shutil

import pytest
import torch

from engine.errors import UnderstudyError
from engine.events import Writing
from engine.library.export import export
from engine.library.importing import import_model
from engine.library.model_file import load_model
from engine.library.shelf import Library
from engine.settings import EXPORT_FORMATS, TrainingSettings
from engine.training.run import resume, train
from engine.writing.writer import Writer
from tests.references import assert_hf_export_is_faithful, assert_llama_cpp_agrees
from tests.tiny_bases import make_base

IDS = torch.arange(1, 21)[None]


@pytest.fixture
def make(prose, tmp_path):
    def make(kind, steps=8):
        choice = {"preset": kind}
        if kind in ("llama", "gpt2"):
            choice = {"base": str(make_base(tmp_path / "base", kind, prose.data.decode()))}
        *_, trained = train(prose, "Model", TrainingSettings(steps=steps, seed=0, **choice))
        return trained.path

    return make


@pytest.mark.parametrize("kind", ["auto", "char-gpt", "llama", "gpt2"])
def test_transformers_gives_the_same_tokens_and_logits(make, tmp_path, kind):
    assert_hf_export_is_faithful(make(kind), tmp_path / "hf")


@pytest.mark.real
@pytest.mark.parametrize("kind", ["auto", "llama", "gpt2"])
def test_llama_cpp_gives_the_same_tokens_and_greedy_output(make, tmp_path, kind):
    prompts = "The value of", "Всё смешалось 雪"
    assert_llama_cpp_agrees(make(kind, 150), tmp_path / "model.gguf", prompts)


@pytest.mark.parametrize(
    ("kind", "format_name"), [("subword-gpt", "hf"), ("subword-gpt", "gguf"), ("char-gpt", "gguf")]
)
def test_what_has_no_faithful_equivalent_is_not_written(make, tmp_path, kind, format_name):
    with pytest.raises(UnderstudyError, match="no faithful equivalent"):
        list(export(make(kind, 1), tmp_path / "out", format_name))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("format_name", EXPORT_FORMATS)
def test_an_export_is_private_and_replaces_nothing_unasked(make, prose, tmp_path, format_name):
    path, out = make("llama"), tmp_path / "out" / "export"
    list(export(path, out, format_name))
    files = {file: file.read_bytes() for file in out.parent.rglob("*") if file.is_file()}
    secrets = [bytes(tmp_path), b"prose.txt", prose.data[:40], prose.data[5000:5040]]
    assert files and not any(secret in data for data in files.values() for secret in secrets)
    for file in files:
        file.write_bytes(b"mine")
    with pytest.raises(UnderstudyError, match="exists already"):
        list(export(path, out, format_name))
    assert {file.read_bytes() for file in files} == {b"mine"}
    list(export(path, out, format_name, replace=True))
    assert b"mine" not in {file.read_bytes() for file in files}


def test_a_folder_of_other_files_is_never_replaced(model_name, prose_file):
    with pytest.raises(UnderstudyError, match="holds other files"):
        list(export(Library().find(model_name), prose_file.parent, "hf", replace=True))


def test_a_tuned_model_works_on_another_computer_and_shares_its_base(make, prose, tmp_path, home):
    path, file = make("llama"), tmp_path / "sent.understudy"
    logits = load_model(path).model(IDS)
    list(export(path, file))
    list(import_model(file, "Back"))
    assert len(list((home / "bases").iterdir())) == 1
    shutil.rmtree(home)
    assert torch.equal(load_model(file).model(IDS), logits)
    for name in "One", "Two":
        list(import_model(file, name))
        assert torch.equal(load_model(Library().find(name)).model(IDS), logits)
    assert len(list((home / "bases").iterdir())) == 1
    list(resume(file, prose, TrainingSettings(steps=2)))
    shutil.rmtree(home)
    assert load_model(file).record.steps == 10


def test_a_model_without_all_its_text_never_claims_to_be_checked(model_name, prose, tmp_path):
    def is_checked(name):
        return next(
            e for e in Writer(Library().find(name)).write() if isinstance(e, Writing)
        ).checked

    list(export(Library().find(model_name), file := tmp_path / "sent.understudy"))
    list(import_model(file, "Guest"))
    assert is_checked(model_name) and not is_checked("Guest")
    cut_off = resume("Guest", prose, TrainingSettings(steps=2))
    next(cut_off), cut_off.close()
    assert not is_checked("Guest")
    next(Library().folder.glob("Manual.training/text-*")).write_bytes(b"damaged")
    assert not is_checked(model_name)
    for corpus in prose, None:
        list(resume("Guest", corpus, TrainingSettings(steps=2)))
        assert not is_checked("Guest")


def test_a_damaged_file_is_not_imported(model_name, tmp_path):
    data = Library().find(model_name).read_bytes()
    (file := tmp_path / "sent.understudy").write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    with pytest.raises(UnderstudyError, match="damaged"):
        list(import_model(file, "Guest"))
    assert len(Library().models()) == 1
