"""Keeps a draft of unsaved text, and brings drafts back after a crash."""

import json
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_app.core.document.controller import DocumentController
from desktop_app.core.document.text_file import TextFile
from desktop_app.core.error_log import explain
from desktop_app.core.formatting import quote_ending
from desktop_app.core.notifications import Notifications, Response, Topic
from engine.errors import UnderstudyError
from engine.files import atomic_write_bytes, data_directory, file_lock, make_private

DRAFT_MILLISECONDS = 2500  # The most typing that a crash can take, with the time to write it.


class Draft:
    """A file with one line of JSON and then the text, legible in any editor.

    A running app holds the lock of its draft, so any other draft was left by a crash.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path or _drafts_folder() / f"{secrets.token_hex(8)}.txt"
        self._lock_path = self._path.with_suffix(".lock")
        self._lock: ExitStack | None = None

    def write(self, file: TextFile) -> None:
        make_private(self._path.parent)
        self._acquire()
        header = {
            "path": str(file.path) if file.path else None,
            "encoding": file.encoding,
            "mark": file.bom.hex(),
            "plain": file.is_plain,
            "fingerprint": file.fingerprint,
        }
        text = file.raw_text.encode(errors="surrogatepass")
        atomic_write_bytes(self._path, json.dumps(header).encode() + b"\n" + text)

    def read(self) -> TextFile:
        self._acquire()
        first_line, _, text = self._path.read_bytes().partition(b"\n")
        header = json.loads(first_line)
        return TextFile(
            path=Path(header["path"]) if header["path"] else None,
            raw_text=text.decode(errors="surrogatepass"),
            encoding=header["encoding"],
            bom=bytes.fromhex(header["mark"]),
            is_plain=header["plain"],
            fingerprint=header["fingerprint"],
        )

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        self.release()

    def release(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None
            if not self._path.exists():
                with suppress(OSError):
                    self._lock_path.unlink()

    def _acquire(self) -> None:
        if not self._lock:
            lock = ExitStack()
            lock.enter_context(file_lock(self._lock_path, "Another window has this draft."))
            self._lock = lock


def abandoned_drafts() -> Iterator[tuple[Draft, TextFile]]:
    """Yield the drafts that crashes left, newest first. Each is locked, so it is offered once."""
    for path in sorted(_drafts_folder().glob("*.txt"), key=_modified_time, reverse=True):
        draft = Draft(path)
        try:
            yield draft, draft.read()
        except UnderstudyError, OSError, ValueError, LookupError, TypeError:
            draft.release()


def _drafts_folder() -> Path:
    return data_directory() / "drafts"


def _modified_time(path: Path) -> float:
    with suppress(OSError):  # Its window may have just saved.
        return path.stat().st_mtime
    return 0


class DraftRecovery(QObject):
    draft_written = Signal(str)  # With the error, if there was one.

    def __init__(self, document: DocumentController, notifications: Notifications) -> None:
        super().__init__(document)
        self._document = document
        self._notifications = notifications
        self._draft = Draft()
        self._abandoned: list[Draft] = []
        self._has_warned = False
        # A thread of its own, because a draft cannot wait for a long PDF to be read.
        self._executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="drafts")
        self._autosave_timer = QTimer(self, singleShot=True, interval=DRAFT_MILLISECONDS)
        self._autosave_timer.timeout.connect(self._autosave)
        self.draft_written.connect(self._report)
        document.buffer.document.contentsChanged.connect(self._schedule_autosave)
        document.changed.connect(self._schedule_autosave)
        document.loaded_or_saved.connect(self.discard)

    def recover(self, requested: Sequence[Path]) -> bool:
        """Restore one draft and offer the rest. Return whether one was restored.

        No draft takes the place of another file that the user has asked to open.
        """
        paths = [path.absolute() for path in requested]
        is_restored = False
        for draft, file in abandoned_drafts():
            self._abandoned.append(draft)
            if not is_restored and paths in ([], [file.path]):
                is_restored = self._restore(draft, file)
            else:
                self._offer(draft, file)
        return is_restored

    def discard(self) -> None:
        self._autosave_timer.stop()
        self._executor.submit(self._draft.discard)

    def close(self) -> None:
        """Unlock the drafts, and leave them as they are."""
        self._autosave_timer.stop()
        self._executor.shutdown()
        for draft in (self._draft, *self._abandoned):
            draft.release()

    def _offer(self, draft: Draft, file: TextFile) -> None:
        def restore() -> None:
            if not self._restore(draft, file):
                self._offer(draft, file)

        self._notifications.offer(
            Topic.DRAFT_FOUND,
            f"“{file.name}” had unsaved text when Understudy last closed. "
            f"It ends: {quote_ending(file.raw_text)}",
            Response("Restore", restore),
            Response("Discard", draft.discard),
            subject=draft,
        )

    def _restore(self, draft: Draft, file: TextFile) -> bool:
        if not self._document.load(file, modified=True):
            return False
        self._draft = draft  # Loading has discarded the last.
        self._notifications.inform(Topic.DOCUMENT, f"Your unsaved text of “{file.name}” is back.")
        return True

    def _schedule_autosave(self) -> None:
        if not self._autosave_timer.isActive():
            self._autosave_timer.start()

    def _autosave(self) -> None:
        if self._document.is_modified:
            text = self._document.buffer.text()
            self._executor.submit(self._write, self._draft, self._document.file, text)
            self._document.remember_position()
        else:
            self.discard()

    def _write(self, draft: Draft, file: TextFile, text: str) -> None:
        try:
            draft.write(file.with_text(text))
            self.draft_written.emit("")
        except Exception as error:
            self.draft_written.emit(explain(error))

    def _report(self, error: str) -> None:
        if not error:
            self._notifications.dismiss(Topic.DRAFT_FAILED)
        elif not self._has_warned:
            warning = f"Save often: unsaved text would not survive a crash. {error}"
            self._notifications.warn(Topic.DRAFT_FAILED, warning, persistent=True)
        self._has_warned = bool(error)
