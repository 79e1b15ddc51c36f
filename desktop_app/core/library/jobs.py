"""The library's slow work, as generators for a worker. Their imports are slow too."""

from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFile

from desktop_app.core.transfer import TransferSteps
from desktop_app.core.worker import Steps
from engine.bases.catalogue import BaseInfo
from engine.errors import UnderstudyError
from engine.events import Sample, Transfer

if TYPE_CHECKING:
    from engine.library.shelf import Library, SavedModel


@dataclass(frozen=True)
class ModelDiskInfo:
    """What a model has on disk, beyond what the listing tells."""

    size: int
    training_folder_size: int
    source_names: tuple[str, ...]
    samples: tuple[Sample, ...]
    base: BaseInfo | None  # If it has one that can be downloaded.


class DeleteResult(Enum):
    DELETED = auto()
    NO_TRASH = auto()


class _NoTrashError(Exception):
    pass


def open_library() -> Library:
    from engine.library.shelf import Library  # Imports numpy.

    return Library()


def list_models() -> Steps[list[SavedModel]]:
    library = open_library()
    with suppress(OSError):  # Only a folder that exists can be watched.
        library.folder.mkdir(parents=True, exist_ok=True)
    yield library.models()


def find_interrupted() -> Steps[SavedModel]:
    yield from open_library().interrupted()


def read_disk_info(model: Path) -> Steps[ModelDiskInfo]:
    from engine.bases.names import known_base
    from engine.library.shelf import training_folder
    from engine.library.stored_text import load_samples, source_names
    from engine.storage.header import read_metadata, reading

    names: tuple[str, ...] = ()
    with suppress(UnderstudyError):  # Training and writing report a damaged text, where it matters.
        names = tuple(dict.fromkeys(source_names(model)))
    base_identity = ""
    with suppress(UnderstudyError), reading(model):  # The listing reports a damaged model.
        base_identity = read_metadata(model).get("base", "")
    yield ModelDiskInfo(
        size=_size(model),
        training_folder_size=sum(map(_size, training_folder(model).glob("[!.]*"))),
        source_names=names,
        samples=tuple(load_samples(model)),
        base=known_base(base_identity),
    )


def _size(path: Path) -> int:
    return QFile(path).size()  # 0 for a file that has gone meanwhile.


def rename(name: str, new_name: str) -> Steps[str]:
    open_library().rename(name, new_name)
    yield new_name


def duplicate(name: str) -> TransferSteps:
    new_name = open_library().suggest_name(f"{name} copy")
    yield from open_library().duplicate(name, new_name)
    yield new_name


def move_to_trash(name: str) -> Steps[DeleteResult]:
    try:
        open_library().delete(name, _trash_path)
    except _NoTrashError:
        yield DeleteResult.NO_TRASH
    else:
        yield DeleteResult.DELETED


def _trash_path(path: Path) -> None:
    if QFile(path).moveToTrash():
        return
    if path.is_dir():
        raise UnderstudyError(f"The model is in the trash, but its text is still in “{path}”.")
    raise _NoTrashError


def delete_permanently(name: str) -> Steps[DeleteResult]:
    open_library().delete(name)
    yield DeleteResult.DELETED


def import_model(source: Path) -> TransferSteps:
    from engine.library import importing  # Imports torch.

    name = open_library().suggest_name(source.stem)
    yield from importing.import_model(source, name)
    yield name


def export_model(
    model: Path, destination: Path, export_format: str, *, replace: bool
) -> Steps[Transfer]:
    from engine.library.export import export  # Imports torch.

    yield from export(model, destination, export_format, replace=replace)


def describe_export(model: Path) -> Steps[str]:
    """Say what an export of the model shows of its training text."""
    from engine.library.vocabulary import describe_vocabulary

    yield describe_vocabulary(model)
