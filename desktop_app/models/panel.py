"""The list of saved models, and which of them is in use."""

from __future__ import annotations

from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QFileSystemWatcher, QSize, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from desktop_app.actions import Actions
from desktop_app.models import chores
from desktop_app.models.care import Care
from desktop_app.models.chores import Belongings
from desktop_app.models.details import Details
from desktop_app.models.roll import Roll
from desktop_app.models.summary import Summary
from desktop_app.notices import Notices
from desktop_app.preferences import preferences
from desktop_app.widgets import STRETCH, action_button, column, group, label, row
from desktop_app.worker import Job, Worker

if TYPE_CHECKING:
    from engine.library.record import Record
    from engine.library.shelf import SavedModel

SETTLING_MILLISECONDS = 200  # One save changes the folder several times.


class ModelsPanel(QWidget):
    changed = Signal()
    refreshed = Signal()
    first_listed = Signal()
    interrupted = Signal(object)  # A SavedModel whose run was cut off before this launch.

    def __init__(
        self, actions: Actions, worker: Worker, notices: Notices, model_worker: Worker
    ) -> None:
        super().__init__()
        self._actions, self._worker, self._notices = actions, worker, notices
        self._remembered = str(preferences().value("model", ""))
        self._wanted: str | None = self._remembered  # To be selected by the next listing.
        self._training: str | None = None
        self._belongings: Belongings | None = None
        self._listing: Job | None = None
        self._inspection: Job | None = None
        self.selected: SavedModel | None = None
        self.listed = False
        self.details: Details | None = None
        self.list = Roll(actions)
        self.list.currentRowChanged.connect(self._show_selected)
        self.summary = Summary(actions)
        self.care = Care(self, worker, model_worker, notices)
        # Training saves unannounced, and so do the command line and other copies of the app.
        self._watcher = QFileSystemWatcher(self)
        self._settling = QTimer(self, interval=SETTLING_MILLISECONDS, singleShot=True)
        self._watcher.directoryChanged.connect(lambda: self._settling.start())
        self._settling.timeout.connect(self.refresh)
        self._arrange()
        self._show_selected()

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().height() * 13, 300)

    def minimumSizeHint(self) -> QSize:
        """The summary does not count, because it gives way to the list on a short screen."""
        return QSize(super().minimumSizeHint().width(), self.fontMetrics().height() * 12)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_summary()

    @property
    def is_empty(self) -> bool:
        # Until the list is in, go by the last launch, so that the welcome neither lags nor flashes.
        return not (self.list.models if self.listed else self._remembered)

    @property
    def record(self) -> Record | None:
        return self.selected.record if self.selected else None

    @property
    def lacks_text(self) -> bool:
        """Whether the selected model is known to have come without its text."""
        return self._belongings is not None and not self._belongings.sources

    def has(self, name: str) -> bool:
        return any(model.name == name for model in self.list.models)

    def refresh(self, select: str | None = None) -> None:
        self._wanted = select or self._wanted
        if self._listing:
            self._listing.cancel()  # It may have looked before the change that calls for this one.
        self._listing = self._start(chores.listing(), self._show)

    def mark_training(self, name: str | None) -> None:
        self._training = name
        self.refresh()

    def import_file(self, path: Path) -> None:
        self.care.import_file(path)

    def show_details(self) -> None:
        if self.details is None:
            self.details = Details(self.window(), self._actions)
            self.details.replay.slider.setFocus()
        self.details.show()
        self.details.activateWindow()
        self._show_facts()

    def _arrange(self) -> None:
        actions = self._actions
        self._empty = label("The models that you train will be kept here.", "muted", wrap=True)
        longer = action_button(actions["longer"], "Train longer…", "compact")
        self._more = group(row(longer, action_button(actions["add_text"], "Add text…", "compact")))
        bring = action_button(actions["import"], "Import…", "link")
        layout = column(
            row(label("MODELS", "heading"), STRETCH, bring),
            self._empty,
            self.list,
            self.care,
            self.summary,
            self._more,
            action_button(actions["train"], "Train a new model…"),
            margin=16,
        )
        layout.setStretchFactor(self.list, 1)
        self.setLayout(layout)

    def _start(self, steps: Generator[Any, None, None], take: Callable[[list[Any]], None]) -> Job:
        report = self._notices.reporter(("library", take))
        return self._worker.start(Job(steps, take, report, urgent=True))

    def _show(self, listings: list[list[SavedModel]]) -> None:
        self.list.show_models(listings[-1], self._training, self._wanted)
        first, self.listed, self._wanted = not self.listed, True, None
        if not self._watcher.directories() and (folder := chores.library().folder).is_dir():
            self._watcher.addPath(str(folder))
        self._show_selected()
        self.refreshed.emit()
        if first:
            self.first_listed.emit()
            self._start(chores.interrupted(), self._announce)

    def _announce(self, models: list[SavedModel]) -> None:
        for model in models:
            self.interrupted.emit(model)

    def _show_selected(self) -> None:
        earlier, model = self.selected, self.list.current
        self.selected = model
        self._empty.setVisible(self.is_empty)
        self._fit_summary()
        self._more.setVisible(self.record is not None and self._training is None)
        if self._inspection:
            self._inspection.cancel()
        if model:
            self._inspection = self._start(chores.belongings(model.path), self._take_belongings)
        if not (model and earlier and model.path == earlier.path):
            self._belongings = None
        self._show_facts()
        name = model.name if model else ""
        if self.listed and name != self._remembered:
            self._remembered = name
            preferences().setValue("model", name)
        self.changed.emit()

    def _fit_summary(self) -> None:
        has_room = self.height() >= self.fontMetrics().height() * 20
        self.summary.setVisible(self.selected is not None and has_room)

    def _take_belongings(self, found: list[Belongings]) -> None:
        self._belongings = found[-1]
        self._show_facts()

    def _show_facts(self) -> None:
        if self.selected:
            self.summary.show_model(self.selected, self._belongings)
        if not (self.details and self.details.isVisible()):
            return
        if self.selected is None:
            self.details.hide()
        elif self._belongings:
            self.details.show_model(self.selected, self._belongings)
