"""The commands about saved models: `score`, `models`, `export` and `import`."""

from argparse import Namespace
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict

from desktop_app.cli.console import print_json, tell
from desktop_app.cli.voices import prepare_voices
from desktop_app.interrupts import stop_on_interrupt
from engine.events import Transfer
from engine.library.record import read_record
from engine.library.shelf import Library, SavedModel
from engine.library.vocabulary import describe_vocabulary
from engine.settings import WritingSettings
from engine.text.reading import read_verbatim


def score(options: Namespace) -> None:
    path = Library().find(options.model)
    WritingSettings(voice=options.voice)  # It checks the range.
    if options.with_base is not None:
        read_verbatim(options.file)  # A bad file is refused before a download.
    blend = prepare_voices(path, options)

    from engine.training.scoring import score_file

    result = score_file(
        path,
        options.file,
        options.device,
        with_base=options.with_base,
        blend=blend,
        voice=options.voice,
        notify=tell,
    )
    if options.json:
        print_json(asdict(result))
    else:
        print(f"{result.bits_per_byte:.4f} bits per byte over {result.bytes:,} bytes")


def list_models(options: Namespace) -> None:
    models = Library().models()
    if options.json:
        print_json([_as_json(model) for model in models])
    else:
        for model in models:
            print(f"{model.name}\t{_describe(model)}")


def _as_json(model: SavedModel) -> dict[str, object]:
    row: dict[str, object] = {"name": model.name, "path": str(model.path)}
    if model.record is None:
        return row | {"problem": model.problem}
    return row | {key: value for key, value in asdict(model.record).items() if key != "curve"}


def _describe(model: SavedModel) -> str:
    record = model.record
    if record is None:
        return model.problem
    verdict = record.verdict if record.status == "finished" else "Unfinished"
    return f"{record.bits_per_byte:.3f} bits per byte, {record.seconds:.0f} s. {verdict}"


def _run_transfer(steps: Generator[Transfer]) -> None:
    """Run an export or an import. Ctrl+C cancels it and clears up, unless it has finished."""
    with stop_on_interrupt() as stop, closing(steps):
        for progress in steps:
            if stop.is_set() and progress.done < progress.total:
                raise KeyboardInterrupt


def export(options: Namespace) -> None:
    path = Library().find(options.model)

    from engine.library import export

    _run_transfer(export.export(path, options.destination, options.format, replace=options.replace))
    print(f"Exported “{path.stem}” to “{options.destination}”.")
    tell(describe_vocabulary(path))


def import_model(options: Namespace) -> None:
    read_record(options.file)  # Refuses a damaged file before torch is imported.
    name = Library().suggest_name(options.file.stem) if options.name is None else options.name

    from engine.library import importing

    _run_transfer(importing.import_model(options.file, name))
    print(f"Imported “{name}”.")
