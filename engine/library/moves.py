"""Moves a model and its training folder as one, whenever the process may be killed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec

from engine.errors import UnderstudyError
from engine.events import Transfer
from engine.files import atomic_write_bytes, file_lock, make_private, retry_if_locked
from engine.library.record import SUFFIX
from engine.storage.header import header_with_new_id

_Moves = list[tuple[str, str]]  # From and to, within the library.
_CHUNK = 1 << 22


def copy_files(targets: dict[Path, Path]) -> Iterator[Transfer]:
    """Copy each file to its target. The copy of a model gets an id of its own."""
    total = sum(source.stat().st_size for source in targets)
    done = 0
    for source, target in targets.items():
        make_private(target.parent)
        with source.open("rb") as original, target.open("wb") as copy:
            if source.suffix == SUFFIX:
                copy.write(header_with_new_id(original))
                done += original.tell()
            while chunk := original.read(_CHUNK):
                done += copy.write(chunk)
                yield Transfer(done, total)
            copy.flush()
            os.fsync(copy.fileno())
    yield Transfer(done, total)  # The last flush takes long enough to be cancelled in.


class JournaledMover:
    """Notes its moves in a journal first, so that whoever comes next can finish them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.staging = folder / ".moving"  # For copies that are not whole yet.
        self._journal = self.staging / "journal.json"

    @contextmanager
    def transaction(self) -> Iterator[None]:
        busy = "The library is busy renaming or copying a model. Try again in a moment."
        with file_lock(self._folder / ".locks" / ".moving.lock", busy):
            self._replay_journal()
            try:
                self.staging.mkdir(exist_ok=True)
                yield
            finally:
                if not self._journal.exists():
                    shutil.rmtree(self.staging, ignore_errors=True)

    def recover(self) -> None:
        """Finish what a killed process began, unless it is alive and still at work."""
        with suppress(UnderstudyError, OSError):
            if self.staging.exists():
                with self.transaction():
                    pass

    def move(self, targets: dict[Path, Path]) -> None:
        """Make all the moves or none. Only inside a `transaction`."""
        moves = [(self._name(a), self._name(b)) for a, b in targets.items() if a.exists()]
        atomic_write_bytes(self._journal, msgspec.json.encode(moves))
        try:
            self._replay_journal()
        except OSError:
            self._apply([(target, source) for source, target in moves])
            retry_if_locked(self._journal.unlink)
            raise

    def _replay_journal(self) -> None:
        if self._journal.exists():
            with suppress(msgspec.DecodeError):
                self._apply(msgspec.json.decode(self._journal.read_bytes(), type=_Moves))
            retry_if_locked(self._journal.unlink)

    def _apply(self, moves: _Moves) -> None:
        for source, target in moves:
            if (self._folder / source).exists():
                retry_if_locked(partial((self._folder / source).rename, self._folder / target))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()
