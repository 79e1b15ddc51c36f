"""The `understudy` command: a subcommand, or the window."""

import os
import sys
from pathlib import Path

from desktop_app.interrupts import exit_on_interrupt

COMMANDS = ("train", "write", "score", "read", "models", "bases", "export", "import", "doctor")


def wants_window(arguments: list[str]) -> bool:
    """Tell files to open from a command. A missing file counts: a file manager has no console."""
    if any(each.startswith("-") for each in arguments):
        return False
    if not arguments:
        return True
    first = arguments[0]
    is_bare_word = "." not in first and Path(first).name == first  # Perhaps a mistyped command.
    return first not in COMMANDS and (not is_bare_word or os.path.lexists(first))


def main() -> int:
    exit_on_interrupt()
    for name in "stdout", "stderr":  # A windowed build has neither, and libraries assume both.
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    arguments = sys.argv[1:]
    if wants_window(arguments):
        from desktop_app.ui.app import run

        return run([Path(each) for each in arguments])
    from desktop_app.cli.main import run_command

    return run_command(arguments)


if __name__ == "__main__":
    sys.exit(main())
