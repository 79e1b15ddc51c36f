"""The main window: puts the parts together, and closes without losing anything."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMenu

from desktop_app.actions import Actions
from desktop_app.editor.desk import Desk
from desktop_app.editor.files import Files
from desktop_app.editor.lookout import Lookout
from desktop_app.editor.page import Page
from desktop_app.editor.recent import list_recent
from desktop_app.editor.recovery import Recovery
from desktop_app.faults import Faults
from desktop_app.frame import Frame
from desktop_app.help import Help
from desktop_app.models.panel import ModelsPanel
from desktop_app.notices import Notices
from desktop_app.status import Status
from desktop_app.training import sample
from desktop_app.training.panel import TrainingPanel
from desktop_app.training.setup import Setup
from desktop_app.training.trainer import Trainer, load_engine
from desktop_app.widgets import dropped_paths
from desktop_app.worker import Job, Worker
from desktop_app.writing.alternatives import WordMenu
from desktop_app.writing.author import Author
from desktop_app.writing.panel import WritingPanel
from desktop_app.writing.pen import Pen
from desktop_app.writing.warmer import Warmer


def _is_model(path: Path) -> bool:
    return path.suffix.lower() == ".understudy"


class Window(Frame):
    def __init__(self, paths: Sequence[Path] = ()) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self._closing = False
        self.model_worker = Worker("model", self)  # Imports torch and owns every tensor.
        self.file_worker = Worker("files", self)
        self.network_worker = Worker("network", self)  # A stalled download holds up no file.
        self.faults = Faults(self)
        self.help = Help(self)
        self.commands = Actions(self)
        self.notices = Notices()
        self.page: Page = Page()
        self.desk: Desk = Desk(self.page, self.notices, self.commands)
        self.files = Files(self.page, self.file_worker, self.notices)
        self.recovery = Recovery(self.page, self.files, self.notices)
        Lookout(self.files, self.notices)
        self.status = Status(self.desk)
        self.models = ModelsPanel(self.commands, self.file_worker, self.notices, self.model_worker)
        self.writing = WritingPanel(self.commands)
        pen = Pen()
        self.author: Author = Author(self.desk, self.writing, pen, self.model_worker, self.notices)
        self.words = WordMenu(self.desk, self.writing, pen, self.model_worker, self.notices)
        self.warmer = Warmer(self.page, self.writing, pen, self.model_worker, self._is_model_busy)
        self.training = TrainingPanel(self.commands)
        self.trainer: Trainer = Trainer(self.training, self.models, self.model_worker, self.notices)
        self.setup = Setup(
            self.trainer, self.models, self.file_worker, self.notices, self.network_worker
        )
        # An Esc that comes too late for the writing must not end a training run instead.
        self.just_wrote = QTimer(self, singleShot=True, interval=1500)
        self._arrange()
        self._connect()
        self._refresh()
        self._show_title()
        self.page.setFocus()
        # The first listing loads numpy, and then torch is loaded, so both wait for the window.
        QTimer.singleShot(50, self, self.models.refresh)
        if not self.recovery.resume(paths):
            QTimer.singleShot(0, self, lambda: self.receive(paths))

    def open(self, path: Path) -> None:
        if _is_model(path):
            self.models.import_file(path)
        else:
            self.files.open(path)

    def receive(self, paths: Sequence[Path], to_edit: bool = True) -> None:
        """Models are imported, and a single text is opened. The rest is to train on."""
        for model in filter(_is_model, paths):
            self.open(model)
        texts = [path for path in paths if not _is_model(path)]
        if to_edit and len(texts) == 1 and not os.path.isdir(texts[0]):  # noqa: PTH112
            self.open(texts[0])
        elif texts and self.trainer.running:
            self.trainer.refuse_another()
        elif texts:
            self.setup.new_model(texts)

    def train(self) -> None:
        self.setup.new_model_from(self.files.training_sources())

    def stopper(self) -> Callable[[], None] | None:
        """What Esc would do now: the smallest thing first."""
        choices = (
            (self.author.running, self.author.stop),
            (self.author.suggesting, self.author.dismiss),
            (not self.desk.finder.isHidden(), self.desk.finder.leave),
            (self.trainer.stoppable and not self.just_wrote.isActive(), self.trainer.stop),
        )
        return next((deed for applies, deed in choices if applies), None)

    def stop(self) -> None:
        if deed := self.stopper():
            deed()

    def switch_focus(self) -> None:
        if self.page.hasFocus():  # There, Tab types a tab.
            self.focusNextChild()
        else:
            self.page.setFocus()

    def save_list(self) -> None:
        if self.author.written_list:
            self.files.save_list(self.author.written_list.text())

    def join_workers(self) -> None:
        self.recovery.close()
        for worker in (self.model_worker, self.file_worker, self.network_worker):
            worker.close()
        self.model_worker.join()
        self.file_worker.join(2)  # It only reads, so a slow file is not worth waiting for.
        self.network_worker.join(0.5)  # A download resumes wherever it is cut.

    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()
        if not (self._closing or self.files.may_discard()):
            return
        if self.trainer.running:
            self._set_closing(True)
            self.trainer.stop()
        else:
            self.remember_layout()
            self.recovery.discard()
            event.accept()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_paths(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        on_page = self.desk.geometry().contains(event.position().toPoint())
        self.receive(dropped_paths(event.mimeData()), on_page and self.desk.welcome.isHidden())

    def _arrange(self) -> None:
        area, view = Qt.DockWidgetArea, self.commands.menus["&View"]
        self.setCentralWidget(self.desk)
        self.setStatusBar(self.status)
        self.dock("&Models", self.models, area.LeftDockWidgetArea, view)
        self.dock("&Writing", self.writing, area.RightDockWidgetArea, view)
        training = self.dock("&Training", self.training, area.BottomDockWidgetArea, view)
        self.recall_layout()
        training.hide()
        self.trainer.started.connect(training.show)
        self.training.dismissed.connect(training.hide)
        self.recent = QMenu("Open &Recent", self)
        self.recent.aboutToShow.connect(lambda: list_recent(self.recent, self.open))
        self.commands.menus["&File"].insertMenu(self.commands["save"], self.recent)

    def _connect(self) -> None:
        self.desk.changed.connect(self.commands.refresh)
        for part in (self.models, self.trainer, self.author):
            part.changed.connect(self._refresh)
        for reporter in (self.files, self.author, self.words):
            reporter.reported.connect(self.status.report)
        self.author.changed.connect(self.just_wrote.start)
        self.just_wrote.timeout.connect(self.commands.refresh)
        self.words.opening.connect(self.author.stop)
        self.words.picked.connect(self.author.rewrite)
        self.files.changed.connect(self._show_title)
        self.files.leaving.connect(self.author.stop)
        self.trainer.ended.connect(self._finish_closing)
        self.models.interrupted.connect(self.setup.offer_to_finish)
        self.models.first_listed.connect(self._load_engine)
        self.setup.sample_ready.connect(self._show_off)

    def _show_off(self) -> None:
        """The sample's first names appear by themselves, but never in the user's own text."""
        self.writing.set_creativity(sample.CREATIVITY)
        if self.page.document().isEmpty():
            self.author.generate()

    def _load_engine(self) -> None:
        self.model_worker.start(Job(load_engine(), lambda _: None, self.notices.reporter("engine")))

    def _refresh(self) -> None:
        self.commands.refresh()
        self.warmer.reconsider()
        self.writing.show_state(self.models.selected, self.author.running)
        self.desk.show_state(self.models.is_empty and not self.trainer.running, self.models.record)

    def _is_model_busy(self) -> bool:
        """A model in training changes too often to be worth loading ahead."""
        model = self.models.selected
        return self.author.running or (model is not None and model.name == self.trainer.name)

    def _show_title(self) -> None:
        name = self.files.name.replace("[*]", "[*][*]")  # Doubled, it stands for itself.
        self.setWindowTitle(f"{name}[*] – Understudy")
        self.setWindowModified(self.page.document().isModified())

    def _set_closing(self, closing: bool) -> None:
        """While the run saves its model, take no more typing, because it would not be saved."""
        self._closing = closing
        self.setEnabled(not closing)

    def _finish_closing(self, problem: str) -> None:
        if self._closing and not problem:  # A model that could not be saved is worth staying for.
            self.close()
        self._set_closing(False)
