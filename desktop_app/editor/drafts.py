"""Copies of unsaved text, which outlive a crash. No Qt."""

import json
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path

from desktop_app.editor.manuscript import Manuscript
from engine.errors import UnderstudyError
from engine.files import data_directory, exclusively, make_private, write_atomically


class Draft:
    """A running window holds the lock of its draft, so any other draft was left by a crash."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path or _folder() / f"{secrets.token_hex(8)}.txt"
        self._lock = self._path.with_suffix(".lock")
        self._held: ExitStack | None = None

    def write(self, manuscript: Manuscript) -> None:
        make_private(self._path.parent)
        self._hold()
        path = manuscript.path and str(manuscript.path)
        fields = asdict(manuscript) | {"path": path, "mark": manuscript.mark.hex()}
        del fields["stored"]
        text = manuscript.stored.encode(errors="surrogatepass")  # Legible in any editor.
        write_atomically(self._path, json.dumps(fields).encode() + b"\n" + text)

    def read(self) -> Manuscript:
        self._hold()
        header, _, text = self._path.read_bytes().partition(b"\n")
        fields = json.loads(header) | {"stored": text.decode(errors="surrogatepass")}
        path = fields["path"] and Path(fields["path"])
        return Manuscript(**fields | {"path": path, "mark": bytes.fromhex(fields["mark"])})

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        self.release()

    def release(self) -> None:
        if self._held:
            self._held.close()
            self._held = None
            if not self._path.exists():
                with suppress(OSError):
                    self._lock.unlink()

    def _hold(self) -> None:
        if not self._held:
            held = ExitStack()
            held.enter_context(exclusively(self._lock, "Another window has this draft."))
            self._held = held


def abandoned_drafts() -> Iterator[tuple[Draft, Manuscript]]:
    """Newest first. Each is held from now on, so that no other window offers it as well."""
    for path in sorted(_folder().glob("*.txt"), key=_modified, reverse=True):
        draft = Draft(path)
        try:
            yield draft, draft.read()
        except (UnderstudyError, OSError, ValueError, LookupError, TypeError):
            draft.release()


def _folder() -> Path:
    return data_directory() / "drafts"


def _modified(path: Path) -> float:
    with suppress(OSError):  # Its window may have just saved.
        return path.stat().st_mtime
    return 0
