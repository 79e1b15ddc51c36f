"""New, Open, Save and Save As."""

import os
import re
from collections.abc import Generator
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog

from desktop_app.editor.manuscript import Manuscript, read_manuscript
from desktop_app.editor.page import Page
from desktop_app.editor.positions import opening_position, remember_position
from desktop_app.editor.recent import note_recent
from desktop_app.notices import Notices
from desktop_app.preferences import last_folder, remember_folder
from desktop_app.save_dialog import ask_where
from desktop_app.widgets import ask
from desktop_app.worker import Job, Worker
from engine.errors import UnderstudyError
from engine.text.documents import Source

ABOUT_THE_PAGE = "page"  # The topic of notices that hold until it is next loaded or saved.
_EXTENSION = re.compile(r"\.[A-Za-z]{1,10}")  # Unlike the ends of "Chapter 1.2" and "Mr. Bell".


def _with_extension(path: Path) -> Path:
    is_complete = _EXTENSION.fullmatch(path.suffix) or os.path.isfile(path)  # noqa: PTH113
    return path if is_complete else Path(f"{str(path).rstrip('.')}.txt")


def _read(path: Path) -> Generator[Manuscript, None, None]:
    yield read_manuscript(path)


class Files(QObject):
    changed = Signal()
    leaving = Signal()  # The page is about to be replaced or closed.
    settled = Signal()  # The page has just been loaded or saved.
    reported = Signal(str)

    def __init__(self, page: Page, worker: Worker, notices: Notices) -> None:
        super().__init__(page)
        self._page, self._worker, self._notices = page, worker, notices
        self.manuscript = Manuscript()
        self._opening: Job | None = None
        page.modificationChanged.connect(self.changed)

    @property
    def source(self) -> Path | None:
        return self.manuscript.path

    @property
    def name(self) -> str:
        return self.manuscript.name

    def new(self) -> None:
        self._cancel_opening()
        self.show(Manuscript())

    def choose(self) -> None:
        chosen, _ = QFileDialog.getOpenFileName(self._page, "Open", str(last_folder()))
        if chosen:
            remember_folder(Path(chosen))
            self.open(Path(chosen))

    def open(self, path: Path) -> None:
        self._cancel_opening()
        report = self._notices.reporter("open")
        job = Job(_read(path.absolute()), self._opened, report, urgent=True)
        self._opening = self._worker.start(job)

    def save(self) -> bool:
        if not (self.source and self.manuscript.plain):
            return self.save_as()
        if self.manuscript.changed_outside():
            question = f"Another program has changed “{self.name}” since you opened or saved it."
            answer = ask(self._page, question, "Save a Copy…", "Replace Its Changes")
            if answer != "Replace Its Changes":
                return answer is not None and self._save_near(self.source, " (my copy)")
        return self._save_to(self.source)

    def mark_unsaved(self) -> None:
        self._page.document().setModified(True)

    def save_as(self) -> bool:
        path = self.source or last_folder() / "Untitled.txt"
        return self._save_near(path if self.manuscript.plain else path.with_suffix(".txt"))

    def save_list(self, text: str) -> None:
        path = self._ask_where("Save List", last_folder() / "List.txt")
        if path and self._write(Manuscript(), text, path, "save list"):
            self.reported.emit(f"Saved the list to “{path.name}”")

    def training_sources(self) -> list[Source]:
        """The page as it stands: its file if that has the same text, and otherwise its own text."""
        manuscript, text = self.manuscript, self._page.text()
        if not text.strip():
            return []
        path = manuscript.path or Path(manuscript.name)
        if not manuscript.plain:
            path = path.with_suffix(".txt")
        is_edited = self._page.document().isModified() or not manuscript.plain
        if is_edited or not manuscript.is_on_disk():
            return [Source(path, "utf-8", data=text.encode(errors="ignore"))]
        return [Source(path)]

    def remember_position(self) -> None:
        if self.source:
            remember_position(self.source, self._page)

    def may_discard(self) -> bool:
        """Whether the page can go, after offering to save it."""
        self.leaving.emit()
        self.remember_position()
        if not self._page.document().isModified():
            return True
        answer = ask(self._page, f"Save your changes to “{self.name}”?", "Save", "Don't Save")
        return self.save() if answer == "Save" else answer is not None

    def show(self, manuscript: Manuscript, saved: bool = True) -> bool:
        """Put it in the page, unless the user would rather keep what is there."""
        if not self.may_discard():
            return False
        if saved and manuscript.plain and manuscript.changed_outside():
            try:  # It has been saved since it was read, most likely by the answer just given.
                manuscript = read_manuscript(manuscript.path or Path())
            except UnderstudyError as error:
                self._notices.warn("open", str(error))
                return False
        if manuscript != self.manuscript or manuscript.text != self._page.text():
            self._page.load(manuscript.text)
            self._page.go_to(opening_position(manuscript.path, self._page))
        self._page.document().setModified(not saved)
        self._page.setFocus()
        self._settle(manuscript)
        if not manuscript.plain:
            self._notices.tell(
                ABOUT_THE_PAGE,
                f"This is the text of “{self.name}”. Saving makes a new plain text file, "
                "and leaves the original as it is.",
            )
        return True

    def _cancel_opening(self) -> None:
        if self._opening:
            self._opening.cancel()

    def _opened(self, manuscripts: list[Manuscript]) -> None:
        # Asking only now covers what was typed during the read. A question must not hold up the
        # worker's deliveries, so it waits for the event loop.
        QTimer.singleShot(0, self, lambda: self.show(manuscripts[0]))

    def _ask_where(self, title: str, suggestion: Path) -> Path | None:
        if not os.path.isdir(suggestion.parent):  # noqa: PTH112 Unlike Path's, it never raises.
            suggestion = Path.home() / suggestion.name
        kinds = "Text files (*.txt *.md);;All files (*)"
        return ask_where(self._page, title, suggestion, kinds, _with_extension)

    def _save_near(self, path: Path, remark: str = "") -> bool:
        chosen = self._ask_where("Save As", path.with_stem(path.stem + remark))
        return chosen is not None and self._save_to(chosen)

    def _save_to(self, path: Path) -> bool:
        encoding = self.manuscript.encoding
        saved = self._write(self.manuscript, self._page.text(), path, "save")
        if saved is None:
            return False
        self._page.document().setModified(False)
        self._settle(saved)
        self.remember_position()
        if saved.encoding != encoding:
            self._notices.tell(
                ABOUT_THE_PAGE,
                f"“{path.name}” is now saved as UTF-8, because its old encoding has no room for "
                "some of your characters.",
            )
        self.reported.emit(f"Saved “{path.name}”")
        return True

    def _settle(self, manuscript: Manuscript) -> None:
        self.manuscript = manuscript
        self._notices.dismiss(ABOUT_THE_PAGE, "save")
        if manuscript.path:
            note_recent(manuscript.path)
        self.settled.emit()
        self.changed.emit()

    def _write(
        self, manuscript: Manuscript, text: str, path: Path, topic: str
    ) -> Manuscript | None:
        try:
            saved = manuscript.save(text, path)
        except UnderstudyError as error:
            self._notices.warn(topic, str(error), stays=True)
            return None
        self._notices.dismiss(topic)
        return saved
