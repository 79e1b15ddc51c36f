"""The Model menu's commands that need a dialog or the system's file manager."""

import sys
from enum import Enum, auto
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from desktop_app.core.notifications import Response, Topic
from desktop_app.core.state import AppState
from desktop_app.ui.actions import Actions
from desktop_app.ui.dialogs import ask, ask_open_paths
from desktop_app.ui.library.bases_dialog import BasesDialog
from desktop_app.ui.library.details import DetailsDialog
from desktop_app.ui.library.export_dialog import ExportDialog
from desktop_app.ui.library.rename_dialog import RenameDialog

TRASH = "Recycle Bin" if sys.platform == "win32" else "Trash"


class DeleteAnswer(Enum):
    KEEP = auto()
    DELETE = auto()


class LibraryActions(QObject):
    def __init__(self, state: AppState, actions: Actions, window: QWidget) -> None:
        super().__init__(window)
        self.details: DetailsDialog | None = None  # Made when it is first shown.
        self._state = state
        self._library = state.library
        self._actions = actions
        self._window = window
        self._library.trash_refused.connect(self._offer_permanent_delete)

    def show_details(self) -> None:
        if self.details is None:
            self.details = DetailsDialog(self._window, self._library, self._actions)
        self.details.present()

    def rename(self) -> None:
        if model := self._library.selected:
            RenameDialog(self._window, self._library, model.name).open()

    def choose_and_import(self) -> None:
        filters = "Understudy models (*.understudy);;All files (*)"
        for path in ask_open_paths(self._window, "Import", filters):
            self._library.import_model(path)

    def export(self) -> None:
        if model := self._library.selected:
            dialog = ExportDialog(self._window, self._state, model.path)
            dialog.exported.connect(self._announce_export)
            dialog.open()

    def show_bases(self) -> None:
        BasesDialog(self._window, self._state).open()

    def show_in_folder(self) -> None:
        if model := self._library.selected:
            show_in_file_manager(model.path)

    def delete(self) -> None:
        if model := self._library.selected:
            question = (
                f"Move “{model.name}” and its copy of the training text to the {TRASH}? "
                "Your own files stay as they are."
            )
            answers = {DeleteAnswer.DELETE: f"Move to {TRASH}"}
            if ask(self._window, question, answers) is DeleteAnswer.DELETE:
                self._library.move_to_trash(model.name)

    def _offer_permanent_delete(self, name: str) -> None:
        question = f"The {TRASH} cannot take “{name}”. Delete it for good? This cannot be undone."
        answers = {DeleteAnswer.KEEP: "Keep It", DeleteAnswer.DELETE: "Delete for Good"}
        if ask(self._window, question, answers) is DeleteAnswer.DELETE:
            self._library.delete_permanently(name)

    def _announce_export(self, path: Path) -> None:
        self._state.notifications.offer(
            Topic.EXPORT,
            f"Exported “{path.name}”.",
            Response("Show it", lambda: show_in_file_manager(path)),
            persistent=False,
        )


def show_in_file_manager(path: Path) -> None:
    if sys.platform == "win32":
        QProcess.startDetached("explorer.exe", ["/select,", str(path)])
    elif sys.platform == "darwin":
        QProcess.startDetached("/usr/bin/open", ["-R", str(path)])
    else:
        QDesktopServices.openUrl(QUrl.fromLocalFile(path.parent))
