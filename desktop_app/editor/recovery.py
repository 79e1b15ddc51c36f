"""Keeps a draft of the page while it is unsaved, and brings drafts back after a crash."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_app.editor.drafts import Draft, abandoned_drafts
from desktop_app.editor.files import ABOUT_THE_PAGE, Files
from desktop_app.editor.manuscript import Manuscript
from desktop_app.editor.page import Page
from desktop_app.faults import explain
from desktop_app.notices import Notices
from desktop_app.wording import excerpt

DRAFT_MILLISECONDS = 2500  # The most typing that a crash can take, with the time to write it.


class Recovery(QObject):
    _written = Signal(str)  # With the problem, if there was one.

    def __init__(self, page: Page, files: Files, notices: Notices) -> None:
        super().__init__(page)
        self._page, self._files, self._notices = page, files, notices
        self._draft = Draft()
        self._abandoned: list[Draft] = []
        self._has_warned = False
        # A thread of its own, because a draft cannot wait for a long PDF to be read.
        self._thread = ThreadPoolExecutor(1, "drafts")
        self._timer = QTimer(self, singleShot=True, interval=DRAFT_MILLISECONDS)
        self._timer.timeout.connect(self._keep)
        self._written.connect(self._report)
        page.textChanged.connect(self._edited)
        files.changed.connect(self._edited)
        files.settled.connect(self.discard)

    def resume(self, wanted: Sequence[Path]) -> bool:
        """Whether a draft is back in the page. None takes the place of another wanted file."""
        restored = False
        for draft, manuscript in abandoned_drafts():
            self._abandoned.append(draft)
            if not restored and [path.absolute() for path in wanted] in ([], [manuscript.path]):
                restored = self._restore(draft, manuscript)
            else:
                self._offer(draft, manuscript)
        return restored

    def discard(self) -> None:
        self._timer.stop()
        self._thread.submit(self._draft.discard)

    def close(self) -> None:
        """Lets go of the drafts, and leaves them as they are."""
        self._timer.stop()
        self._thread.shutdown()
        for draft in (self._draft, *self._abandoned):
            draft.release()

    def _offer(self, draft: Draft, manuscript: Manuscript) -> None:
        message = (
            f"“{manuscript.name}” had unsaved text when Understudy last closed. "
            f"It ends: {excerpt(manuscript.stored)}"
        )

        def restore() -> None:
            if not self._restore(draft, manuscript):
                self._offer(draft, manuscript)

        self._notices.offer(draft, message, {"Restore": restore, "Discard": draft.discard})

    def _restore(self, draft: Draft, manuscript: Manuscript) -> bool:
        if not self._files.show(manuscript, saved=False):
            return False
        self._draft = draft  # Showing it has discarded the last.
        self._notices.tell(ABOUT_THE_PAGE, f"Your unsaved text of “{manuscript.name}” is back.")
        return True

    def _edited(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _keep(self) -> None:
        if self._page.document().isModified():
            write = partial(self._write, self._draft, self._files.manuscript, self._page.text())
            self._thread.submit(write)
            self._files.remember_position()
        else:
            self.discard()

    def _write(self, draft: Draft, manuscript: Manuscript, text: str) -> None:
        try:
            draft.write(manuscript.edited(text))
            self._written.emit("")
        except Exception as error:
            self._written.emit(explain(error))

    def _report(self, problem: str) -> None:
        if not problem:
            self._notices.dismiss("draft")
        elif not self._has_warned:
            warning = f"Save often: unsaved text would not survive a crash. {problem}"
            self._notices.warn("draft", warning, stays=True)
        self._has_warned = bool(problem)
