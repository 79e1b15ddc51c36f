"""New, Open, Save and Save As."""

from collections.abc import Generator
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog

from desktop_app.editor.manuscript import Manuscript, read_manuscript
from desktop_app.editor.page import Page
from desktop_app.editor.recent import note_recent
from desktop_app.notices import Notices
from desktop_app.preferences import last_folder, remember_folder
from desktop_app.widgets import ask
from desktop_app.wording import counted
from desktop_app.worker import Job, Worker
from engine.errors import UnderstudyError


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
        job = Job(_read(path.absolute()), self._opened, self._notices.warn, urgent=True)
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

    def save_list(self, items: list[str]) -> None:
        lines = "".join(" ".join(item.splitlines()) + "\n" for item in items)
        path = self._ask_where("Save List", last_folder() / "List.txt")
        if path and self._write(Manuscript(), lines, path):
            self.reported.emit(f"Saved {counted(len(items), 'item')} to “{path.name}”")

    def may_discard(self) -> bool:
        """Whether the page can go, after offering to save it."""
        self.leaving.emit()
        if not self._page.document().isModified():
            return True
        answer = ask(self._page, f"Save your changes to “{self.name}”?", "Save", "Don't Save")
        return self.save() if answer == "Save" else answer is not None

    def show(self, manuscript: Manuscript, saved: bool = True) -> bool:
        if not self.may_discard():
            return False
        is_reload = manuscript.path is not None and manuscript.path == self.source
        position = self._page.textCursor().position() if is_reload else 0
        self._page.load(manuscript.text)
        self._page.select(position, position)
        self._page.document().setModified(not saved)
        self._page.setFocus()
        self._settle(manuscript)
        if not manuscript.plain:
            self._notices.tell(
                f"This is the text of “{self.name}”. Saving makes a new plain text file, "
                "and leaves the original as it is."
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
        kinds = "Text files (*.txt *.md);;All files (*)"
        chosen, _ = QFileDialog.getSaveFileName(self._page, title, str(suggestion), kinds)
        if not chosen:
            return None
        remember_folder(Path(chosen))
        return Path(chosen)

    def _save_near(self, path: Path, remark: str = "") -> bool:
        chosen = self._ask_where("Save As", path.with_stem(path.stem + remark))
        return chosen is not None and self._save_to(chosen)

    def _save_to(self, path: Path) -> bool:
        saved = self._write(self.manuscript, self._page.text(), path)
        if saved is None:
            return False
        if saved.encoding != self.manuscript.encoding:
            self._notices.tell(
                f"“{path.name}” is now saved as UTF-8, because its old encoding has no room for "
                "some of your characters."
            )
        self._page.document().setModified(False)
        self._settle(saved)
        self.reported.emit(f"Saved “{path.name}”")
        return True

    def _settle(self, manuscript: Manuscript) -> None:
        self.manuscript = manuscript
        if manuscript.path:
            note_recent(manuscript.path)
        self.settled.emit()
        self.changed.emit()

    def _write(self, manuscript: Manuscript, text: str, path: Path) -> Manuscript | None:
        try:
            return manuscript.save(text, path)
        except UnderstudyError as error:
            self._notices.warn(str(error))
            return None
