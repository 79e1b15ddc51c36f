import json
import shutil

import gguf
import pytest
from safetensors.numpy import load_file

from engine import __version__
from tests.bundle.program import ROOT
from tests.engine.text.test_formats import STORY, pdf
from tests.tiny_bases import make_base

INPUTS = ROOT / "tests" / "inputs"


def test_it_knows_its_version(app):
    assert app.output("--version") == f"Understudy {__version__}\n"


def test_a_mistake_gets_one_line(app):
    done = app.run("read", app.home / "introuvable é.txt")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "introuvable é" in done.stderr


def test_it_reads_every_format(app):
    stories = shutil.copytree(INPUTS / "same-story", app.home / "récits")
    (stories / "story.md").write_text(STORY.replace(" the ", " *the* "), "utf-8")
    for path in stories.iterdir():
        assert app.output("read", path).strip() == STORY, path.name
    (printed := app.home / "page.pdf").write_bytes(pdf([[(70, 700, "A café by the sea.")]]))
    assert app.output("read", printed).strip() == "A café by the sea."
    lists = shutil.copytree(INPUTS / "lists", app.home / "listes")
    items = json.loads((lists / "posts-expected.json").read_text("utf-8"))
    for name in "posts-comma.csv", "posts-excel.csv", "posts.jsonl":
        text = app.output("read", lists / name)
        assert all(item in text for item in items), name


def assert_it_writes_and_travels(app, name, book):
    writing = "--prompt", "The value", "--length", 120, "--seed", 1
    [text] = app.json("write", name, *writing)["texts"]
    assert len(text) >= 120
    exports = {kind: app.home / f"exporté.{kind}" for kind in ("understudy", "hf", "gguf")}
    for kind, destination in exports.items():
        app.output("export", name, destination, "--format", kind)
    assert load_file(exports["hf"] / "model.safetensors")
    assert gguf.GGUFReader(exports["gguf"]).tensors
    book.write_bytes(book.read_bytes()[:2000])
    score = app.json("score", name, book)
    app.environment["UNDERSTUDY_HOME"] = str(app.home / "another computer")
    app.output("import", exports["understudy"])
    assert app.json("score", "exporté", book) == pytest.approx(score)


def test_it_trains_writes_exports_and_imports(app, book):
    trained = app.json("train", book, "--name", "Été", "--steps", 150, "--seed", 1)
    assert trained["bits_per_byte"] < 3.5
    assert_it_writes_and_travels(app, "Été", book)


def test_it_tunes_a_local_base(app, book):
    # Large enough to be written with in eight bits, so that those kernels are tried too.
    sizes = {"hidden_size": 256, "intermediate_size": 768}
    base = make_base(app.home / "base à moi", "llama", book.read_text("utf-8"), **sizes)
    untuned = app.json("train", book, "--name", "Brief", "--base", base, "--steps", 1)
    tuned = app.json("train", book, "--name", "Tuned", "--base", base, "--steps", 30)
    assert tuned["bits_per_byte"] < untuned["bits_per_byte"]
    assert_it_writes_and_travels(app, "Tuned", book)
    assert "decoding" in (app.data / "precision.json").read_text("utf-8")


def test_it_can_try_a_download(app, book):
    """This needs no network, but everything that a download imports."""
    app.environment["HF_HUB_OFFLINE"] = "1"
    done = app.run("train", book, "--name", "Tuned", "--base", "smollm2-135m")
    assert done.returncode == 1 and "connection failed" in done.stderr


@pytest.mark.real
def test_it_downloads_and_tunes_a_real_base(app, book):
    book.write_bytes(book.read_bytes()[:8000])
    tuned = app.json("train", book, "--name", "Real", "--base", "smollm2-135m", "--steps", 2)
    assert tuned["bits_per_byte"] < 1.5
    assert_it_writes_and_travels(app, "Real", book)
