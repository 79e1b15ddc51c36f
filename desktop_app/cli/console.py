"""What the commands print."""

import io
import json
import sys


def use_utf8() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_json(result: object) -> None:
    print(json.dumps(result, ensure_ascii=False))


def tell(message: str) -> None:
    """Print one line to standard error. This never stops the work, even if nobody is listening."""
    line = "".join(letter if letter.isprintable() else " " for letter in message)
    try:
        print(line, file=sys.stderr, flush=True)
    except OSError:
        sys.stderr = io.StringIO()


class PercentReport:
    """Tells a caption at its first call, and then each tenth of the work as it is done."""

    def __init__(self, caption: str) -> None:
        self._caption = caption
        self._tenths = -1

    def __call__(self, fraction: float) -> None:
        if self._tenths < 0:
            tell(self._caption)
        tenths = int(10 * fraction)
        if tenths > self._tenths:
            self._tenths = tenths
            tell(f"{10 * tenths:6}%")
