"""Runs a command, and turns any failure into one line and a status."""

import errno
import os
import sys

from desktop_app.cli import bases, doctor, models, reading, training, writing
from desktop_app.cli.arguments import build_parser
from desktop_app.cli.console import tell, use_utf8
from desktop_app.interrupts import INTERRUPTED
from engine.errors import UnderstudyError, summary

# Each imports torch only after its quick checks have passed.
COMMANDS = {
    "train": training.train,
    "write": writing.write,
    "read": reading.read,
    "score": models.score,
    "models": models.list_models,
    "bases": bases.bases,
    "export": models.export,
    "import": models.import_model,
    "doctor": doctor.doctor,
}


def _is_closed_pipe(error: Exception) -> bool:
    """Recognise a closed pipe, which Windows reports as an invalid argument."""
    codes = (errno.EPIPE, errno.EINVAL) if os.name == "nt" else (errno.EPIPE,)
    return isinstance(error, OSError) and error.errno in codes and error.filename is None


def run_command(arguments: list[str]) -> int:
    use_utf8()
    try:
        options = build_parser().parse_args(arguments)
        COMMANDS[options.command](options)
        sys.stdout.flush()
    except UnderstudyError as error:
        tell(f"understudy: {error}")
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if _is_closed_pipe(error):  # The reader has had enough, as `head` does.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        if sys.flags.dev_mode:
            raise
        tell(f"understudy: Something unexpected went wrong: {summary(error)}")
    else:
        return 0
    return 1
