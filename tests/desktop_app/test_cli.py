import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from desktop_app.cli.main import run_command
from desktop_app.core.resources import SAMPLE_TEXT
from engine.events import Piece
from engine.library.shelf import Library

INPUTS = Path(__file__).parents[1] / "inputs"
COMMAND = [sys.executable, "-m", "desktop_app"]


@pytest.fixture
def understudy(capsys):
    def run(*arguments):
        status = run_command([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def result(understudy):
    def run(*arguments):
        status, output, errors = understudy(*arguments, "--json")
        assert status == 0, errors
        return json.loads(output)

    return run


def test_train_list_write_and_score(result, understudy, prose_file):
    trained = result("train", prose_file, "--name", "Café №1", "--steps", 40, "--seed", 1)
    assert (trained["name"], trained["steps"]) == ("Café №1", 40)
    assert [(model["name"], model["path"]) for model in result("models")] == [
        ("Café №1", trained["path"])
    ]
    options = "--prompt", "The", "--length", 50, "--seed", 2
    [text] = result("write", "Café №1", *options)["texts"]
    assert understudy("write", trained["path"], *options)[1] == text + "\n"
    scored = result("score", "Café №1", prose_file)
    assert scored["bytes"] == len(prose_file.read_bytes())
    assert scored["bits_per_byte"] == pytest.approx(trained["bits_per_byte"], rel=0.15)


def test_tune_export_import_and_write(result, understudy, prose_file, tiny_base, tmp_path):
    result("train", prose_file, "--name", "Tuned", "--base", tiny_base, "--steps", 3)
    assert result("write", "Tuned", "--count", 2, "--extent", "sentence")["copied"] == [[], []]
    file = tmp_path / "Sent.understudy"
    assert [understudy("export", "Tuned", file)[0] for _ in range(2)] == [0, 1]
    assert understudy("export", "Tuned", file, "--replace")[0] == understudy("import", file)[0] == 0
    written = result("write", "Sent", "--stop", "e", "--top-p", 0.9, "--min-p", 0.1, "--seed", 0)
    assert written["copied"] is None and "e" not in written["texts"][0]
    assert "cannot be checked" in understudy("write", "Sent", "--length", 5)[2]


def test_write_and_score_with_a_base_a_voice_and_a_blend(result, prose_file, tiny_base):
    for seed, name in enumerate("AB"):
        result(
            "train", prose_file, "--name", name, "--base", tiny_base, "--steps", 9, "--seed", seed
        )
    prose_file.write_bytes(prose_file.read_bytes()[:900])
    mixtures = [(), ("--with", tiny_base, "--voice", 0), ("--voice", 3), ("--blend", "B")]
    scores = {result("score", "A", prose_file, *each)["bits_per_byte"] for each in mixtures}
    texts = {result("write", "A", "--seed", 0, *each)["texts"][0] for each in mixtures}
    assert len(scores) == len(texts) == 4
    [base] = result("bases")
    assert sorted(base["models"]) == ["A", "B"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Manual", "--with", "smollm2-1.7b"), "trained from scratch"),
        (("Tuned", "--with", "smollm2-1.7b"), "has other tokens"),
        (("Tuned", "--with", "smollm2-1.7b", "--voice", 9), "between 0 and 3"),
        (("Tuned", "--with", "smollm2-1.7b", "--blend", "Nobody"), "no model"),
    ],
)
def test_a_mistake_about_voices_is_found_before_any_download(
    understudy, model_name, prose_file, tiny_base, arguments, message, monkeypatch
):
    understudy("train", prose_file, "--name", "Tuned", "--base", tiny_base, "--steps", 1)
    monkeypatch.setattr("desktop_app.cli.voices.download", None)
    model, *options = arguments
    for command in ("write", model), ("score", model, prose_file):
        status, output, errors = understudy(*command, *options)
        assert (status, output) == (1, "") and message in errors


def test_copied_spans_count_code_points(result, tmp_path):
    line = "Naïve 🙂 sailors always said that the old boat would come home by itself.\n"
    file = tmp_path / "refrain.txt"
    file.write_text(line * 60, "utf-8")
    result("train", file, "--name", "Parrot", "--steps", 150, "--seed", 0, "--verbatim")
    options = "write", "Parrot", "--temperature", 0, "--repetition-penalty", 1, "--length", 150
    written = result(*options)
    [text] = written["texts"]
    [spans] = written["copied"]
    assert spans[0]["source"] == "refrain.txt" and spans[0]["end"] > 100
    assert all(text[span["start"] : span["end"]] in line * 60 for span in spans)
    assert result(*options, "--avoid-copying")["copied"] == [[]]


def test_read_prints_the_text_and_reports_what_it_left_out(understudy, tmp_path):
    folder = tmp_path / "texts"
    folder.mkdir()
    (folder / "a.jsonl").write_text('{"text": "one two"}\n{"text": "thr\n{"text": "five six"}\n')
    (folder / "empty.txt").touch()
    status, output, errors = understudy("read", folder)
    assert (status, output.split()) == (0, ["one", "two", "five", "six"])
    assert "a.jsonl" in errors and "empty.txt" in errors


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", INPUTS / "refused/empty.txt", "--name", "A"], "empty.txt” is empty"),
        (["train", INPUTS / "refused/one-word.txt", "--name", "A"], "one-word.txt"),
        (["train", INPUTS / "refused/picture.txt", "--name", "A"], "picture.txt"),
        (["train", "missing.txt", "--name", "A"], "missing.txt"),
        (["train", "--name", "A"], "at least one file"),
        (["train", "a.txt", "--name", "manual"], "already a model"),
        (["train", "a.txt", "--name", "../A"], "cannot contain"),
        (["train", "a.txt", "--name", "A", "--time", "soon"], "not a time"),
        (["train", "a.txt", "--name", "A", "--time", "0"], "at least"),
        (["train", "--resume", "Manual", "--width", "64"], "keeps its base, preset"),
        (["train", "a.txt", "--name", "A", "--base", "gpt2", "--width", "64"], "its own shape"),
        (["write", "Manual", "--extent", "endless", "--json"], "Endless"),
        (["import", INPUTS / "refused/picture.txt"], "damaged"),
        (["write", "Nobody"], "no model"),
        (["write", INPUTS / "refused/picture.txt"], "damaged"),
        (["write", "Manual", "--temperature", "nan"], "temperature"),
        (["score", "Manual", INPUTS / "refused/empty.txt"], "empty"),
        (["dance"], "invalid choice"),
    ],
)
def test_a_mistake_gets_one_clear_line(understudy, model_name, arguments, cause):
    status, output, errors = understudy(*arguments)
    assert (status, output, errors.count("\n")) == (1, "", 1) and cause in errors


@pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGKILL", "running"), ("SIGINT", "stopped")])
def test_a_run_that_is_ended_from_outside_writes_and_resumes(result, prose_file, name, status):
    arguments = ["train", prose_file, "--name", "Cut", "--steps", "200"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as process:
        while not Library().models() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(getattr(signal, name))
    assert result("models")[0]["status"] == status
    assert result("write", "Cut", "--length", 20)["texts"][0]
    assert result("train", "--resume", "Cut")["steps"] == 200


INTERRUPTED_AT_IMPORT = """
import signal, sys
module = sys.argv.pop(1)
sys.addaudithook(lambda e, a: e == "import" and a[0] == module and signal.raise_signal(2))
from desktop_app.__main__ import main
sys.exit(main())
"""


@pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")
@pytest.mark.parametrize(
    ("module", "arguments"),
    [("argparse", ["models"]), ("torch.nn", ["write", "Manual"]), ("PySide6", [])],
)
def test_ctrl_c_during_start_up_prints_nothing(model_name, module, arguments):
    command = [sys.executable, "-c", INTERRUPTED_AT_IMPORT, module, *arguments]
    done = subprocess.run(command, capture_output=True, preexec_fn=_hear_ctrl_c, timeout=60)
    assert (done.returncode, done.stderr) == (130, b"")


def _hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A test run in the background ignores it.


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_ctrl_c_during_a_long_list_prints_the_items_so_far(understudy, monkeypatch, options):
    from engine.writing.writer import Writer

    def interrupting(*arguments, write=Writer.write, **named):
        for event in write(*arguments, **named):
            yield event
            if isinstance(event, Piece) and event.index == 6:
                signal.raise_signal(signal.SIGINT)

    assert understudy("train", SAMPLE_TEXT, "--name", "Inns", "--steps", 30)[0] == 0
    monkeypatch.setattr(Writer, "write", interrupting)
    status, output, _ = understudy("write", "Inns", "--count", 100_000, *options)
    items = json.loads(output)["texts"] if options else output.splitlines()
    assert status == 130 and len(set(items)) == 7


def test_output_is_utf8_in_any_locale_and_needs_no_torch():
    story = INPUTS / "same-story" / "expected.txt"
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(
        [*COMMAND, "read", story], capture_output=True, env=environment, check=True
    )
    assert done.stdout.decode().split() == story.read_text(encoding="utf-8").split()
    assert b"torch" not in done.stderr and b"PySide6" not in done.stderr
