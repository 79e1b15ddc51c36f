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
from engine.files import data_directory, exclusively, patiently
from engine.library.moves import Mover, copy_files
from engine.library.record import SUFFIX, Record, read_record, reading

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
    """Holds what resuming needs: the training text and the optimiser's state."""
    return model.with_suffix(".training")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=2048)
def _record(path: Path, _version: tuple[int, ...]) -> Record:
    """A window lists the library at each save of a run, so unchanged files are not read again."""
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
        patiently(lambda: shutil.rmtree(path))
    else:
        patiently(lambda: path.unlink(missing_ok=True))


@contextmanager
def _trying(verb: str, model: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise UnderstudyError(f"Could not {verb} “{model.stem}”: {reason}.") from error


class Library:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or data_directory() / "models"
        self._mover = Mover(self.folder)

    def models(self) -> list[SavedModel]:
        """Every model, newest first and damaged ones last."""
        models = map(_describe, self._files())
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
        alike = [path for path in self._files() if _folded(path.stem) == _folded(str(model))]
        if alike:  # On Linux, files that were put there by hand can differ only in case.
            return max(alike, key=lambda path: path.stem == model)
        if Path(model).is_file():
            return Path(model)
        raise UnderstudyError(f"There is no model or model file called “{model}”.")

    def check_name(self, name: str, renamed: Path | None = None) -> Path:
        """Where a model of this name would be saved, if the name is usable and free."""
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
        if _folded(name) in self._taken(renamed):
            raise UnderstudyError(f"There is already a model called “{name}”. Choose another name.")
        return self.folder / f"{name}{SUFFIX}"

    def suggest_name(self, wish: str) -> str:
        """A usable, free name that is close to `wish`."""
        stem = _FORBIDDEN.sub(" ", wish)[: LONGEST_NAME - 5].strip(". ")
        if not stem.strip() or _RESERVED.fullmatch(stem):
            stem = "My model"
        taken = self._taken()
        names = itertools.chain([stem], (f"{stem} {number}" for number in itertools.count(2)))
        return next(name for name in names if _folded(name) not in taken)

    def rename(self, name: str, new_name: str) -> None:
        source = self.find(name)
        with self._placing("rename", source, new_name, renamed=source) as target:
            self._mover.move({training_folder(source): training_folder(target), source: target})

    def duplicate(self, name: str, new_name: str) -> Generator[Transfer, None, None]:
        """The copy appears whole or not at all, so closing this cancels it."""
        source = self.find(name)
        with self._placing("copy", source, new_name) as target:
            copy = self._mover.staging / target.name
            kept = training_folder(source).glob("[!.]*")  # The rest are saves that were cut off.
            yield from copy_files(
                {source: copy} | {p: training_folder(copy) / p.name for p in kept}
            )
            self._mover.move({training_folder(copy): training_folder(target), copy: target})

    def delete(self, name: str, remove: Callable[[Path], None] = _erase) -> None:
        """`remove` gets the model's file and then its training folder, say for the trash."""
        path = self.find(name)
        with self.hold(path), _trying("delete", path):
            remove(path)
            if training_folder(path).exists():
                remove(training_folder(path))

    def hold(self, path: Path) -> AbstractContextManager[None]:
        """Keep other runs away from a model."""
        lock = self.folder / ".locks" / f"{_folded(path.stem)}.lock"
        return exclusively(lock, f"“{path.stem}” is being trained or copied at the moment.")

    @contextmanager
    def _placing(
        self, verb: str, source: Path, name: str, renamed: Path | None = None
    ) -> Iterator[Path]:
        """The path for `name`, with it and `source` kept from everyone else."""
        target = self.check_name(name, renamed)
        is_respelt = _folded(name) == _folded(source.stem)  # Then both have the same lock.
        with (
            _trying(verb, source),
            self.hold(source),
            nullcontext() if is_respelt else self.hold(target),
            self._mover.working(),
        ):
            self.check_name(name, renamed)  # Another copy of the app may have taken it meanwhile.
            if not is_respelt:
                _erase(training_folder(target))  # Left by a run that saved nothing.
            yield target

    def _is_held(self, path: Path) -> bool:
        try:
            with self.hold(path):
                return False
        except UnderstudyError:
            return True

    def _taken(self, apart_from: Path | None = None) -> set[str]:
        return {_folded(path.stem) for path in self._files() if path != apart_from}

    def _files(self) -> list[Path]:
        self._mover.recover()
        return sorted(self.folder.glob(f"*{SUFFIX}"))
