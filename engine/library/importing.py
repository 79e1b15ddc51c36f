"""Brings a model file into the library."""

import shutil
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

from engine.bases.store import adopt
from engine.events import Transfer
from engine.library.model_file import ModelFile, load_model
from engine.library.shelf import Library, training_folder


def import_model(
    source: Path, name: str, library: Library | None = None
) -> Generator[Transfer, None, None]:
    """A base that the file carries is stored apart, where other models can share it."""
    library = library or Library()
    library.check_name(name)
    yield Transfer(0, 2)
    load_model(source)  # Only a model that works gets in.
    yield Transfer(1, 2)
    file = ModelFile.read(source)
    with library.hold(library.check_name(name)):
        path = library.check_name(name)  # Another copy of the app may have taken it meanwhile.
        if file.base and file.base.carried:
            file = replace(file, base=adopt(file.base, replace(file.config, item_end=None)))
        shutil.rmtree(training_folder(path), ignore_errors=True)  # It would be another's text.
        file.write(path)
    yield Transfer(2, 2)
