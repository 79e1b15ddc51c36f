"""Every command, declared once: its menu, its keys, what it does and when it can."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence

if TYPE_CHECKING:
    from desktop_app.window import Window

Key = QKeySequence.StandardKey


@dataclass(frozen=True)
class Command:
    name: str
    text: str
    does: str  # A method, as a path from the window.
    keys: tuple[Key | str, ...] = ()
    when: Callable[[Window], bool] = lambda _: True


def _idle(window: Window) -> bool:
    return not window.trainer.running


def _teachable(window: Window) -> bool:
    return _idle(window) and window.models.record is not None


def _unfinished(window: Window) -> bool:
    record = window.models.record
    return _idle(window) and record is not None and record.status != "finished"


def _deletable(window: Window) -> bool:
    model = window.models.selected
    return model is not None and model.name != window.trainer.name


def _writable(window: Window) -> bool:
    return window.models.record is not None and not window.author.running


def _stoppable(window: Window) -> bool:
    return window.author.running or window.trainer.stoppable


def _selected(window: Window) -> bool:
    return window.page.textCursor().hasSelection()


SEPARATOR = None
MENUS: dict[str, tuple[Command | None, ...]] = {
    "&File": (
        Command("new", "&New", "files.new", (Key.New,)),
        Command("open", "&Open…", "files.choose", (Key.Open,)),
        Command("save", "&Save", "files.save", (Key.Save,)),
        Command("save_as", "Save &As…", "files.save_as", (Key.SaveAs, "Ctrl+Shift+S")),
        SEPARATOR,
        Command("train_files", "Choose Files and &Train…", "setup.choose_files", when=_idle),
        Command("train_folder", "Choose a &Folder and Train…", "setup.choose_folder", when=_idle),
        SEPARATOR,
        Command("quit", "&Quit", "close", (Key.Quit, "Ctrl+Q")),
    ),
    "&Edit": (
        Command("undo", "&Undo", "page.undo", (Key.Undo,), lambda w: w.page.can_undo),
        Command("redo", "&Redo", "page.redo", (Key.Redo,), lambda w: w.page.can_redo),
        SEPARATOR,
        Command("cut", "Cu&t", "page.cut", (Key.Cut,), _selected),
        Command("copy", "&Copy", "page.copy", (Key.Copy,), _selected),
        Command("paste", "&Paste", "page.paste", (Key.Paste,)),
        Command("select_all", "Select &All", "page.selectAll", (Key.SelectAll,)),
    ),
    "&Model": (
        Command("train", "&Train a New Model…", "train", ("Ctrl+T",), _idle),
        Command("longer", "Train &Longer…", "setup.train_longer", when=_teachable),
        Command("add_text", "&Add More Text…", "setup.add_text", when=_teachable),
        Command("finish", "&Finish Training", "setup.finish", when=_unfinished),
        SEPARATOR,
        Command("pause", "&Pause Training", "trainer.pause", when=lambda w: w.trainer.pausable),
        Command("resume", "&Resume Training", "trainer.resume", when=lambda w: w.trainer.paused),
        Command("halt", "&Stop Training", "trainer.stop", when=lambda w: w.trainer.stoppable),
        SEPARATOR,
        Command("delete", "&Delete…", "models.delete", when=_deletable),
    ),
    "&Write": (
        Command("generate", "&Generate", "generate", ("Ctrl+Return", "Ctrl+Enter"), _writable),
        Command("stop", "&Stop", "stop", ("Esc",), _stoppable),
        SEPARATOR,
        Command("save_list", "Save &List…", "save_list", when=lambda w: bool(w.author.items)),
    ),
    "&View": (),  # The panels add their own switches.
    "&Help": (
        Command("folder", "Show the &Data Folder", "show_data_folder"),
        Command("about", "&About Understudy", "about"),
    ),
}
COMMANDS = [command for menu in MENUS.values() for command in menu if command]


class Actions(dict[str, QAction]):
    """The window's actions by name. Making them fills its menu bar."""

    def __init__(self, window: Window) -> None:
        self._window = window
        super().__init__({command.name: self._build(command) for command in COMMANDS})
        self.menus = {title: window.menuBar().addMenu(title) for title in MENUS}
        for title, commands in MENUS.items():
            for command in commands:
                if command:
                    self.menus[title].addAction(self[command.name])
                else:
                    self.menus[title].addSeparator()

    def refresh(self) -> None:
        for command in COMMANDS:
            self[command.name].setEnabled(command.when(self._window))

    def _build(self, command: Command) -> QAction:
        action = QAction(command.text, self._window, autoRepeat=False)
        keys: list[QKeySequence] = []
        for key in command.keys:
            found = [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
            keys += [each for each in found if each not in keys]  # Qt ignores a key given twice.
        action.setShortcuts(keys)
        action.triggered.connect(lambda: attrgetter(command.does)(self._window)())
        return action
