"""What the name of a base stands for. It needs no torch and no network.

A Hugging Face id is pinned to the commit that it had when it was first looked up. So it works
offline, and a base that was removed can be fetched again for the models that were tuned from it.
"""

import re
from pathlib import Path

import msgspec

from engine.bases.catalogue import BASES, BaseInfo
from engine.errors import UnderstudyError
from engine.files import atomic_write_bytes, data_directory

_HUB_ID = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)


def known_bases() -> list[BaseInfo]:
    """List the bases that can be downloaded: the catalogue's, and then the pinned ones."""
    return [*BASES.values(), *_pinned().values()]


def known_base(identity: str) -> BaseInfo | None:
    return next((base for base in known_bases() if base.identity == identity), None)


def resolve(name: str) -> BaseInfo | Path | None:
    """Return the base or the folder, or None for a Hugging Face id that is yet to be looked up."""
    if name in BASES:
        return BASES[name]
    if name and Path(name).is_dir():
        return Path(name)
    if not _HUB_ID.fullmatch(name):
        raise UnderstudyError(
            f"The base must be {', '.join(BASES)}, a Hugging Face id such as owner/name,"
            f" or a folder, not “{name}”."
        )
    catalogue = {base.repository.lower(): base for base in BASES.values()}
    base = catalogue.get(name.lower()) or _read_pin(_pin_path(name))
    if base is None:
        return None
    # A copy of one of the catalogue's bases is that base.
    return next((each for each in BASES.values() if each.identity == base.identity), base)


def pin(name: str, base: BaseInfo) -> None:
    atomic_write_bytes(_pin_path(name), msgspec.json.encode(base))


def unpin(base: BaseInfo) -> None:
    for path, pinned in _pinned().items():
        if pinned == base:
            path.unlink(missing_ok=True)


def _pins() -> Path:
    return data_directory() / "base-pins"


def _pin_path(name: str) -> Path:
    return _pins() / f"{name.lower().replace('/', '@')}.json"


def _pinned() -> dict[Path, BaseInfo]:
    return {path: base for path in sorted(_pins().glob("*.json")) if (base := _read_pin(path))}


def _read_pin(path: Path) -> BaseInfo | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=BaseInfo)
    except OSError, ValueError:
        return None
