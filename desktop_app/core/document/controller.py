"""New, Open, Save and Save As."""

from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_app.core.document import recent
from desktop_app.core.document.buffer import TextBuffer
from desktop_app.core.document.text_file import TextFile, read_text_file
from desktop_app.core.notifications import Notifications, Topic
from desktop_app.core.preferences import last_folder
from desktop_app.core.worker import Lane, LatestJob, Steps, Worker
from engine.errors import UnderstudyError
from engine.text.documents import Source


class UnsavedAnswer(Enum):
    SAVE = auto()
    DISCARD = auto()


class ConflictAnswer(Enum):
    SAVE_COPY = auto()
    OVERWRITE = auto()


class DocumentPrompts(Protocol):
    """The questions that the user is asked. Each returns None for Cancel."""

    def ask_about_unsaved_changes(self, name: str) -> UnsavedAnswer | None: ...

    def ask_about_conflict(self, name: str) -> ConflictAnswer | None: ...

    def ask_open_path(self) -> Path | None: ...

    def ask_save_path(self, title: str, suggestion: Path) -> Path | None: ...


class DocumentController(QObject):
    """Keeps the buffer and its file in step. The `save` methods return whether they saved."""

    changed = Signal()  # The file's name, or whether it is modified.
    about_to_close = Signal()  # The text is about to be replaced, or the window closed.
    loaded_or_saved = Signal()

    def __init__(
        self,
        buffer: TextBuffer,
        prompts: DocumentPrompts,
        worker: Worker,
        notifications: Notifications,
    ) -> None:
        super().__init__(buffer)
        self.buffer = buffer
        self.file = TextFile()
        self._prompts = prompts
        self._notifications = notifications
        self._open_job = LatestJob(worker, Lane.INTERACTIVE)
        buffer.document.modificationChanged.connect(self.changed)

    @property
    def is_modified(self) -> bool:
        return self.buffer.document.isModified()

    def mark_modified(self) -> None:
        self.buffer.document.setModified(True)

    def new(self) -> None:
        self._open_job.cancel()
        self.load(TextFile())

    def choose_and_open(self) -> None:
        if path := self._prompts.ask_open_path():
            self.open(path)

    def open(self, path: Path) -> None:
        self._open_job.start(
            _read(path.absolute()),
            on_events=self._on_read,
            on_finished=self._notifications.reporter(Topic.OPEN),
        )

    def load(self, file: TextFile, *, modified: bool = False) -> bool:
        """Put a file in the buffer. Return False if the user would rather keep what is there."""
        if not self.confirm_close():
            return False
        if not modified and file.is_plain and file.changed_on_disk():
            try:  # It has been saved since it was read, most likely by the answer just given.
                file = read_text_file(file.path or Path())
            except UnderstudyError as error:
                self._notifications.warn(Topic.OPEN, str(error))
                return False
        if file != self.file or file.text != self.buffer.text():
            self.buffer.load(file.text)
            self.buffer.go_to(recent.opening_position(file.path, self.buffer))
        self.buffer.document.setModified(modified)
        self.buffer.view.setFocus()
        self._set_file(file)
        if not file.is_plain:
            self._notifications.inform(
                Topic.DOCUMENT,
                f"This is the text of “{file.name}”. Saving makes a new plain text file, "
                "and leaves the original as it is.",
            )
        return True

    def confirm_close(self) -> bool:
        """Offer to save any changes, and return whether the text may now be dropped."""
        self.about_to_close.emit()
        self.remember_position()
        if not self.is_modified:
            return True
        answer = self._prompts.ask_about_unsaved_changes(self.file.name)
        if answer is UnsavedAnswer.SAVE:
            return self.save()
        return answer is UnsavedAnswer.DISCARD

    def save(self) -> bool:
        path = self.file.path
        if path is None or not self.file.is_plain:
            return self.save_as()
        if self.file.changed_on_disk():
            answer = self._prompts.ask_about_conflict(self.file.name)
            if answer is None:
                return False
            if answer is ConflictAnswer.SAVE_COPY:
                return self._ask_and_save(path.with_stem(f"{path.stem} (my copy)"))
        return self._save_to(path)

    def save_as(self) -> bool:
        path = self.file.path or last_folder() / "Untitled.txt"
        return self._ask_and_save(path if self.file.is_plain else path.with_suffix(".txt"))

    def save_list(self, text: str) -> None:
        """Save generated items to a file of their own."""
        path = self._prompts.ask_save_path("Save List", last_folder() / "List.txt")
        if path and self._write(TextFile(), text, path, Topic.SAVE_LIST):
            self._notifications.show_status(f"Saved the list to “{path.name}”")

    def training_sources(self) -> list[Source]:
        """Return the text as it stands: its file if that has the same text, or else a copy."""
        text = self.buffer.text()
        if not text.strip():
            return []
        path = self.file.path or Path(self.file.name)
        if self.file.is_plain and not self.is_modified and self.file.matches_disk():
            return [Source(path)]
        if not self.file.is_plain:
            path = path.with_suffix(".txt")
        return [Source(path, encoding="utf-8", data=text.encode(errors="ignore"))]

    def remember_position(self) -> None:
        if self.file.path:
            recent.remember_position(self.file.path, self.buffer)

    def _on_read(self, files: list[TextFile]) -> None:
        # Asking only now covers what was typed during the read. A question must not hold up the
        # worker's deliveries, so it waits for the event loop.
        QTimer.singleShot(0, self, lambda: self.load(files[0]))

    def _ask_and_save(self, suggestion: Path) -> bool:
        path = self._prompts.ask_save_path("Save As", suggestion)
        return path is not None and self._save_to(path)

    def _save_to(self, path: Path) -> bool:
        old_encoding = self.file.encoding
        saved = self._write(self.file, self.buffer.text(), path, Topic.SAVE)
        if saved is None:
            return False
        self.buffer.document.setModified(False)
        self._set_file(saved)
        self.remember_position()
        if saved.encoding != old_encoding:
            self._notifications.inform(
                Topic.DOCUMENT,
                f"“{path.name}” is now saved as UTF-8, because its old encoding has no room for "
                "some of your characters.",
            )
        self._notifications.show_status(f"Saved “{path.name}”")
        return True

    def _write(self, file: TextFile, text: str, path: Path, topic: Topic) -> TextFile | None:
        try:
            saved = file.save(text, path)
        except UnderstudyError as error:
            self._notifications.warn(topic, str(error), persistent=True)
            return None
        self._notifications.dismiss(topic)
        return saved

    def _set_file(self, file: TextFile) -> None:
        self.file = file
        self._notifications.dismiss(Topic.DOCUMENT)
        self._notifications.dismiss(Topic.SAVE)
        if file.path:
            recent.add_recent_file(file.path)
        self.loaded_or_saved.emit()
        self.changed.emit()


def _read(path: Path) -> Steps[TextFile]:
    yield read_text_file(path)
