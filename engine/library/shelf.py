"""The folder of saved models. Listing it needs no torch."""

import itertools
import re
import shutil
import unicodedata
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from engine.errors import UnderstudyError
from engine.events import Transfer
from engine.files import data_directory, file_lock, retry_if_locked
from engine.library.moves import JournaledMover, copy_files
from engine.library.record import SUFFIX, Record, read_record
from engine.storage.header import reading

LONGEST_NAME = 60  # At four bytes a character, still within a file name's 255.
# The rules of all three systems apply everywhere, so that a library can move between them.
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff/\\:*?"<>|]')
_RESERVED = re.compile(r"(con(in\$|out\$)?|prn|aux|nul|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class SavedModel:
    name: str
    path: Path
    record: Record | None  # None for a damaged file.
    problem: str = ""


def training_folder(model: Path) -> Path:
    """Return the folder with what resuming needs: the training text and the checkpoint."""
    return model.with_suffix(".training")


def _normalised(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=2048)
def _record(path: Path, _version: tuple[int, ...]) -> Record:
    """Read a record once for each version of its file. A window lists them at every save."""
    return read_record(path)


def _describe(path: Path) -> SavedModel:
    try:
        with reading(path):
            status = path.stat()
        version = status.st_ino, status.st_size, status.st_mtime_ns
        return SavedModel(path.stem, path, _record(path, version))
    except UnderstudyError as error:
        return SavedModel(path.stem, path, None, str(error))


def _erase(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        retry_if_locked(lambda: shutil.rmtree(path))
    else:
        retry_if_locked(lambda: path.unlink(missing_ok=True))


@contextmanager
def _reporting_errors(verb: str, model: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise UnderstudyError(f"Could not {verb} “{model.stem}”: {reason}.") from error


class Library:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or data_directory() / "models"
        self._mover = JournaledMover(self.folder)

    def models(self) -> list[SavedModel]:
        """List every model, newest first and damaged ones last."""
        models = map(_describe, self._files())
        return sorted(models, key=lambda model: -model.record.saved_at if model.record else 0)

    def interrupted(self) -> list[SavedModel]:
        """List the models whose run was cut off: neither stopped, nor going on elsewhere."""
        return [
            model
            for model in self.models()
            if model.record
            and model.record.status == "running"
            and training_folder(model.path).is_dir()
            and not self._is_held(model.path)
        ]

    def find(self, model: str | Path) -> Path:
        """Return the file for a name in the library, or for a path."""
        alike = [
            path for path in self._files() if _normalised(path.stem) == _normalised(str(model))
        ]
        if alike:  # On Linux, files that were put there by hand can differ only in case.
            return max(alike, key=lambda path: path.stem == model)
        if Path(model).is_file():
            return Path(model)
        raise UnderstudyError(f"There is no model or model file called “{model}”.")

    def check_name(self, name: str, renamed: Path | None = None) -> Path:
        """Return where a model of this name would be saved, if the name is usable and free."""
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
        if _normalised(name) in self._taken(renamed):
            raise UnderstudyError(f"There is already a model called “{name}”. Choose another name.")
        return self.folder / f"{name}{SUFFIX}"

    def suggest_name(self, wish: str) -> str:
        """Make a usable, free name that is close to `wish`."""
        stem = _FORBIDDEN.sub(" ", wish)[: LONGEST_NAME - 5].strip(". ")
        if not stem.strip() or _RESERVED.fullmatch(stem):
            stem = "My model"
        taken = self._taken()
        names = itertools.chain([stem], (f"{stem} {number}" for number in itertools.count(2)))
        return next(name for name in names if _normalised(name) not in taken)

    def rename(self, name: str, new_name: str) -> None:
        source = self.find(name)
        with self._reserving("rename", source, new_name, renamed=source) as target:
            self._mover.move({training_folder(source): training_folder(target), source: target})

    def duplicate(self, name: str, new_name: str) -> Generator[Transfer]:
        """Copy a model and its text. They appear whole or not at all, so closing cancels it."""
        source = self.find(name)
        with self._reserving("copy", source, new_name) as target:
            copy = self._mover.staging / target.name
            kept = training_folder(source).glob("[!.]*")  # The rest are saves that were cut off.
            copies = {path: training_folder(copy) / path.name for path in kept}
            yield from copy_files({source: copy} | copies)
            self._mover.move({training_folder(copy): training_folder(target), copy: target})

    def delete(self, name: str, remove: Callable[[Path], None] = _erase) -> None:
        """Pass the model's file and then its training folder to `remove`, say for the trash."""
        path = self.find(name)
        with self.hold(path), _reporting_errors("delete", path):
            remove(path)
            if training_folder(path).exists():
                remove(training_folder(path))

    def hold(self, path: Path) -> AbstractContextManager[None]:
        """Keep other runs away from a model."""
        lock = self.folder / ".locks" / f"{_normalised(path.stem)}.lock"
        return file_lock(lock, f"“{path.stem}” is being trained or copied at the moment.")

    @contextmanager
    def _reserving(
        self, verb: str, source: Path, name: str, renamed: Path | None = None
    ) -> Iterator[Path]:
        """Lock `source` and the path for `name`, and give that path."""
        target = self.check_name(name, renamed)
        is_same_name = _normalised(name) == _normalised(source.stem)  # Then they share a lock.
        with (
            _reporting_errors(verb, source),
            self.hold(source),
            nullcontext() if is_same_name else self.hold(target),
            self._mover.transaction(),
        ):
            self.check_name(name, renamed)  # Another copy of the app may have taken it meanwhile.
            if not is_same_name:
                _erase(training_folder(target))  # Left by a run that saved nothing.
            yield target

    def _is_held(self, path: Path) -> bool:
        try:
            with self.hold(path):
                return False
        except UnderstudyError:
            return True

    def _taken(self, apart_from: Path | None = None) -> set[str]:
        return {_normalised(path.stem) for path in self._files() if path != apart_from}

    def _files(self) -> list[Path]:
        self._mover.recover()
        return sorted(self.folder.glob(f"*{SUFFIX}"))
