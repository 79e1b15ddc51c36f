"""Fetches a base. This is the only use of the network."""

import hashlib
import shutil
from collections.abc import Generator, Iterator
from pathlib import Path

from engine.bases.catalogue import BASES, BaseInfo, RemoteFile
from engine.errors import UnderstudyError
from engine.events import Transfer
from engine.files import file_lock, retry_if_locked

_CHUNK = 1 << 18
_TIMEOUT_SECONDS = 15


def download(name: str) -> Generator[Transfer, None, None]:
    """Download a base. Closing this cancels it, and the next call goes on from there."""
    base = BASES[name]
    if base.is_downloaded:
        return
    busy = f"{base.title} is being downloaded already."
    with file_lock(base.folder.with_suffix(".lock"), busy):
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
        base.folder.mkdir(exist_ok=True)
        partial.touch()
        _require_space(base)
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


def _require_space(base: BaseInfo) -> None:
    """Require room for the download and the stored copy, which for a moment both exist."""
    needed = 2 * base.size - sum(path.stat().st_size for path in base.folder.iterdir())
    free = shutil.disk_usage(base.folder).free
    if free < needed:
        raise UnderstudyError(
            f"The disk is too full for {base.title}, which needs {needed / 1e6:,.0f} MB."
            f" Only {free / 1e6:,.0f} MB are free."
        )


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
