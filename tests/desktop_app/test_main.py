import subprocess
import sys
from pathlib import Path

import pytest

from desktop_app.__main__ import COMMANDS, wants_window
from desktop_app.cli import main
from engine.library.shelf import Library


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], True),
        (["notes"], True),
        (["missing.txt"], True),
        (["gone/notes"], True),
        (["a.understudy", "notes", "b.txt"], True),
        (["models"], False),
        (["read", "notes"], False),
        (["trian", "notes"], False),
        (["--help"], False),
        (["a.txt", "--name", "A"], False),
    ],
)
def test_files_open_the_window_and_words_are_commands(arguments, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "notes", "models":
        Path(name).touch()
    assert wants_window(arguments) == expected


def test_every_command_is_known_before_the_command_line_is_imported():
    assert set(COMMANDS) == set(main.COMMANDS)


def test_a_command_runs_with_no_console(trained_library):
    script = (
        "import sys; sys.stdout = sys.stderr = None\n"
        "from desktop_app.__main__ import main; sys.exit(main())"
    )
    subprocess.run(
        [sys.executable, "-c", script, "import", trained_library.find("Manual")], check=True
    )
    assert [model.name for model in Library().models()] == ["Manual"]


def test_wildcards_need_no_shell(tmp_path, capsys):
    folder = tmp_path / "drafts [old]"
    folder.mkdir()
    for name, text in ("b.txt", "Second."), ("a.txt", "First."), ("c.md", "Neither."):
        (folder / name).write_text(text, "utf-8")
    assert main.run_command(["read", str(folder / "*.txt")]) == 0
    assert capsys.readouterr().out.split() == ["First.", "Second."]
    assert main.run_command(["read", str(folder / "*.pdf")]) == 1
    assert "*.pdf" in capsys.readouterr().err


def test_a_reader_that_leaves_early_is_no_error(prose_file):
    command = [sys.executable, "-m", "desktop_app", "read", prose_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
