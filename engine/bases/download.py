"""Fetches a base. This is the only use of the network."""

import hashlib
from collections.abc import Generator, Iterator
from pathlib import Path

from engine.bases.catalogue import BaseInfo, RemoteFile
from engine.bases.locks import hold_base
from engine.bases.names import resolve
from engine.bases.room import check_room
from engine.errors import UnderstudyError
from engine.events import Transfer
from engine.files import retry_if_locked

_CHUNK = 1 << 18
_TIMEOUT_SECONDS = 15


def find_remote(name: str) -> BaseInfo | None:
    """Describe what `download` would fetch, or return None for a folder."""
    base = resolve(name)
    return base if isinstance(base, BaseInfo) else None


def require_room(name: str, to_tune: bool = False) -> None:
    """Refuse a base that this computer has too little disk or memory for."""
    if base := find_remote(name):
        check_room(base, to_tune=to_tune)


def download(name: str, to_tune: bool = False) -> Generator[Transfer, None, None]:
    """Download a base. Closing this cancels it, and the next call goes on from there."""
    base = find_remote(name)
    if base is None or base.is_downloaded:
        return
    require_room(name, to_tune)
    with hold_base(base.identity, base.title):
        done = 0
        for file in base.files:
            for size in _download_file(base, file):
                yield Transfer(done + size, base.size)
            done += file.size


def _download_file(base: BaseInfo, file: RemoteFile) -> Iterator[int]:
    """Fetch and verify a file. It gets its name only once it is whole and right."""
    path = base.folder / file.name
    partial = base.folder / f"{file.name}.partial"
    if path.exists():
        return
    try:
        base.folder.mkdir(parents=True, exist_ok=True)
        partial.touch()
        if partial.stat().st_size < file.size:
            yield from _fetch(base, file, partial)
        with partial.open("rb") as fetched:
            is_right = hashlib.file_digest(fetched, "sha256").hexdigest() == file.sha256
        if not is_right:
            partial.unlink()
            raise UnderstudyError(f"The download of {base.title} was damaged. Try it again.")
        retry_if_locked(lambda: partial.replace(path))
    except OSError as error:
        reason = error.strerror or error
        raise UnderstudyError(f"Could not save {base.title}: {reason}.") from error


def _fetch(base: BaseInfo, file: RemoteFile, partial: Path) -> Iterator[int]:
    """Stream from the hub's session, because hf_hub_download can neither stop nor resume."""
    import httpx2  # Both are slow to import, and most runs download nothing.
    from huggingface_hub import get_session, hf_hub_url
    from huggingface_hub.errors import OfflineModeIsEnabled

    url = hf_hub_url(base.repository, file.name, revision=base.revision)
    have = partial.stat().st_size
    yield have
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        with get_session().stream("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS) as reply:
            if not reply.is_success:
                raise UnderstudyError(
                    f"Hugging Face did not give out {base.title} (HTTP {reply.status_code})."
                    " Try again later."
                )
            with partial.open("ab" if reply.status_code == 206 else "wb") as output:
                for chunk in reply.iter_bytes(_CHUNK):
                    output.write(chunk)
                    if output.tell() > file.size:
                        return
                    yield output.tell()
    except (httpx2.HTTPError, OfflineModeIsEnabled) as error:
        raise UnderstudyError(
            f"Could not download {base.title}, because the connection failed. Check the network"
            " and try again: it goes on from where it stopped."
        ) from error
