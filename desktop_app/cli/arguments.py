"""The commands and their options."""

import argparse
import re
from pathlib import Path
from typing import NoReturn, get_args

from engine import __version__
from engine.bases.catalogue import BASES, LARGE_BASE
from engine.errors import UnderstudyError
from engine.settings import DEVICES, EXPORT_FORMATS, EXTENTS, PRESETS, WritingSettings
from engine.text.corpus import Form

_SECONDS_PER_UNIT = {"": 1, "s": 1, "m": 60, "h": 3600}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UnderstudyError(f"{message} (see {self.prog} --help)")


def _parse_duration(text: str) -> float:
    if match := re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([smh]?)", text.strip().lower()):
        return float(match[1]) * _SECONDS_PER_UNIT[match[2]]
    raise argparse.ArgumentTypeError(f"“{text}” is not a time such as 90s, 10m or 2h")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="understudy",
        description="Train a small GPT on your own writing, then write with it.",
        epilog="With no command, or with only a text or model file, the window opens.",
    )
    parser.add_argument("--version", action="version", version=f"Understudy {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    train = commands.add_parser("train", help="train a model on files and folders")
    write = commands.add_parser("write", help="write with a model")
    score = commands.add_parser("score", help="score a model on a file, in bits per byte")
    read = commands.add_parser("read", help="print the text as training sees it")
    models = commands.add_parser("models", help="list the saved models")
    bases = commands.add_parser("bases", help="list the pretrained models on disk, or remove one")
    export = commands.add_parser("export", help="save a model for another computer or program")
    import_ = commands.add_parser("import", help="add a model file to the library")
    commands.add_parser("doctor", help="test and time this computer's devices")
    train.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    read.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    for command in (write, score, export):
        command.add_argument("model", metavar="MODEL", help="a name, or a model file's path")
    score.add_argument("file", type=Path, metavar="FILE")
    export.add_argument("destination", type=Path, metavar="DEST", help="a file, or a folder for hf")
    export.add_argument("--format", choices=EXPORT_FORMATS, default=EXPORT_FORMATS[0])
    export.add_argument("--replace", action="store_true", help="if DEST exists")
    import_.add_argument("file", type=Path, metavar="FILE")
    import_.add_argument("--name", help="in the library (default: the file's)")
    bases.add_argument("--remove", metavar="BASE", help="its name, title or id")
    _add_training_options(train)
    _add_writing_options(write)
    for command in (write, score):
        _add_voice_options(command)
    for command in (train, read):
        _add_reading_options(command)
    for command in (train, write):
        command.add_argument("--seed", type=int, metavar="N", help="makes the result repeatable")
    for command in (train, write, score):
        command.add_argument("--device", choices=DEVICES, default="auto")
    for command in (train, write, score, models, bases):
        command.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _add_reading_options(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("reading")
    group.add_argument("--verbatim", action="store_true", help="do not tidy or look for lists")
    group.add_argument("--form", choices=get_args(Form), help="continuous text, or a kind of list")
    group.add_argument("--encoding", help="instead of the detected one")
    group.add_argument("--column", help="the text column of CSV or JSON Lines")


def _add_training_options(train: argparse.ArgumentParser) -> None:
    model = train.add_mutually_exclusive_group(required=True)
    model.add_argument("--name", help="of the new model")
    model.add_argument("--resume", metavar="MODEL", help="finish, train longer, or add texts")
    budget = train.add_mutually_exclusive_group()
    budget.add_argument("--time", type=_parse_duration, help="such as 90s, 10m or 2h (default: 1m)")
    budget.add_argument("--steps", type=int, metavar="N", help="plan without the clock")
    sizes = ", ".join(f"{name} ({base.size / 1e6:,.0f} MB)" for name, base in BASES.items())
    train.add_argument(
        "--base",
        help=f"tune a pretrained model: a folder, a Hugging Face id, {sizes}",
    )
    advanced = train.add_argument_group("advanced (chosen for you unless given)")
    advanced.add_argument("--preset", choices=PRESETS)
    for size in ("layers", "heads", "width", "context"):
        advanced.add_argument(f"--{size}", type=int, metavar="N")
    advanced.add_argument("--dropout", type=float, metavar="RATE")
    advanced.add_argument("--no-bias", action="store_true", help="for subword-gpt")


def _add_voice_options(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("voice (for a model that was tuned from a base)")
    group.add_argument(
        "--with",
        dest="with_base",
        metavar="BASE",
        help=f"a larger base that writes in MODEL's voice, such as {LARGE_BASE}"
        f" (a download of {BASES[LARGE_BASE].size / 1e6:,.0f} MB)",
    )
    group.add_argument(
        "--voice",
        type=float,
        default=WritingSettings().voice,
        metavar="STRENGTH",
        help="0 is the untouched base, and 1 the default",
    )
    group.add_argument(
        "--blend", action="append", default=[], metavar="MODEL", help="another voice; repeatable"
    )


def _add_writing_options(write: argparse.ArgumentParser) -> None:
    defaults = WritingSettings()
    write.add_argument(
        "--prompt", default="", metavar="TEXT", help="to continue, or to start items"
    )
    amount = write.add_mutually_exclusive_group()
    amount.add_argument("--length", type=int, default=defaults.length, metavar="CHARACTERS")
    amount.add_argument("--extent", choices=EXTENTS[1:], default=defaults.extent)
    write.add_argument("--count", type=int, metavar="N", help="continuations, or items of a list")
    write.add_argument("--longest-item", type=int, metavar="CHARACTERS")
    write.add_argument("--stop", default="", metavar="TEXT", help="end just before this text")
    write.add_argument("--avoid-copying", action="store_true", help="of the training text")
    write.add_argument("--new-words", action="store_true", help="let prose from scratch invent")
    sampling = write.add_argument_group("sampling")
    sampling.add_argument("--top-k", type=int, metavar="K", help="only the K likeliest tokens")
    for name, metavar, about in (
        ("temperature", "T", "0 always takes the likeliest token"),
        ("top-p", "P", "only the likeliest tokens that add up to P"),
        ("min-p", "P", "only tokens at least P times as likely as the best"),
        ("repetition-penalty", "R", "for each word of a repeated phrase; 1 is none"),
    ):
        default = getattr(defaults, name.replace("-", "_"))
        text = f"{about} (default: {default or 'to suit the model'})"
        sampling.add_argument(f"--{name}", type=float, default=default, metavar=metavar, help=text)
