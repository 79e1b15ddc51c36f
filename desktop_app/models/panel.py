"""The list of saved models, and which of them is in use."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from desktop_app.actions import Actions
from desktop_app.models.card import DETAIL, Card
from desktop_app.notices import Notices
from desktop_app.preferences import preferences
from desktop_app.widgets import action_button, ask, column, label, named, row, tooltip
from desktop_app.wording import counted, duration
from desktop_app.worker import Job, Worker

if TYPE_CHECKING:
    from engine.library.record import Record
    from engine.library.shelf import Library, SavedModel


def library() -> Library:
    from engine.library.shelf import Library  # Too slow to import before the window shows.

    return Library()


def _listing() -> Generator[list[SavedModel], None, None]:
    yield library().models()


def _interrupted() -> Generator[SavedModel, None, None]:
    yield from library().interrupted()


def _deletion(model: SavedModel) -> Generator[list[SavedModel], None, None]:
    library().delete(model.name)
    yield from _listing()


class ModelsPanel(QWidget):
    changed = Signal()
    first_listed = Signal()
    interrupted = Signal(object)  # A SavedModel whose run was cut off before this launch.

    def __init__(
        self, actions: Actions, worker: Worker, notices: Notices, model_worker: Worker | None = None
    ) -> None:
        super().__init__()
        self._worker, self._notices = worker, notices
        self._models: list[SavedModel] = []
        self._wanted = str(preferences().value("model", ""))
        self._training: str | None = None
        self.listed = False
        self.list = named(QListWidget(), "Models")
        self.list.setObjectName("models")
        self.list.setItemDelegate(Card(self.list))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.addActions([actions[name] for name in ("longer", "add_text", "finish", "delete")])
        self.list.currentRowChanged.connect(self._chosen)
        self._empty = label("The models that you train will be kept here.", "muted", wrap=True)
        self._verdict = label(role="small", wrap=True)
        self._verdict.setMinimumWidth(1)
        self._more = [
            action_button(actions["longer"], "Train longer…", "compact"),
            action_button(actions["add_text"], "Add text…", "compact"),
        ]
        self.setLayout(
            column(
                label("MODELS", "heading"),
                self._empty,
                self.list,
                self._verdict,
                row(*self._more),
                action_button(actions["train"], "Train a new model…"),
                margin=16,
            )
        )
        self._show_selected()

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().height() * 13, 300)

    @property
    def is_empty(self) -> bool:
        # Until the list is in, go by the last launch, so that the welcome neither lags nor flashes.
        return not (self._models if self.listed else self._wanted)

    @property
    def selected(self) -> SavedModel | None:
        return self._models[index] if (index := self.list.currentRow()) >= 0 else None

    @property
    def record(self) -> Record | None:
        return self.selected.record if self.selected else None

    def has(self, name: str) -> bool:
        return any(model.name == name for model in self._models)

    def refresh(self, select: str | None = None) -> None:
        self._wanted = select or self._wanted
        self._worker.start(Job(_listing(), self._show, self._notices.warn, urgent=True))

    def mark_training(self, name: str | None) -> None:
        self._training = name
        self.refresh()

    def delete(self) -> None:
        if model := self.selected:
            question = f"Delete “{model.name}” and its copy of the training text for good?"
            if ask(self, f"{question} Your own files stay as they are.", "Delete"):
                self._worker.start(Job(_deletion(model), self._show, self._notices.warn))

    def _show(self, listings: list[list[SavedModel]]) -> None:
        with QSignalBlocker(self.list):
            self.list.clear()
            self._models = listings[-1]
            for model in self._models:
                item = QListWidgetItem(model.name)
                item.setData(DETAIL, self._detail(model))
                item.setToolTip(tooltip(_facts(model)))
                self.list.addItem(item)
            names = [model.name for model in self._models]
            self._wanted = self._wanted or next(iter(names), "")
            self.list.setCurrentRow(names.index(self._wanted) if self._wanted in names else 0)
        first, self.listed = not self.listed, True
        self._show_selected()
        if first:
            self.first_listed.emit()
            self._worker.start(Job(_interrupted(), self._announce, self._notices.warn))

    def _announce(self, models: list[SavedModel]) -> None:
        for model in models:
            self.interrupted.emit(model)

    def _chosen(self) -> None:
        self._wanted = self.selected.name if self.selected else ""
        self._show_selected()

    def _show_selected(self) -> None:
        model, record = self.selected, self.record
        self._empty.setVisible(self.is_empty)
        self._verdict.setText(record.verdict if record else model.problem if model else "")
        self._verdict.setVisible(model is not None and model.name != self._training)
        for widget in self._more:
            widget.setVisible(record is not None)
        if self.listed:
            preferences().setValue("model", model.name if model else "")
        self.changed.emit()

    def _detail(self, model: SavedModel) -> str:
        if model.record is None:
            return "Damaged"
        if model.name == self._training:
            return "Training…"
        size = counted(model.record.words, "word") if model.record.form == "text" else "List"
        finished = model.record.status != "running"
        return f"{size} · {duration(model.record.seconds) if finished else 'unfinished'}"


def _facts(model: SavedModel) -> str:
    if (record := model.record) is None:
        return model.problem
    return (
        f"{model.name}\n{record.verdict}\n"
        f"{record.parameters:,} parameters ({record.preset}), {counted(record.steps, 'step')}\n"
        f"{record.bits_per_byte:.3f} bits per byte on held-out text"
    )
