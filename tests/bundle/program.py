"""Runs the built bundle as someone who has nothing else of the project."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Another copy to test, such as an installed one, and a program that is to start each command.
BUNDLE = Path(os.environ.get("UNDERSTUDY_BUNDLE", ROOT / "dist" / "understudy"))
LAUNCHER = [launcher] if (launcher := os.environ.get("UNDERSTUDY_LAUNCHER")) else []

WINDOWED = CONSOLE = BUNDLE / "understudy"
if sys.platform == "win32":
    WINDOWED, CONSOLE = BUNDLE / "understudy.exe", BUNDLE / "understudy-cli.exe"
elif sys.platform == "darwin":
    WINDOWED = CONSOLE = BUNDLE.with_name("Understudy.app") / "Contents/MacOS/understudy"


def wait(condition, seconds=120, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(pause)
    return found


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Program:
    def __init__(self, home):
        self.home, self.data = home, home / "data"
        home.mkdir(exist_ok=True)
        # Windows cannot do without its variables. Elsewhere, not even the locale is passed on.
        kept = ("",) if sys.platform == "win32" else ("HF_HUB_", "HTTPS_PROXY")
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if name.upper().startswith(kept) and not name.startswith("QT_")
        } | {"HOME": str(home), "UNDERSTUDY_HOME": str(self.data)}
        self.environment.setdefault("PATH", "/usr/bin:/bin")

    def run(self, *arguments, program=CONSOLE):
        command = [*LAUNCHER, program, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, encoding="utf-8", timeout=900
        )

    def output(self, *arguments, program=CONSOLE):
        done = self.run(*arguments, program=program)
        assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.output(*arguments, "--json"))

    def window(self, *arguments):
        return running(*LAUNCHER, WINDOWED, *arguments, env=self.environment)

    def model(self, name):
        return self.data / "models" / f"{name}.understudy"
