import itertools
import os
import re
import shutil

import pytest
import torch

from engine.errors import UnderstudyError
from engine.events import Writing
from engine.library.export import export
from engine.library.importing import import_model
from engine.library.model_file import load_model
from engine.library.shelf import Library
from engine.library.vocabulary import describe_vocabulary
from engine.settings import EXPORT_FORMATS, TrainingSettings
from engine.text import tokenizer
from engine.text.corpus import EOS, Corpus
from engine.training.run import resume, train
from engine.writing.writer import Writer
from tests.references import assert_hf_export_is_faithful, assert_llama_cpp_agrees, llama_server
from tests.tiny_bases import make_base

IDS = torch.arange(1, 21)[None]
BASES = {
    "llama": ("llama", {}),
    "wide heads": ("llama", {"head_dim": 32}),
    "qwen2": ("qwen2", {}),
    "qwen3": ("qwen3", {}),
    "gpt2": ("gpt2", {}),
}
ODD_BASES = {
    "wide qwen2": ("qwen2", {"head_dim": 32}),
    "biased qwen3": ("qwen3", {"attention_bias": True}),
}


@pytest.fixture
def make(prose, tmp_path):
    def make(kind, steps=8):
        choice = {"preset": kind}
        if kind in BASES | ODD_BASES:
            architecture, changes = (BASES | ODD_BASES)[kind]
            base = make_base(tmp_path / "my-base", architecture, prose.data.decode(), **changes)
            choice = {"base": str(base)}
        *_, trained = train(prose, "My diary", TrainingSettings(steps=steps, seed=0, **choice))
        return trained.path

    return make


@pytest.mark.parametrize("kind", ["auto", "char-gpt", *BASES, *ODD_BASES])
def test_transformers_gives_the_same_tokens_and_logits(make, tmp_path, kind):
    assert_hf_export_is_faithful(make(kind), tmp_path / "hf")


@pytest.mark.real
@pytest.mark.parametrize("kind", ["auto", *BASES])
def test_llama_cpp_gives_the_same_tokens_and_greedy_output(make, tmp_path, kind):
    prompts = "The value of", "Всё смешалось 雪"
    assert_llama_cpp_agrees(make(kind, 150), tmp_path / "model.gguf", prompts)


@pytest.mark.parametrize(
    ("kind", "format_name"),
    [("subword-gpt", "hf"), *((kind, "gguf") for kind in ("subword-gpt", "char-gpt", *ODD_BASES))],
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
    secrets = [bytes(tmp_path), b"prose.txt", b"My diary", b"my-base"]
    secrets += [prose.data[:40], prose.data[5000:5040]]
    assert files and not any(secret in data for data in files.values() for secret in secrets)
    weights = max(files, key=lambda file: len(files[file]))
    weights.write_bytes(b"mine")
    with pytest.raises(UnderstudyError, match="exists already"):
        list(export(path, out, format_name))
    assert weights.read_bytes() == b"mine"
    list(export(path, out, format_name, replace=True))
    assert len(weights.read_bytes()) == len(files[weights])


def test_a_folder_of_other_files_is_never_replaced(model_name, prose_file):
    with pytest.raises(UnderstudyError, match="holds other files"):
        list(export(Library().find(model_name), prose_file.parent, "hf", replace=True))


@pytest.mark.parametrize("origin", ["elsewhere", "an export that transformers saved over"])
def test_another_model_with_the_usual_file_names_is_never_replaced(
    model_name, tiny_base, tmp_path, origin
):
    from transformers import AutoModelForCausalLM

    model, folder = Library().find(model_name), tmp_path / "theirs"
    if origin == "elsewhere":
        shutil.copytree(tiny_base, folder)
    else:
        list(export(model, folder, "hf"))
        AutoModelForCausalLM.from_pretrained(tiny_base).save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    before = contents(folder)
    with pytest.raises(UnderstudyError, match="holds other files"):
        list(export(model, folder, "hf", replace=True))
    assert contents(folder) == before


def contents(folder):
    found = (path for path in folder.rglob("*") if ".locks" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in found}


def cancel_during_the_write(steps, monkeypatch):
    """As the worker does: it closes a job at its first event after the user has cancelled."""
    flushes, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (flushes.append(file), fsync(file)))
    next(event for event in steps if flushes)
    steps.close()


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("format_name", EXPORT_FORMATS)
def test_an_export_cancelled_during_its_write_changes_nothing(
    make, model_name, tmp_path, monkeypatch, format_name, is_new
):
    (out := tmp_path / "out" / "export").parent.mkdir()
    if not is_new:
        list(export(make("auto", 1), out, format_name))
    before = contents(out.parent)
    steps = export(Library().find(model_name), out, format_name, replace=True)
    cancel_during_the_write(steps, monkeypatch)
    assert contents(out.parent) == before


