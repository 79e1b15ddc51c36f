"""The `understudy` command: a subcommand, or the window."""

import sys
from pathlib import Path

COMMANDS = ("train", "write", "score", "read", "models", "export", "import")


def main() -> int:
    arguments = sys.argv[1:]
    first = arguments[0] if arguments else None
    if first is None or (len(arguments) == 1 and first not in COMMANDS and Path(first).is_file()):
        from desktop_app.app import run

        return run(Path(first) if first else None)
    from desktop_app.cli.main import run_command

    return run_command(arguments)


if __name__ == "__main__":
    sys.exit(main())
