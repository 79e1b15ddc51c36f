"""Downloads a base, named from the catalogue or by its Hugging Face id. It needs no torch."""

import hashlib
from collections.abc import Generator, Iterator

from engine.bases.catalogue import BaseInfo, RemoteFile
from engine.bases.folder_files import hash_file
from engine.bases.locks import hold_base
from engine.bases.names import pin, resolve, unpin
from engine.bases.room import check_room
from engine.errors import UnderstudyError
from engine.events import Transfer
from engine.files import retry_if_locked
from engine.steps import map_steps, run_to_end


def find_remote(name: str) -> BaseInfo | None:
    """Describe what `download` would fetch, or return None for a folder.

    The first time that it sees a Hugging Face id, it waits for the network.
    """
    return run_to_end(_find_remote(name))


def require_room(name: str, to_tune: bool = False) -> None:
    """Refuse a base that this computer has too little disk or memory for."""
    if base := find_remote(name):
        check_room(base, to_tune=to_tune)


def download(name: str, to_tune: bool = False) -> Generator[Transfer]:
    """Download a base. Closing this cancels it, and the next call goes on from there."""
    base = yield from map_steps(_find_remote(name), lambda _: Transfer(0, 1))
    if base is None or base.is_downloaded:
        return
    require_room(name, to_tune)
    with hold_base(base.identity, base.title):
        done = 0
        for file in base.files:
            for size in _download_file(base, file):
                yield Transfer(done + size, base.size)
            done += file.size


def _find_remote(name: str) -> Generator[int, None, BaseInfo | None]:
    if resolve(name) is None:
        from engine.bases.hub import look_up  # Slow to import.

        pin(name, (yield from look_up(name)))
    base = resolve(name)
    return base if isinstance(base, BaseInfo) else None


def _download_file(base: BaseInfo, file: RemoteFile) -> Iterator[int]:
    """Fetch and verify a file. It gets its name only once it is whole and right."""
    from engine.bases import network  # Slow to import.

    path = base.folder / file.name
    partial = base.folder / f"{file.name}.partial"
    if path.exists():
        return
    route = network.file_route(base.repository, base.revision, file.name)
    try:
        base.folder.mkdir(parents=True, exist_ok=True)
        with partial.open("ab") as output:
            if output.tell() < file.size:
                yield from network.fetch(route, output, file.size, base.title)
        digest = hashlib.sha256()
        for _ in hash_file(partial, digest):
            yield file.size
        if digest.hexdigest() != file.sha256:
            partial.unlink()
            raise network.DamagedDownloadError(base.title)
        retry_if_locked(lambda: partial.replace(path))
    except network.RefusedError as error:
        if error.status == 404:  # Its commit is gone, so the next try must look it up anew.
            unpin(base)
        raise
    except OSError as error:
        reason = error.strerror or error
        raise UnderstudyError(f"Could not save {base.title}: {reason}.") from error
