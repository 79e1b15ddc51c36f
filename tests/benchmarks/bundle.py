"""The Linux bundle's size, and the time from its launch until its window is painted.

python -m tests.benchmarks.bundle
"""

import mmap
import statistics
import tempfile
import time
from pathlib import Path

from tests.bundle.program import BUNDLE, Program, wait
from tests.bundle.screen import virtual_screen

LAUNCHES = 7


def launch_seconds(app, pixels):
    def is_painted():  # The empty screen is black, and the window is mostly light.
        sampled = pixels[::4001]
        return sum(value > 200 for value in sampled) > len(sampled) / 3

    wait(lambda: not is_painted())
    started = time.perf_counter()
    with app.window():
        wait(is_painted, pause=0.005)
        return time.perf_counter() - started


def main():
    print(f"Size: {sum(path.lstat().st_size for path in BUNDLE.rglob('*')) / 1e6:.0f} MB")
    with tempfile.TemporaryDirectory() as folder, virtual_screen("-fbdir", folder) as screen:
        app = Program(Path(folder) / "home")
        app.environment["DISPLAY"] = screen.display
        with Path(folder, "Xvfb_screen0").open("r+b") as frame:
            pixels = mmap.mmap(frame.fileno(), 0)
        first, *later = (launch_seconds(app, pixels) for _ in range(1 + LAUNCHES))
    print(f"First launch: {first:.2f} s")
    print(f"Later launches: median {statistics.median(later):.2f} s, longest {max(later):.2f} s")


if __name__ == "__main__":
    main()
