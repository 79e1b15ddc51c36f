"""The library's slow work, as generators for a worker. Their imports are slow too."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFile

from engine.errors import UnderstudyError
from engine.events import Sample, Transfer

if TYPE_CHECKING:
    from engine.library.shelf import Library, SavedModel

Named = Generator[Transfer | str, None, None]  # Progress, and then the name of a model.


@dataclass(frozen=True)
class Belongings:
    """What a model has on disk, beyond what the listing tells."""

    size: int = 0
    kept_size: int = 0  # Of its training folder.
    sources: tuple[str, ...] = ()
    samples: tuple[Sample, ...] = ()


class _NoTrashError(Exception):
    pass


def library() -> Library:
    from engine.library.shelf import Library

    return Library()


def listing() -> Generator[list[SavedModel], None, None]:
    shelf = library()
    with suppress(OSError):  # Only a folder that exists can be watched.
        shelf.folder.mkdir(parents=True, exist_ok=True)
    yield shelf.models()


def interrupted() -> Generator[SavedModel, None, None]:
    yield from library().interrupted()


def belongings(model: Path) -> Generator[Belongings, None, None]:
    from engine.library.shelf import training_folder
    from engine.library.stored_text import load_samples, source_names

    sources: tuple[str, ...] = ()
    with suppress(UnderstudyError):  # Training and writing report a damaged text, where it matters.
        sources = tuple(dict.fromkeys(source_names(model)))
    kept = sum(map(_size, training_folder(model).glob("[!.]*")))
    yield Belongings(_size(model), kept, sources, tuple(load_samples(model)))


def _size(path: Path) -> int:
    return QFile(path).size()  # 0 for a file that has gone meanwhile.


def rename(name: str, new_name: str) -> Named:
    library().rename(name, new_name)
    yield new_name


def duplicate(name: str) -> Named:
    new_name = library().suggest_name(f"{name} copy")
    yield from library().duplicate(name, new_name)
    yield new_name


def trash(name: str) -> Generator[bool, None, None]:
    """Whether there was a trash to take it."""
    try:
        library().delete(name, _move_to_trash)
    except _NoTrashError:
        yield False
    else:
        yield True


def _move_to_trash(path: Path) -> None:
    if QFile(path).moveToTrash():
        return
    if path.is_dir():
        raise UnderstudyError(f"The model is in the trash, but its text is still in “{path}”.")
    raise _NoTrashError


def erase(name: str) -> Generator[bool, None, None]:
    library().delete(name)
    yield True


def bring_in(source: Path) -> Named:
    from engine.library.importing import import_model  # Loads torch.

    name = library().suggest_name(source.stem)
    yield from import_model(source, name)
    yield name


def send_out(
    model: Path, destination: Path, kind: str, replace: bool
) -> Generator[Transfer, None, None]:
    from engine.library.export import export  # Loads torch.

    yield from export(model, destination, kind, replace=replace)


def export_contents(model: Path) -> Generator[str, None, None]:
    from engine.library.vocabulary import describe_vocabulary

    yield describe_vocabulary(model)
