"""The slow work on bases, as generators for a worker. Their imports are slow too."""

from typing import TYPE_CHECKING

from desktop_app.core.worker import Steps
from engine.bases.catalogue import BaseInfo
from engine.errors import UnderstudyError
from engine.events import Transfer

if TYPE_CHECKING:
    from engine.library.base_usage import StoredBase


def download_base(name: str, *, to_tune: bool = False) -> Steps[Transfer]:
    from engine.bases.download import download

    yield from download(name, to_tune=to_tune)


def look_up(repository: str) -> Steps[BaseInfo]:
    """Ask Hugging Face what a download of this model would be."""
    from engine.bases.download import find_remote

    base = find_remote(repository) if "/" in repository else None
    if base is None:
        raise UnderstudyError("Give the name as Hugging Face shows it, such as owner/model.")
    yield base


def list_stored() -> Steps[list[StoredBase]]:
    from engine.library.base_usage import stored_bases

    yield stored_bases()


def remove(identity: str) -> Steps[None]:
    from engine.library.base_usage import remove_base

    remove_base(identity)
    yield
