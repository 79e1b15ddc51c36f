"""Proves a built bundle: it reads each format, trains, writes and opens its window."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pydoc_data.topics import topics

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "dist" / "understudy" / ("understudy.exe" if os.name == "nt" else "understudy")
STORIES = ROOT / "tests" / "inputs" / "same-story"


def require(condition: object, claim: str) -> None:
    if not condition:
        sys.exit(f"Not true of the bundle: {claim}")
    print(f"Proved: {claim}")


def understudy(*arguments: str | Path) -> str:
    return subprocess.check_output([PROGRAM, *arguments], encoding="utf-8")


@contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def prove_commands(text: Path) -> None:
    stories = {understudy("read", path).strip() for path in STORIES.iterdir()}
    expected = (STORIES / "expected.txt").read_text(encoding="utf-8").strip()
    require(stories == {expected}, "it reads the same story from every format")
    trained = json.loads(understudy("train", text, "--name", "Proof", "--time", "8s", "--json"))
    require(trained["bits_per_byte"] < 3.5, f"it learns ({trained['bits_per_byte']:.2f} bpb)")
    [written] = json.loads(understudy("write", "Proof", "--length", "200", "--json"))["texts"]
    require(len(written) >= 200, "it writes")


def prove_window(text: Path) -> None:
    """Have the window write into a file and save it, with real key presses."""
    with running("Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24") as server:
        assert server.stdout
        os.environ |= {"DISPLAY": f":{server.stdout.readline().strip()}", "QT_QPA_PLATFORM": "xcb"}
        text.write_text("A value is ", encoding="utf-8")
        with running(PROGRAM, text):
            search = ["search", "--sync", "--onlyvisible", "--name", "Understudy$"]
            subprocess.run(["xdotool", *search, "windowfocus"], check=True, timeout=60)
            deadline = time.monotonic() + 60
            while text.stat().st_size < 100 and time.monotonic() < deadline:
                keys = ["key", "ctrl+Return", "sleep", "2", "key", "ctrl+s", "sleep", "0.5"]
                subprocess.run(["xdotool", *keys], check=True)
    require(text.stat().st_size >= 100, "its window opens on an X server, writes and saves")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["UNDERSTUDY_HOME"] = folder
        text = Path(folder) / "text.txt"
        text.write_text(topics["types"] + topics["specialnames"], encoding="utf-8")
        prove_commands(text)
        if sys.platform != "linux":
            print(f"The window is proved only on Linux. Open {PROGRAM} to see it.")
        elif shutil.which("Xvfb") and shutil.which("xdotool"):
            prove_window(text)
        else:
            sys.exit("Install Xvfb and xdotool, which are needed to prove the window.")


if __name__ == "__main__":
    main()
