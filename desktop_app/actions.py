"""Every command, declared once: its menu, its keys, what it does and when it can."""

from __future__ import annotations

from operator import attrgetter
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence

from desktop_app.command import SEPARATOR, Command, Key
from desktop_app.models.menu import MODEL_MENU, idle

if TYPE_CHECKING:
    from desktop_app.window import Window


def _writable(window: Window) -> bool:
    return window.models.record is not None and not window.author.running


def _stoppable(window: Window) -> bool:
    return window.author.running or window.trainer.stoppable


def _selected(window: Window) -> bool:
    return window.page.textCursor().hasSelection()


MENUS: dict[str, tuple[Command | None, ...]] = {
    "&File": (
        Command("new", "&New", "files.new", (Key.New,)),
        Command("open", "&Open…", "files.choose", (Key.Open,)),
        Command("save", "&Save", "files.save", (Key.Save,)),
        Command("save_as", "Save &As…", "files.save_as", (Key.SaveAs, "Ctrl+Shift+S")),
        SEPARATOR,
        Command("train_files", "Choose Files and &Train…", "setup.choose_files", when=idle),
        Command("train_folder", "Choose a &Folder and Train…", "setup.choose_folder", when=idle),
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
    "&Model": MODEL_MENU,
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
