"""Takes a model out of the library. An export holds neither its training text nor any path."""

import os
from collections.abc import Generator
from dataclasses import replace as changed
from pathlib import Path

from engine.bases.store import read_base
from engine.errors import UnderstudyError
from engine.events import Transfer
from engine.library.formats import hf
from engine.library.formats.standard import standardise
from engine.library.model_file import ModelFile, load_model
from engine.settings import EXPORT_FORMATS, require_choice


def export(
    model: Path, destination: Path, format_name: str = "understudy", replace: bool = False
) -> Generator[Transfer, None, None]:
    """Nothing is written before the last step, so closing this cancels it."""
    require_choice("format", format_name, EXPORT_FORMATS)
    _require_free(destination, format_name, replace)
    yield Transfer(0, 2)
    if format_name == "understudy":
        file = _self_contained(ModelFile.read(model))
    else:
        standard = standardise(load_model(model), format_name)
    yield Transfer(1, 2)
    _require_free(destination, format_name, replace)
    if format_name == "understudy":
        file.write(destination)
    elif format_name == "hf":
        hf.write_hf(standard, destination)
    else:
        from engine.library.formats.llama_cpp import write_gguf  # Slow to import.

        write_gguf(standard, destination, model.stem)
    yield Transfer(2, 2)


def _self_contained(file: ModelFile) -> ModelFile:
    if file.record.status == "running":  # Its run does not travel with it.
        file = changed(file, record=changed(file.record, status="stopped"))
    if file.base and not file.base.carried:
        file = changed(file, base=changed(file.base, carried=read_base(file.base)[1]))
    return file


def _require_free(destination: Path, format_name: str, replace: bool) -> None:
    if not os.path.lexists(destination):
        return
    if destination.is_dir() != (format_name == "hf"):
        kind = "folder" if destination.is_dir() else "file"
        raise UnderstudyError(f"There is a {kind} called “{destination}”. Choose another name.")
    if format_name == "hf":
        names = {path.name for path in destination.glob("[!.]*")}
        if not names:
            return
        if not names <= set(hf.FILES):
            raise UnderstudyError(f"“{destination}” holds other files. Choose a new folder.")
    if not replace:
        raise UnderstudyError(f"“{destination}” exists already, and has been left as it is.")
