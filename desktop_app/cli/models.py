"""The commands about saved models: `score`, `models`, `export` and `import`."""

from argparse import Namespace
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict

from desktop_app.cli.console import print_json, tell
from desktop_app.interrupts import stop_on_interrupt
from engine.events import Transfer
from engine.library.record import read_record
from engine.library.shelf import Library
from engine.library.vocabulary import describe_vocabulary


def score(options: Namespace) -> None:
    path = Library().find(options.model)

    from engine.training.scoring import score_file

    result = score_file(path, options.file, options.device)
    if options.json:
        print_json(asdict(result))
    else:
        print(f"{result.bits_per_byte:.4f} bits per byte over {result.bytes:,} bytes")


def models(options: Namespace) -> None:
    rows = []
    for model in Library().models():
        row: dict[str, object] = {"name": model.name, "path": str(model.path)}
        if record := model.record:
            row |= {key: value for key, value in asdict(record).items() if key != "curve"}
            about = f"{record.bits_per_byte:.3f} bits per byte, {record.seconds:.0f} s. "
            about += record.verdict if record.status == "finished" else "Unfinished"
        else:
            row["problem"] = about = model.problem
        rows.append(row)
        if not options.json:
            print(f"{model.name}\t{about}")
    if options.json:
        print_json(rows)


def _transfer(steps: Generator[Transfer, None, None]) -> None:
    """Run it. Ctrl+C cancels it and clears up, unless it has finished."""
    with stop_on_interrupt() as stop, closing(steps):
        for progress in steps:
            if stop.is_set() and progress.done < progress.total:
                raise KeyboardInterrupt


def export(options: Namespace) -> None:
    path = Library().find(options.model)

    from engine.library import export

    _transfer(export.export(path, options.destination, options.format, options.replace))
    print(f"Exported “{path.stem}” to “{options.destination}”.")
    tell(describe_vocabulary(path))


def import_file(options: Namespace) -> None:
    read_record(options.file)
    name = Library().suggest_name(options.file.stem) if options.name is None else options.name

    from engine.library.importing import import_model

    _transfer(import_model(options.file, name))
    print(f"Imported “{name}”.")
