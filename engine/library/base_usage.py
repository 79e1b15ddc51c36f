"""What the bases take on disk, and removing one. It needs no torch."""

import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engine.bases.catalogue import (
    bases_directory,
    damaged_path,
    download_folder,
    is_identity,
    quantised_path,
    size_on_disk,
    stored_path,
)
from engine.bases.folder_files import known_folders
from engine.bases.locks import hold_base
from engine.bases.names import known_base
from engine.errors import UnderstudyError
from engine.files import retry_if_locked
from engine.library.shelf import Library, SavedModel
from engine.storage.header import read_metadata, reading


@dataclass(frozen=True)
class StoredBase:
    identity: str
    title: str
    size: int  # Of everything on disk for it.
    models: tuple[str, ...]  # Those in the library that were tuned from it.
    can_download_again: bool
    is_partial: bool  # Only the start of a download, or the remains of a damaged copy.


def stored_bases(library: Library | None = None) -> list[StoredBase]:
    """List every base that takes room, largest first."""
    users = _models_by_base(library or Library())
    stems = {path.stem for path in bases_directory().glob("*")}
    bases = [
        _describe(identity, users[identity])
        for identity in sorted(filter(is_identity, stems))
        if _paths(identity)
    ]
    return sorted(bases, key=lambda base: -base.size)


def remove_base(identity: str, library: Library | None = None) -> None:
    """Delete everything that is on disk for a base, unless a model would be lost with it."""
    base = next((each for each in stored_bases(library) if each.identity == identity), None)
    if base is None:
        raise UnderstudyError("That base is not on this computer.")
    with hold_base(identity, base.title):
        if base.models and not base.can_download_again:
            names = ", ".join(f"“{name}”" for name in base.models)
            raise UnderstudyError(
                f"The base {base.title} cannot be downloaded again, and {names} would not work"
                " without it. Export and delete the models that use it first."
            )
        try:
            for path in _paths(identity):
                retry_if_locked(partial(shutil.rmtree, path) if path.is_dir() else path.unlink)
        except OSError as error:
            reason = error.strerror or error
            raise UnderstudyError(f"Could not remove {base.title}: {reason}.") from error


def _paths(identity: str) -> list[Path]:
    """The stored copy comes last, so that a removal that fails leaves a base that works."""
    kinds = damaged_path, download_folder, quantised_path, stored_path
    return [path for path_of in kinds if (path := path_of(identity)).exists()]


def _models_by_base(library: Library) -> defaultdict[str, list[SavedModel]]:
    users = defaultdict(list)
    for model in library.models():
        with suppress(UnderstudyError), reading(model.path):
            users[read_metadata(model.path).get("base", "")].append(model)
    return users


def _describe(identity: str, models: list[SavedModel]) -> StoredBase:
    known = known_base(identity)
    return StoredBase(
        identity=identity,
        title=known.title if known else _local_title(identity, models),
        size=sum(map(size_on_disk, _paths(identity))),
        models=tuple(model.name for model in models),
        can_download_again=known is not None,
        is_partial=not (known.is_downloaded if known else stored_path(identity).exists()),
    )


def _local_title(identity: str, models: list[SavedModel]) -> str:
    titles = [model.record.base for model in models if model.record]
    titles += [folder.title for folder in known_folders() if folder.identity == identity]
    return next(filter(None, titles), "Unnamed base")
