"""Where the cursor was left in each file."""

import json
import zlib
from contextlib import suppress
from pathlib import Path

from desktop_app.editor.page import Page
from desktop_app.editor.spans import text_between
from desktop_app.preferences import preferences

_MOST_FILES = 200
_CONTEXT = 40  # Characters on each side, by which a position is known to be still right.


def remember_position(path: Path, page: Page) -> None:
    positions = _positions()
    positions.pop(str(path), None)
    position = page.textCursor().position()
    positions[str(path)] = [position, _checksum(page, position)]
    preferences().setValue("positions", json.dumps(list(positions.items())[-_MOST_FILES:]))


def opening_position(path: Path | None, page: Page) -> int:
    """Where the user left this file or, if that is unknown or has changed since, its end."""
    match _positions().get(str(path)):
        case [int(position), checksum] if 0 <= position <= page.end_position:
            if checksum == _checksum(page, position):
                return position
    return page.end_position


def forget_positions() -> None:
    preferences().remove("positions")


def _positions() -> dict[str, list[int]]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(str(preferences().value("positions", "[]"))))
    return {}


def _checksum(page: Page, position: int) -> int:
    around = text_between(page.document(), position - _CONTEXT, position + _CONTEXT)
    return zlib.crc32(around.encode(errors="ignore"))
