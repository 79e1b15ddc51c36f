"""Turns declared commands into QActions and menus. The commands themselves are in `menus.py`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

Key = QKeySequence.StandardKey
SEPARATOR = None


class ActionId(StrEnum):
    """Lets a panel show a button for a command without knowing what carries it out."""

    NEW = auto()
    OPEN = auto()
    SAVE = auto()
    SAVE_AS = auto()
    TRAIN_FILES = auto()
    TRAIN_FOLDER = auto()
    QUIT = auto()

    UNDO = auto()
    REDO = auto()
    CUT = auto()
    COPY = auto()
    PASTE = auto()
    SELECT_ALL = auto()
    FIND = auto()
    FIND_NEXT = auto()
    FIND_PREVIOUS = auto()
    REPLACE = auto()

    TRAIN = auto()
    TRAIN_SAMPLE = auto()
    TRAIN_LONGER = auto()
    ADD_TEXT = auto()
    FINISH_TRAINING = auto()
    PAUSE_TRAINING = auto()
    RESUME_TRAINING = auto()
    STOP_TRAINING = auto()
    DETAILS = auto()
    RENAME = auto()
    DUPLICATE = auto()
    SHOW_IN_FOLDER = auto()
    DELETE = auto()
    IMPORT = auto()
    EXPORT = auto()
    BASES = auto()

    GENERATE = auto()
    TRY_AGAIN = auto()
    STOP = auto()
    SUGGEST = auto()
    ACCEPT_1 = auto()
    ACCEPT_2 = auto()
    ACCEPT_3 = auto()
    ALTERNATIVES = auto()
    NEXT_COPY = auto()
    SAVE_LIST = auto()

    ZOOM_IN = auto()
    ZOOM_OUT = auto()
    ZOOM_RESET = auto()
    SWITCH_FOCUS = auto()

    SHOW_DATA_FOLDER = auto()
    OPEN_LOG = auto()
    CHECK_COMPUTER = auto()
    ABOUT = auto()


@dataclass(frozen=True)
class Command:
    id: ActionId
    text: str
    run: Callable[[], object]
    keys: Sequence[Key | str] = ()
    when: Callable[[], bool] = lambda: True  # Whether it is enabled.


MenuEntries = Sequence[Command | None]


class Actions:
    """The window's QActions, by id."""

    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self._commands: list[Command] = []
        self._actions: dict[ActionId, QAction] = {}

    def __getitem__(self, action_id: ActionId) -> QAction:
        return self._actions[action_id]

    def add_menu(self, title: str, entries: MenuEntries) -> QMenu:
        menu = self._window.menuBar().addMenu(title)
        for command in entries:
            if command is SEPARATOR:
                menu.addSeparator()
            else:
                menu.addAction(self._add_action(command))
        return menu

    def update_enabled(self) -> None:
        for command in self._commands:
            self[command.id].setEnabled(command.when())

    def _add_action(self, command: Command) -> QAction:
        action = QAction(command.text, self._window, autoRepeat=False)
        shortcuts: list[QKeySequence] = []
        for key in command.keys:
            found = [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
            # Qt ignores a shortcut that is given twice.
            shortcuts += [each for each in found if each not in shortcuts]
        action.setShortcuts(shortcuts)
        action.triggered.connect(lambda: command.run())  # Without the signal's `checked`.
        self._commands.append(command)
        self._actions[command.id] = action
        return action
