"""Sets Understudy up in .venv, and then starts, tests, checks or builds it.

python run.py [ARGUMENTS]   the app, or its command line
python run.py test|lint|build|package|benchmark [ARGUMENTS]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

TASKS = {
    "test": [["python", "-m", "pytest"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    "build": [
        ["pyinstaller", "--noconfirm", "--log-level=WARN", "resources/packaging/understudy.spec"],
        ["python", "-m", "pytest", "--exitfirst", "tests/bundle"],
    ],
    "package": [["python", "-m", "resources.packaging.package"]],
    "benchmark": [["python", "-m", "tests.benchmarks"]],
}


def set_up(development: bool) -> None:
    """Install what pyproject.toml asks for, unless this version of it is installed already."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / ("installed-for-development" if development else "installed")
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Setting up. The first time takes a few minutes.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    project = ".[dev]" if development else "."
    run(["python", "-m", "pip", "install", "--quiet", "--editable", project], ROOT)
    for installed in stamp, ENVIRONMENT / "installed":
        installed.write_text(wanted)


def run(command: list[str], folder: Path | None) -> None:
    program, *arguments = command
    process = subprocess.Popen([PYTHON.with_stem(program), *arguments], cwd=folder)
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:  # The program gets it too, and may have a model to save.
            continue
    if process.returncode:
        sys.exit(process.returncode)


def main() -> None:
    if sys.version_info < (3, 14):  # noqa: UP036
        sys.exit("Understudy needs Python 3.14 or later.")
    arguments = sys.argv[1:]
    task = TASKS.get(arguments[0]) if arguments else None
    set_up(development=task is not None)
    if task is None:
        run(["understudy", *arguments], None)
        return
    for command in task[:-1]:
        run(command, ROOT)
    run([*task[-1], *arguments[1:]], ROOT)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
