"""Shows what each base takes on disk and which models need it, and removes one."""

from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from desktop_app.core.bases.downloads import large_base
from desktop_app.core.formatting import format_count, format_size, quote_names
from desktop_app.core.state import AppState
from desktop_app.ui.dialogs import FormDialog, ask
from desktop_app.ui.widgets import STRETCH, button, column, group, label, named, row

if TYPE_CHECKING:
    from engine.library.base_usage import StoredBase

ABOUT = "A base is a ready-made model that your own models start from, or write through."
MAX_NAMES = 4


class RemoveAnswer(Enum):
    KEEP = auto()
    REMOVE = auto()


class BasesDialog(FormDialog):
    def __init__(self, parent: QWidget, state: AppState) -> None:
        super().__init__(parent, "Bases", submit_text="Close")
        self._state = state
        self._storage = state.base_storage
        self.total = label(role="muted")
        self._list = QScrollArea(widgetResizable=True)
        self._list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = column(
            label("Bases on this computer", role="title"),
            label(ABOUT, role="muted", wrap=True),
            self._list,
            self.error_label,
            row(self.total, STRETCH, self.submit_button),
            spacing=12,
            margin=20,
        )
        self.setLayout(layout)
        self.resize(QSize(30, 22) * self.fontMetrics().height())

        self._storage.listed.connect(self._show_bases)
        self._storage.failed.connect(self.show_error)
        state.downloads.changed.connect(self._refresh)
        state.training.changed.connect(self._refresh)
        self._refresh()

    def submit(self) -> None:
        self.accept()

    def _refresh(self) -> None:
        self._storage.refresh()

    def _show_bases(self, bases: list[StoredBase]) -> None:
        self.submit_button.setFocus()  # The button that had it is about to go.
        cards = [self._make_card(base) for base in bases]
        self._list.setWidget(group(column(*cards, STRETCH)))
        size = format_size(sum(base.size for base in bases))
        self.total.setText(f"{size} in all" if bases else "There are none.")

    def _make_card(self, base: StoredBase) -> QFrame:
        obstacle = self._obstacle(base)
        remove = named(button("Remove…"), f"Remove {base.title}")
        remove.setEnabled(not obstacle)
        # Queued, because a new listing may delete the button while the question is open.
        remove.clicked.connect(partial(self._confirm, base), Qt.ConnectionType.QueuedConnection)
        title = label(f"{base.title} · {format_size(base.size)}", role="strong", wrap=True)
        use = label(f"{_describe_use(base)} {obstacle}".strip(), role="small", wrap=True)
        for line in (title, use):
            line.setMinimumWidth(1)  # Whatever the length of the names.
        layout = row(column(title, use, spacing=2), remove, spacing=14, margin=12)
        layout.setStretch(0, 1)
        card = QFrame()
        card.setProperty("role", "card")
        card.setLayout(layout)
        return card

    def _obstacle(self, base: StoredBase) -> str:
        """Say why a base cannot be removed now, if so."""
        if base.identity in self._state.downloads.under_way:
            return "It is being downloaded."
        if base.models and not base.can_download_again:
            return "It could not be downloaded again, so it stays."
        return "It stays until the training has ended." if self._state.training.is_running else ""

    def _confirm(self, base: StoredBase) -> None:
        sentences = [f"Remove {base.title}, and free {format_size(base.size)}?"]
        if base.models:
            sentences.append(f"{_name_models(base)} cannot write until you download it again.")
        elif base.can_download_again:
            sentences.append("You can download it again.")
        else:
            sentences.append("A model in the trash that needs it will no longer open.")
        answers = {RemoveAnswer.KEEP: "Keep It", RemoveAnswer.REMOVE: "Remove"}
        if ask(self, " ".join(sentences), answers) is RemoveAnswer.REMOVE:
            self.clear_error()
            self._storage.remove(base)


def _name_models(base: StoredBase) -> str:
    if len(base.models) <= MAX_NAMES:
        return quote_names(base.models)
    return f"“{base.models[0]}” and {format_count(len(base.models) - 1, 'other model')}"


def _describe_use(base: StoredBase) -> str:
    sentences = []
    if base.identity == large_base().identity:
        sentences.append("The best writer, which all your voices share.")
    if base.is_partial:
        sentences.append("Only part of it is here.")
    if base.models:
        sentences.append(f"Needed by {_name_models(base)}.")
    return " ".join(sentences) or "No model needs it."
