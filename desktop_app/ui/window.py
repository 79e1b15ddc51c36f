"""The main window: puts the widgets around the app's state, and closes without losing anything."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

from desktop_app.core.generation.model_cache import GenerationOptions
from desktop_app.core.preferences import Preference
from desktop_app.core.state import AppState
from desktop_app.core.training import sample
from desktop_app.ui import menus
from desktop_app.ui.actions import SEPARATOR, ActionId, Actions
from desktop_app.ui.editor.copy_marks import CopyMarks
from desktop_app.ui.editor.find_bar import FindBar
from desktop_app.ui.editor.page import Page
from desktop_app.ui.editor.pane import EditorPane
from desktop_app.ui.editor.prompts import DocumentDialogs
from desktop_app.ui.help import ErrorReporter
from desktop_app.ui.library.actions import LibraryActions
from desktop_app.ui.library.panel import LibraryPanel
from desktop_app.ui.status_bar import StatusBar
from desktop_app.ui.training.launcher import TrainingLauncher
from desktop_app.ui.training.panel import TrainingPanel
from desktop_app.ui.widgets import dropped_paths
from desktop_app.ui.writing.panel import WritingPanel

# The first listing imports numpy, and then torch is imported, so both wait for the window.
FIRST_LISTING_MILLISECONDS = 50
# An Esc that comes this late for the writing must not end a training run instead.
ESCAPE_GUARD_MILLISECONDS = 1500


class MainWindow(QMainWindow):
    def __init__(self, paths: Sequence[Path] = ()) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self._is_closing = False
        self.escape_guard = QTimer(self, singleShot=True, interval=ESCAPE_GUARD_MILLISECONDS)
        self.page = Page()
        self.state = AppState(self.page.buffer, DocumentDialogs(self), self._read_options, self)

        # What the commands call comes first, then the commands, then what has buttons for them.
        self.commands = Actions(self)
        self.error_reporter = ErrorReporter(self)
        self.find_bar = FindBar(self.page)
        self.launcher = TrainingLauncher(self.state, self)
        self.library_actions = LibraryActions(self.state, self.commands, self)
        self._add_menus()
        self.editor = EditorPane(self.page, self.find_bar, self.state, self.commands)
        self.library_panel = LibraryPanel(self.state.library, self.state.downloads, self.commands)
        self.writing_panel = WritingPanel(self.state, self.commands)
        self.training_panel = TrainingPanel(self.state.training, self.commands)
        self.status_bar = StatusBar(self.state)

        self._lay_out()
        self._connect_signals()
        self.commands.update_enabled()
        self._update_title()
        self.page.setFocus()
        QTimer.singleShot(FIRST_LISTING_MILLISECONDS, self, self.state.library.refresh)
        if not self.state.recovery.recover(paths):
            QTimer.singleShot(0, self, lambda: self.open_paths(paths))

    def open(self, path: Path) -> None:
        if _is_model(path):
            self.state.library.import_model(path)
        else:
            self.state.document.open(path)

    def open_paths(self, paths: Sequence[Path], *, may_edit: bool = True) -> None:
        """Import the models, and open a single text. Anything else is to train on."""
        for model in filter(_is_model, paths):
            self.open(model)
        texts = [path for path in paths if not _is_model(path)]
        if may_edit and len(texts) == 1 and not os.path.isdir(texts[0]):  # noqa: PTH112
            self.open(texts[0])
        elif texts and self.state.training.is_running:
            self.state.training.report_busy()
        elif texts:
            self.launcher.train_on_paths(texts)

    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()
        if not (self._is_closing or self.state.document.confirm_close()):
            return
        if self.state.training.is_running:
            self._set_closing(closing=True)
            self.state.training.stop()
        else:
            Preference.GEOMETRY.write(self.saveGeometry())
            Preference.LAYOUT.write(self.saveState())
            self.state.recovery.discard()
            event.accept()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_paths(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        is_on_page = self.editor.geometry().contains(event.position().toPoint())
        may_edit = is_on_page and self.editor.welcome.isHidden()
        self.open_paths(dropped_paths(event.mimeData()), may_edit=may_edit)

    def _add_menus(self) -> None:
        state = self.state
        add_menu = self.commands.add_menu
        copy_marks = CopyMarks(self.page, state.generation.copies, state.notifications)
        training = menus.training_commands(state, self.launcher)
        library = menus.library_commands(state, self.library_actions)
        writing = menus.write_menu(state, copy_marks, stop=self._stop, can_stop=self._can_stop)
        file_menu = add_menu("&File", menus.file_menu(state, self.launcher, self))
        add_menu("&Edit", menus.edit_menu(self.page, self.find_bar))
        add_menu("&Model", [*training, SEPARATOR, *library])
        add_menu("&Write", writing)
        self._view_menu = add_menu("&View", menus.view_menu(self.page))
        add_menu("&Help", menus.help_menu(state, self.error_reporter, self))
        self.recent_menu = menus.RecentFilesMenu(self.open, self)
        file_menu.insertMenu(self.commands[ActionId.SAVE], self.recent_menu)

    def _lay_out(self) -> None:
        area = Qt.DockWidgetArea
        self.setCentralWidget(self.editor)
        self.setStatusBar(self.status_bar)
        self._add_dock("Models", "&Models", self.library_panel, area.LeftDockWidgetArea)
        self._add_dock("Writing", "&Writing", self.writing_panel, area.RightDockWidgetArea)
        self._training_dock = self._add_dock(
            "Training", "&Training", self.training_panel, area.BottomDockWidgetArea
        )
        geometry = Preference.GEOMETRY.read()
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            self.resize(self.screen().availableSize().boundedTo(QSize(1360, 880)) * 0.94)
        layout = Preference.LAYOUT.read()
        if isinstance(layout, QByteArray):
            self.restoreState(layout)
        self._training_dock.hide()

    def _add_dock(
        self, key: str, menu_text: str, panel: QWidget, area: Qt.DockWidgetArea
    ) -> QDockWidget:
        """Dock a panel, and add its switch to the View menu. Stored layouts know it by `key`."""
        dock = QDockWidget(menu_text.replace("&", ""), self)
        dock.setObjectName(key)
        dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetClosable)
        dock.setTitleBarWidget(QWidget())  # Each panel has a heading of its own.
        dock.setWidget(panel)
        dock.toggleViewAction().setText(menu_text)
        self.addDockWidget(area, dock)
        self._view_menu.addAction(dock.toggleViewAction())
        return dock

    def _connect_signals(self) -> None:
        state = self.state
        for signal in (
            state.library.changed,
            state.training.changed,
            state.generation.changed,
            state.generation.copies.changed,
            state.generation.loading.changed,
            state.alternatives.changed,
            self.page.undoAvailable,
            self.page.redoAvailable,
            self.page.copyAvailable,
            self.find_bar.toggled,
            self.escape_guard.timeout,
        ):
            signal.connect(self._update_commands)
        state.generation.changed.connect(self.escape_guard.start)
        state.alternatives.changed.connect(self.escape_guard.start)
        state.document.changed.connect(self._update_title)
        state.training.started.connect(self._training_dock.show)
        state.training.finished.connect(self._finish_closing)
        self.training_panel.close_requested.connect(self._training_dock.hide)
        self.launcher.sample_ready.connect(self._demonstrate_sample)

    def _read_options(self) -> GenerationOptions:
        return self.writing_panel.options()

    def _update_commands(self) -> None:
        self.commands.update_enabled()

    def _update_title(self) -> None:
        document = self.state.document
        name = document.file.name.replace("[*]", "[*][*]")  # Doubled, it stands for itself.
        self.setWindowTitle(f"{name}[*] – Understudy")
        self.setWindowModified(document.is_modified)

    def _escape_target(self) -> Callable[[], None] | None:
        """Return what Esc would do now: the smallest thing first."""
        generation = self.state.generation
        if generation.is_running or self.state.alternatives.is_running:
            return self.state.stop_writing
        if generation.is_suggesting:
            return generation.dismiss_suggestions
        if not self.find_bar.isHidden():
            return self.find_bar.dismiss
        if generation.loading.current:
            return self.state.stop_writing
        if self.state.training.can_stop and not self.escape_guard.isActive():
            return self.state.training.stop
        return None

    def _can_stop(self) -> bool:
        return self._escape_target() is not None

    def _stop(self) -> None:
        if target := self._escape_target():
            target()

    def _demonstrate_sample(self) -> None:
        """Write the sample's first names unasked, but never into the user's own text."""
        self.writing_panel.set_temperature(sample.TEMPERATURE)
        if self.page.document().isEmpty():
            self.state.generation.generate()

    def _set_closing(self, *, closing: bool) -> None:
        """Take no more typing while the run saves its model, because it would not be saved."""
        self._is_closing = closing
        self.setEnabled(not closing)

    def _finish_closing(self, error: str) -> None:
        if self._is_closing and not error:  # A model that could not be saved is worth staying for.
            self.close()
        self._set_closing(closing=False)


def _is_model(path: Path) -> bool:
    return path.suffix.lower() == ".understudy"
