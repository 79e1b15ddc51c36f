"""Takes a model out of the library. An export holds neither its training text nor any path."""

import dataclasses
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from engine.bases.names import known_bases
from engine.bases.store import ensure_base
from engine.errors import UnderstudyError
from engine.events import Transfer
from engine.files import atomic_write, flush_to_disk
from engine.library.formats import hf
from engine.library.formats.export_model import to_export_model
from engine.library.model_file import ModelFile, load_model
from engine.settings import EXPORT_FORMATS, require_choice

_LOCAL_BASE = "a local model"  # In the library, its title is the name of the user's folder.


def export(
    model: Path, destination: Path, format_name: str = "understudy", replace: bool = False
) -> Generator[Transfer]:
    """Write a model out. Closing this before its last event leaves `destination` as it was."""
    require_choice("format", format_name, EXPORT_FORMATS)
    _require_free(destination, format_name, replace)
    yield Transfer(0, 3)
    write = _prepare(model, format_name)
    yield Transfer(1, 3)
    with _pending_files(destination, format_name) as temporaries:
        write(*temporaries)
        for temporary in temporaries:
            flush_to_disk(temporary)
        yield Transfer(2, 3)
        _require_free(destination, format_name, replace)  # Something may have come meanwhile.
    yield Transfer(3, 3)


def _prepare(model: Path, format_name: str) -> Callable[..., None]:
    """Load and convert the model. Returns what writes it, given a path for each of its files."""
    if format_name == "understudy":
        return _self_contained(ModelFile.read(model)).dump
    converted = to_export_model(load_model(model), format_name)
    if format_name == "hf":
        return partial(hf.write_hf, converted)
    from engine.library.formats.llama_cpp import write_gguf  # Slow to import.

    return partial(write_gguf, converted)


@contextmanager
def _pending_files(destination: Path, format_name: str) -> Iterator[list[Path]]:
    """Give temporary files, none of which takes its place until all are written."""
    is_folder = format_name == "hf"
    targets = [destination / name for name in hf.FILES] if is_folder else [destination]
    with ExitStack() as stack:
        if is_folder and not destination.exists():
            stack.callback(_remove_if_empty, destination)
        yield [stack.enter_context(atomic_write(target)) for target in targets]


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _self_contained(file: ModelFile) -> ModelFile:
    """Embed the base, and take out what belongs to this computer."""
    record = file.record
    base = file.base
    if record.status == "running":  # Its run does not travel with it.
        record = dataclasses.replace(record, status="stopped")
    if base and base.title not in {known.title for known in known_bases()}:
        record = dataclasses.replace(record, base=_LOCAL_BASE)
    if base and not base.embedded:
        _, tensors = ensure_base(base)
        base = dataclasses.replace(base, embedded=tensors)
    return dataclasses.replace(file, record=record, base=base)


def _require_free(destination: Path, format_name: str, replace: bool) -> None:
    if not os.path.lexists(destination):
        return
    if destination.is_dir() != (format_name == "hf"):
        kind = "folder" if destination.is_dir() else "file"
        raise UnderstudyError(f"There is a {kind} called “{destination}”. Choose another name.")
    if format_name == "hf":
        if not any(destination.glob("[!.]*")):
            return
        if not hf.is_export(destination):
            raise UnderstudyError(
                f"“{destination}” holds other files than an export from Understudy."
                " Choose a new folder."
            )
    if not replace:
        raise UnderstudyError(f"“{destination}” exists already, and has been left as it is.")
