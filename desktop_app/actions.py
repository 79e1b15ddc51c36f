"""Every command, declared once: its menu, its keys, what it does and when it can."""

from __future__ import annotations

import sys
from operator import attrgetter
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence

from desktop_app.command import SEPARATOR, Command, Key
from desktop_app.models.menu import MODEL_MENU, idle
from desktop_app.writing.suggestions import SUGGESTIONS

if TYPE_CHECKING:
    from desktop_app.window import Window

_REPLACE = "Ctrl+Alt+F" if sys.platform == "darwin" else "Ctrl+H"  # Qt has none on some desktops.


def _has_model(window: Window) -> bool:
    return window.models.record is not None


def _writable(window: Window) -> bool:
    return _has_model(window) and not window.author.running


def _retriable(window: Window) -> bool:
    tried = window.author.running or window.author.suggesting or window.desk.tints.latest_run()
    return _has_model(window) and bool(tried)


def _suggesting(window: Window) -> bool:
    return window.author.suggesting


def _tinted(window: Window) -> bool:
    return _has_model(window) and bool(window.desk.tints.runs)


def _copied(window: Window) -> bool:
    return bool(window.desk.copies.marks())


def _has_list(window: Window) -> bool:
    written = window.author.written_list
    return written is not None and not written.is_empty


def _selected(window: Window) -> bool:
    return window.page.textCursor().hasSelection()


def _enter(modifiers: str) -> tuple[str, str]:
    return f"{modifiers}+Return", f"{modifiers}+Enter"  # The second is on the number pad.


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
        SEPARATOR,
        Command("find", "&Find…", "desk.finder.open", (Key.Find,)),
        Command("find_next", "Find &Next", "desk.finder.next", (Key.FindNext, "F3")),
        Command("find_previous", "Find Pre&vious", "desk.finder.previous", (Key.FindPrevious,)),
        Command("replace", "R&eplace…", "desk.finder.open", (_REPLACE,), arguments=(True,)),
    ),
    "&Model": MODEL_MENU,
    "&Write": (
        Command("generate", "&Generate", "author.generate", _enter("Ctrl"), _writable),
        Command("try_again", "&Try Again", "author.try_again", ("Ctrl+R",), _retriable),
        Command("stop", "&Stop", "stop", ("Esc",), lambda w: w.stopper() is not None),
        SEPARATOR,
        Command("suggest", "S&uggest", "author.suggest", _enter("Ctrl+Shift"), _has_model),
        *(
            Command(
                f"accept_{n}",
                f"Accept Suggestion &{n}",
                "author.accept",
                (f"Ctrl+{n}",),
                _suggesting,
                (n - 1,),
            )
            for n in range(1, SUGGESTIONS + 1)
        ),
        SEPARATOR,
        Command("alternatives", "&Alternatives to This Word…", "words.open", ("Ctrl+/",), _tinted),
        Command("next_copy", "Next &Copied Passage", "desk.copies.show_next", ("F8",), _copied),
        SEPARATOR,
        Command("save_list", "Save &List…", "save_list", when=_has_list),
    ),
    "&View": (
        Command("larger", "&Larger Text", "page.zoom", (Key.ZoomIn, "Ctrl+="), arguments=(1,)),
        Command("smaller", "&Smaller Text", "page.zoom", (Key.ZoomOut,), arguments=(-1,)),
        Command("usual", "&Usual Text Size", "page.zoom", ("Ctrl+0",), arguments=(None,)),
        SEPARATOR,
        Command("next_part", "Go To or From the &Page", "switch_focus", ("F6",)),
        SEPARATOR,  # The panels add their own switches.
    ),
    "&Help": (
        Command("folder", "Show the &Data Folder", "help.show_data_folder"),
        Command("log", "Open the &Log", "faults.open_log"),
        Command("about", "&About Understudy", "help.about"),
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
        action.triggered.connect(lambda: attrgetter(command.does)(self._window)(*command.arguments))
        return action
