"""The menu of files that were lately opened or saved."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtWidgets import QMenu

from desktop_app.editor.positions import forget_positions
from desktop_app.preferences import preferences
from desktop_app.widgets import menu_text

MOST_RECENT = 9


def recent_files() -> list[Path]:
    with suppress(ValueError, TypeError):
        return [Path(name) for name in json.loads(str(preferences().value("recent", "[]")))]
    return []


def note_recent(path: Path) -> None:
    paths = list(dict.fromkeys([path, *recent_files()]))[:MOST_RECENT]
    preferences().setValue("recent", json.dumps([str(each) for each in paths]))


def list_recent(menu: QMenu, open_file: Callable[[Path], None]) -> None:
    menu.clear()
    paths = recent_files()
    for number, path in enumerate(paths, 1):
        action = menu.addAction(f"&{number}  {menu_text(f'{path.name} – {path.parent.name}')}")
        action.triggered.connect(lambda _=False, path=path: open_file(path))
    menu.addSeparator()
    clear = menu.addAction("&Clear the List" if paths else "Nothing Yet")
    clear.setEnabled(bool(paths))
    clear.triggered.connect(lambda: preferences().remove("recent"))
    clear.triggered.connect(forget_positions)
