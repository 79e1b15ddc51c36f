"""Brings a model file into the library."""

import shutil
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from engine.bases.catalogue import stored_path
from engine.bases.store import BaseRef, dump_base, embedded_identity
from engine.events import Transfer
from engine.files import atomic_write, flush_to_disk
from engine.library.model_file import ModelFile, load_model
from engine.library.shelf import Library, training_folder
from engine.storage.header import new_model_id


def import_model(source: Path, name: str, library: Library | None = None) -> Generator[Transfer]:
    """Copy a model in. Closing this before its last event leaves the library as it was."""
    library = library or Library()
    library.check_name(name)
    yield Transfer(0, 3)
    load_model(source)  # Only a model that works gets in.
    yield Transfer(1, 3)
    file = ModelFile.read(source)
    file = replace(file, record=replace(file.record, id=new_model_id()))
    with library.hold(library.check_name(name)), ExitStack() as pending:
        path = library.check_name(name)  # Another copy of the app may have taken it meanwhile.
        temporary = pending.enter_context(atomic_write(path))
        _extract_base(file, pending).dump(temporary)
        flush_to_disk(temporary)
        yield Transfer(2, 3)
        shutil.rmtree(training_folder(path), ignore_errors=True)  # It would be another's text.
    yield Transfer(3, 3)


def _extract_base(file: ModelFile, pending: ExitStack) -> ModelFile:
    """Take out an embedded base. It is stored, for other models to share, when `pending` closes."""
    if not (file.base and file.base.embedded):
        return file
    identity = embedded_identity(file.base)
    if not stored_path(identity).exists():
        temporary = pending.enter_context(atomic_write(stored_path(identity)))
        dump_base(temporary, replace(file.config, item_end_id=None), file.base.embedded)
        flush_to_disk(temporary)
    return replace(file, base=BaseRef(identity, file.base.title))
