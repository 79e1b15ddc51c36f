"""Every command, declared once: its menu, its text, what it does, its keys and when it can."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from desktop_app.core.document.recent import clear_recent_files, recent_files
from desktop_app.core.state import AppState
from desktop_app.core.training.controller import TrainingPhase
from desktop_app.ui.actions import SEPARATOR, ActionId, Command, Key, MenuEntries
from desktop_app.ui.doctor_dialog import DoctorDialog
from desktop_app.ui.editor.copy_marks import CopyMarks
from desktop_app.ui.editor.find_bar import FindBar
from desktop_app.ui.editor.page import Page
from desktop_app.ui.help import ErrorReporter, show_about, show_data_folder
from desktop_app.ui.library.actions import LibraryActions
from desktop_app.ui.training.launcher import TrainingLauncher
from desktop_app.ui.widgets import escape_menu_text


def file_menu(state: AppState, launcher: TrainingLauncher, window: QWidget) -> MenuEntries:
    document = state.document

    def is_idle() -> bool:
        return not state.training.is_running

    return [
        Command(ActionId.NEW, "&New", document.new, keys=[Key.New]),
        Command(ActionId.OPEN, "&Open…", document.choose_and_open, keys=[Key.Open]),
        Command(ActionId.SAVE, "&Save", document.save, keys=[Key.Save]),
        Command(ActionId.SAVE_AS, "Save &As…", document.save_as, keys=[Key.SaveAs, "Ctrl+Shift+S"]),
        SEPARATOR,
        Command(
            ActionId.TRAIN_FILES, "Choose Files and &Train…", launcher.choose_files, when=is_idle
        ),
        Command(
            ActionId.TRAIN_FOLDER,
            "Choose a &Folder and Train…",
            launcher.choose_folder,
            when=is_idle,
        ),
        SEPARATOR,
        Command(ActionId.QUIT, "&Quit", window.close, keys=[Key.Quit, "Ctrl+Q"]),
    ]


def edit_menu(page: Page, find_bar: FindBar) -> MenuEntries:
    document = page.document()
    # Qt has no key for it on some desktops.
    replace_key = "Ctrl+Alt+F" if sys.platform == "darwin" else "Ctrl+H"

    def has_selection() -> bool:
        return page.textCursor().hasSelection()

    return [
        Command(ActionId.UNDO, "&Undo", page.undo, keys=[Key.Undo], when=document.isUndoAvailable),
        Command(ActionId.REDO, "&Redo", page.redo, keys=[Key.Redo], when=document.isRedoAvailable),
        SEPARATOR,
        Command(ActionId.CUT, "Cu&t", page.cut, keys=[Key.Cut], when=has_selection),
        Command(ActionId.COPY, "&Copy", page.copy, keys=[Key.Copy], when=has_selection),
        Command(ActionId.PASTE, "&Paste", page.paste, keys=[Key.Paste]),
        Command(ActionId.SELECT_ALL, "Select &All", page.selectAll, keys=[Key.SelectAll]),
        SEPARATOR,
        Command(ActionId.FIND, "&Find…", find_bar.open, keys=[Key.Find]),
        Command(ActionId.FIND_NEXT, "Find &Next", find_bar.find_next, keys=[Key.FindNext, "F3"]),
        Command(
            ActionId.FIND_PREVIOUS,
            "Find Pre&vious",
            find_bar.find_previous,
            keys=[Key.FindPrevious],
        ),
        Command(
            ActionId.REPLACE, "R&eplace…", lambda: find_bar.open(replacing=True), keys=[replace_key]
        ),
    ]


def training_commands(state: AppState, launcher: TrainingLauncher) -> MenuEntries:
    """Return the first half of the Model menu."""
    training = state.training
    library = state.library

    def is_idle() -> bool:
        return not training.is_running

    def can_train_further() -> bool:
        return is_idle() and library.record is not None

    def can_finish() -> bool:
        return is_idle() and library.record is not None and library.record.status != "finished"

    return [
        Command(
            ActionId.TRAIN,
            "&Train a New Model…",
            launcher.train_on_page,
            keys=["Ctrl+T"],
            when=is_idle,
        ),
        Command(ActionId.TRAIN_SAMPLE, "Tr&y the Sample", launcher.try_sample, when=is_idle),
        Command(
            ActionId.TRAIN_LONGER, "Train &Longer…", launcher.train_longer, when=can_train_further
        ),
        Command(ActionId.ADD_TEXT, "&Add More Text…", launcher.add_text, when=can_train_further),
        Command(ActionId.FINISH_TRAINING, "&Finish Training", launcher.finish, when=can_finish),
        SEPARATOR,
        Command(
            ActionId.PAUSE_TRAINING,
            "&Pause Training",
            training.pause,
            when=lambda: training.phase is TrainingPhase.RUNNING,
        ),
        Command(
            ActionId.RESUME_TRAINING,
            "&Resume Training",
            training.resume,
            when=lambda: training.phase is TrainingPhase.PAUSED,
        ),
        Command(
            ActionId.STOP_TRAINING, "&Stop Training", training.stop, when=lambda: training.can_stop
        ),
    ]


def library_commands(state: AppState, actions: LibraryActions) -> MenuEntries:
    """Return the second half of the Model menu."""
    library = state.library

    def is_selected() -> bool:
        return library.selected is not None

    def is_readable() -> bool:
        return library.record is not None

    def can_move() -> bool:
        return is_selected() and not library.selected_is_training

    def can_copy() -> bool:
        return is_readable() and can_move()

    return [
        Command(
            ActionId.DETAILS,
            "D&etails and Replay",
            actions.show_details,
            keys=["Ctrl+I"],
            when=is_selected,
        ),
        Command(ActionId.RENAME, "Re&name…", actions.rename, when=can_move),
        Command(ActionId.DUPLICATE, "D&uplicate", library.duplicate_selected, when=can_copy),
        Command(
            ActionId.SHOW_IN_FOLDER, "Sh&ow in Folder", actions.show_in_folder, when=is_selected
        ),
        Command(ActionId.DELETE, "&Delete…", actions.delete, when=can_move),
        SEPARATOR,
        Command(ActionId.IMPORT, "&Import…", actions.choose_and_import),
        Command(ActionId.EXPORT, "E&xport…", actions.export, when=is_readable),
        Command(ActionId.BASES, "&Bases on This Computer…", actions.show_bases),
    ]


def write_menu(
    state: AppState,
    copy_marks: CopyMarks,
    *,
    stop: Callable[[], None],
    can_stop: Callable[[], bool],
) -> MenuEntries:
    generation = state.generation

    def has_model() -> bool:
        return state.library.record is not None

    def can_generate() -> bool:
        return has_model() and not generation.is_running

    def can_try_again() -> bool:
        is_active = generation.is_running or generation.is_suggesting
        return has_model() and (is_active or generation.ranges.latest() is not None)

    def has_list() -> bool:
        return generation.latest_list is not None and not generation.latest_list.is_empty

    def save_list() -> None:
        if generation.latest_list:
            state.document.save_list(generation.latest_list.text())

    def accept(action_id: ActionId, number: int) -> Command:
        return Command(
            action_id,
            f"Accept Suggestion &{number}",
            lambda: generation.accept_suggestion(number - 1),
            keys=[f"Ctrl+{number}"],
            when=lambda: generation.is_suggesting,
        )

    # Return is the main key, and Enter the one on the number pad.
    return [
        Command(
            ActionId.GENERATE,
            "&Generate",
            generation.generate,
            keys=["Ctrl+Return", "Ctrl+Enter"],
            when=can_generate,
        ),
        Command(
            ActionId.TRY_AGAIN,
            "&Try Again",
            generation.try_again,
            keys=["Ctrl+R"],
            when=can_try_again,
        ),
        Command(ActionId.STOP, "&Stop", stop, keys=["Esc"], when=can_stop),
        SEPARATOR,
        Command(
            ActionId.SUGGEST,
            "S&uggest",
            generation.suggest,
            keys=["Ctrl+Shift+Return", "Ctrl+Shift+Enter"],
            when=has_model,
        ),
        accept(ActionId.ACCEPT_1, 1),
        accept(ActionId.ACCEPT_2, 2),
        accept(ActionId.ACCEPT_3, 3),
        SEPARATOR,
        Command(
            ActionId.ALTERNATIVES,
            "&Alternatives to This Word…",
            state.alternatives.look_up,
            keys=["Ctrl+/"],
            when=lambda: has_model() and bool(generation.ranges.all),
        ),
        Command(
            ActionId.NEXT_COPY,
            "Next &Copied Passage",
            copy_marks.show_next,
            keys=["F8"],
            when=lambda: bool(generation.copies.marks()),
        ),
        SEPARATOR,
        Command(ActionId.SAVE_LIST, "Save &List…", save_list, when=has_list),
    ]


def view_menu(page: Page) -> MenuEntries:
    return [
        Command(
            ActionId.ZOOM_IN, "&Larger Text", lambda: page.zoom_by(1), keys=[Key.ZoomIn, "Ctrl+="]
        ),
        Command(ActionId.ZOOM_OUT, "&Smaller Text", lambda: page.zoom_by(-1), keys=[Key.ZoomOut]),
        Command(ActionId.ZOOM_RESET, "&Usual Text Size", page.reset_zoom, keys=["Ctrl+0"]),
        SEPARATOR,
        Command(ActionId.SWITCH_FOCUS, "Go To or From the &Page", page.switch_focus, keys=["F6"]),
        SEPARATOR,  # The docks add their own switches.
    ]


def help_menu(state: AppState, error_reporter: ErrorReporter, window: QWidget) -> MenuEntries:
    return [
        Command(ActionId.SHOW_DATA_FOLDER, "Show the &Data Folder", show_data_folder),
        Command(ActionId.OPEN_LOG, "Open the &Log", error_reporter.open_log),
        Command(
            ActionId.CHECK_COMPUTER,
            "&Check This Computer…",
            lambda: DoctorDialog(window, state.model_worker).open(),
        ),
        Command(ActionId.ABOUT, "&About Understudy", lambda: show_about(window)),
    ]


class RecentFilesMenu(QMenu):
    def __init__(self, open_file: Callable[[Path], None], parent: QWidget) -> None:
        super().__init__("Open &Recent", parent)
        self._open_file = open_file
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self.clear()
        paths = recent_files()
        for number, path in enumerate(paths, start=1):
            text = escape_menu_text(f"{path.name} – {path.parent.name}")
            self.addAction(f"&{number}  {text}", partial(self._open_file, path))
        self.addSeparator()
        clear = self.addAction("&Clear the List" if paths else "Nothing Yet", clear_recent_files)
        clear.setEnabled(bool(paths))
