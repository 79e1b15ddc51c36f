"""The files that were lately opened or saved, and where the cursor was left in each."""

import json
import zlib
from contextlib import suppress
from pathlib import Path

from desktop_app.core.document.buffer import TextBuffer
from desktop_app.core.preferences import Preference

MAX_RECENT_FILES = 9
_MAX_POSITIONS = 200
_CHECKED_CHARACTERS = 40  # On each side of a position, by which it is known to be still right.


def recent_files() -> list[Path]:
    with suppress(ValueError, TypeError):
        names = json.loads(str(Preference.RECENT_FILES.read(default="[]")))
        return [Path(name) for name in names]
    return []


def add_recent_file(path: Path) -> None:
    paths = list(dict.fromkeys([path, *recent_files()]))[:MAX_RECENT_FILES]
    Preference.RECENT_FILES.write(json.dumps([str(each) for each in paths]))


def clear_recent_files() -> None:
    Preference.RECENT_FILES.remove()
    Preference.CURSOR_POSITIONS.remove()  # They name the same files.


def remember_position(path: Path, buffer: TextBuffer) -> None:
    positions = _positions()
    positions.pop(str(path), None)
    position = buffer.cursor().position()
    positions[str(path)] = [position, _checksum(buffer, position)]
    newest = list(positions.items())[-_MAX_POSITIONS:]
    Preference.CURSOR_POSITIONS.write(json.dumps(newest))


def opening_position(path: Path | None, buffer: TextBuffer) -> int:
    """Return where the user left this file or, if that is unknown or has changed, its end."""
    match _positions().get(str(path)):
        case [int(position), checksum] if 0 <= position <= buffer.end_position:
            if checksum == _checksum(buffer, position):
                return position
    return buffer.end_position


def _positions() -> dict[str, list[int]]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(str(Preference.CURSOR_POSITIONS.read(default="[]"))))
    return {}


def _checksum(buffer: TextBuffer, position: int) -> int:
    around = buffer.text_between(position - _CHECKED_CHARACTERS, position + _CHECKED_CHARACTERS)
    return zlib.crc32(around.encode(errors="ignore"))
