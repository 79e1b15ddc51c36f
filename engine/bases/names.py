"""What the name of a base stands for. It needs no torch and no network."""

from pathlib import Path

from engine.bases.catalogue import BASES, BaseInfo
from engine.errors import UnderstudyError


def known_bases() -> list[BaseInfo]:
    """List the bases that can be downloaded."""
    return list(BASES.values())


def known_base(identity: str) -> BaseInfo | None:
    return next((base for base in known_bases() if base.identity == identity), None)


def resolve(name: str) -> BaseInfo | Path:
    if name in BASES:
        return BASES[name]
    if name and Path(name).is_dir():
        return Path(name)
    raise UnderstudyError(f"The base must be {', '.join(BASES)} or a folder, not “{name}”.")
