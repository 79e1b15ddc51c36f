"""The folder of saved models. Listing it needs no torch."""

import itertools
import re
import shutil
import unicodedata
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from engine.errors import UnderstudyError
from engine.files import data_directory, exclusively
from engine.library.record import SUFFIX, Record, read_record

LONGEST_NAME = 60  # At four bytes a character, still within a file name's 255.
# The rules of all three systems apply everywhere, so that a library can move between them.
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff/\\:*?"<>|]')
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class SavedModel:
    name: str
    path: Path
    record: Record | None  # None for a damaged file.
    problem: str = ""


def training_folder(model: Path) -> Path:
    """Holds what resuming needs: the training text and the optimiser's state."""
    return model.with_suffix(".training")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _describe(path: Path) -> SavedModel:
    try:
        return SavedModel(path.stem, path, read_record(path))
    except UnderstudyError as error:
        return SavedModel(path.stem, path, None, str(error))


class Library:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or data_directory() / "models"

    def models(self) -> list[SavedModel]:
        """Every model, newest first and damaged ones last."""
        models = map(_describe, self._paths().values())
        return sorted(models, key=lambda model: -model.record.saved_at if model.record else 0)

    def interrupted(self) -> list[SavedModel]:
        """Models whose run was cut off, rather than stopped or still going on elsewhere."""
        return [
            model
            for model in self.models()
            if model.record
            and model.record.status == "running"
            and training_folder(model.path).is_dir()
            and not self._is_held(model.path)
        ]

    def find(self, model: str | Path) -> Path:
        """The file for a name in the library, or for a path."""
        if path := self._paths().get(_folded(str(model))):
            return path
        if Path(model).is_file():
            return Path(model)
        raise UnderstudyError(f"There is no model or model file called “{model}”.")

    def check_name(self, name: str) -> Path:
        """Where a new model of this name would be saved, if the name is usable and free."""
        if not name.strip():
            raise UnderstudyError("The model needs a name.")
        if _FORBIDDEN.search(name):
            raise UnderstudyError('A name cannot contain / \\ : * ? " < > | or control characters.')
        if name != name.strip(". "):
            raise UnderstudyError("A name cannot start or end with a dot or a space.")
        if len(name) > LONGEST_NAME:
            raise UnderstudyError(f"A name can have at most {LONGEST_NAME} characters.")
        if _RESERVED.fullmatch(name):
            raise UnderstudyError(f"“{name}” is a name that Windows reserves. Choose another.")
        if _folded(name) in self._paths():
            raise UnderstudyError(f"There is already a model called “{name}”. Choose another name.")
        return self.folder / f"{name}{SUFFIX}"

    def suggest_name(self, wish: str) -> str:
        """A usable, free name that is close to `wish`."""
        stem = _FORBIDDEN.sub(" ", wish)[: LONGEST_NAME - 5].strip(". ")
        if not stem.strip() or _RESERVED.fullmatch(stem):
            stem = "My model"
        taken = self._paths()
        names = itertools.chain([stem], (f"{stem} {number}" for number in itertools.count(2)))
        return next(name for name in names if _folded(name) not in taken)

    def delete(self, name: str) -> None:
        path = self.find(name)
        with self.hold(path):
            path.unlink()
            shutil.rmtree(training_folder(path), ignore_errors=True)

    def hold(self, path: Path) -> AbstractContextManager[None]:
        """Keep other runs away from a model."""
        lock = self.folder / ".locks" / f"{_folded(path.stem)}.lock"
        return exclusively(lock, f"“{path.stem}” is being trained at the moment.")

    def _is_held(self, path: Path) -> bool:
        try:
            with self.hold(path):
                return False
        except UnderstudyError:
            return True

    def _paths(self) -> dict[str, Path]:
        return {_folded(path.stem): path for path in sorted(self.folder.glob(f"*{SUFFIX}"))}
