"""Asks for a model's new name."""

from PySide6.QtWidgets import QLineEdit, QWidget

from desktop_app.core.library.controller import LibraryController
from desktop_app.ui.dialogs import FormDialog
from desktop_app.ui.widgets import named


class RenameDialog(FormDialog):
    def __init__(self, parent: QWidget, library: LibraryController, name: str) -> None:
        super().__init__(parent, "Rename", submit_text="Rename")
        self._library = library
        self._old_name = name
        self.name = named(QLineEdit(name), "New name")
        self.name.selectAll()
        self.lay_out_compactly(f"Rename “{name}”", self.name)

    def submit(self) -> None:
        new_name = self.name.text().strip()
        if new_name == self._old_name:
            self.reject()
            return
        self.setEnabled(False)
        self._library.rename(self._old_name, new_name, on_finished=self._on_finished)

    def reject(self) -> None:
        if self.isEnabled():  # Otherwise the renaming is under way.
            super().reject()

    def _on_finished(self, error: str) -> None:
        self.setEnabled(True)
        self.show_error(error)
        if error:
            self.name.setFocus()
        else:
            self.accept()