def test_an_import_cancelled_during_its_write_leaves_no_model_and_no_base(
    make, tmp_path, home, monkeypatch
):
    list(export(make("llama", 1), file := tmp_path / "sent.understudy"))
    shutil.rmtree(home)
    cancel_during_the_write(import_model(file, "Guest"), monkeypatch)
    assert not any(contents(home).values())


@pytest.mark.parametrize("format_name", ["hf", "gguf"])
def test_no_export_spells_out_a_long_word_that_a_list_repeats(tmp_path, format_name):
    items = [f"account {number} correcthorsebattery" for number in range(200)]
    *_, trained = train(as_list(items), "Secrets", TrainingSettings(steps=2))
    (folder := tmp_path / "out").mkdir()
    list(export(trained.path, folder / "export", format_name))
    written = b"".join(filter(None, contents(folder).values()))
    secret = b"correcthorsebattery"
    assert b"account" in written
    assert not any(secret[start : start + 11] in written for start in range(9))


def test_what_an_export_shows_is_said_truly(model_name, make, monkeypatch):
    said = describe_vocabulary(path := Library().find(model_name))
    words = {
        each.decode(errors="ignore").strip() for each in load_model(path).tokenizer.token_bytes
    }
    examples = re.findall("“(.+?)”", said)
    assert examples and set(examples) <= words and len(examples[0]) == max(map(len, words))
    assert "anew" not in said
    monkeypatch.setattr(tokenizer, "_LONGEST_TOKEN_LETTERS", 4)  # As if it had learned long ones.
    assert "anew" in describe_vocabulary(path)
    assert "vocabulary" not in describe_vocabulary(make("llama", 1))


def as_list(items):
    return Corpus((EOS.join(items) + EOS).encode(), "lines", (("list.txt", 0),), len(items))


@pytest.mark.real
def test_llama_server_passes_a_chat_through_as_one_text(make, tmp_path):
    list(export(make("auto"), file := tmp_path / "prose.gguf", "gguf"))
    chat = [("user", "The value"), ("assistant", " of it."), ("user", "An object")]
    with llama_server(file) as post:
        assert post("apply-template", chat[:1])["prompt"] == "The value"
        assert post("apply-template", chat)["prompt"] == "The value of it.\n\nAn object"


@pytest.mark.real
def test_llama_server_gets_an_item_out_of_a_list_model(tmp_path):
    syllables = ["ka", "lo", "mi", "ra", "ne", "to"]
    towns = ["".join(parts) for parts in itertools.product(syllables, repeat=3)]
    *_, trained = train(as_list(towns), "Towns", TrainingSettings(steps=150, seed=0))
    list(export(trained.path, file := tmp_path / "towns.gguf", "gguf"))
    chat = [("user", "lo"), ("assistant", "mira"), ("user", "ka")]
    with llama_server(file) as post:
        reply = post("v1/chat/completions", chat, temperature=0)
    [choice] = reply["choices"]
    assert reply["usage"]["prompt_tokens"] == 3 and choice["finish_reason"] == "stop"
    assert "ka" + choice["message"]["content"] in towns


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
