"""Fetches from Hugging Face, with retries. This is the only use of the network.

It streams from the hub's session, because hf_hub_download can neither stop nor resume. Both that
and httpx2 are slow to import, so import this module only when there is something to fetch.
"""

import os
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import BinaryIO
from urllib.parse import quote
from urllib.request import getproxies

import httpx2
from huggingface_hub import constants, get_session
from huggingface_hub.errors import OfflineModeIsEnabled

from engine.errors import UnderstudyError

_BYTES_PER_STEP = 1 << 18
_TIMEOUT_SECONDS = 15
_RETRIES = 6  # In a row, with no progress.
_RETRIES_IF_UNREACHABLE = 2  # Someone who is offline should soon be told.
_FIRST_BACKOFF_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 120


class RefusedError(UnderstudyError):
    def __init__(self, title: str, status: int) -> None:
        super().__init__(f"Hugging Face did not give out {title} (HTTP {status}). Try again later.")
        self.status = status


class DamagedDownloadError(UnderstudyError):
    def __init__(self, title: str) -> None:
        super().__init__(f"The download of {title} was damaged. Try it again.")


def file_route(repository: str, revision: str, name: str) -> str:
    return f"{repository}/resolve/{revision}/{quote(name)}"


def fetch(route: str, output: BinaryIO, size: int | None, title: str) -> Generator[int]:
    """Fetch what `output` still lacks, and yield how many bytes it has, even while waiting.

    `output` must be at its end. With no `size`, a retry starts over.
    """
    session = _session()
    furthest = output.tell()
    failures = 0
    has_connected = False
    while True:
        yield output.tell()
        retry_after = 0.0
        try:
            yield from _attempt(session, f"{constants.ENDPOINT}/{route}", output, size)
            return
        except httpx2.HTTPStatusError as error:
            status = error.response.status_code
            failure: UnderstudyError = RefusedError(title, status)
            if status not in (408, 429) and status < 500:
                raise failure from error
            has_connected = True
            retry_after = _retry_after(error.response)
        except OfflineModeIsEnabled as error:
            raise _connection_failed(title) from error
        except httpx2.HTTPError as error:
            failure = _connection_failed(title)
            failure.__cause__ = error
            unreachable = httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError
            has_connected = has_connected or not isinstance(error, unreachable)
        if output.tell() > furthest:
            furthest = output.tell()
            failures = 0
        if failures >= (_RETRIES if has_connected else _RETRIES_IF_UNREACHABLE):
            raise failure
        for _ in _wait(max(retry_after, _FIRST_BACKOFF_SECONDS * 2**failures)):
            yield output.tell()
        failures += 1


def _attempt(session: httpx2.Client, url: str, output: BinaryIO, size: int | None) -> Iterator[int]:
    headers = {"Accept-Encoding": "identity"}
    if size and output.tell():
        headers["Range"] = f"bytes={output.tell()}-"
    with session.stream("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS) as reply:
        if reply.raise_for_status().status_code != 206:  # It sends the whole file.
            output.seek(0)
            output.truncate()
        reported = output.tell()
        for chunk in reply.iter_bytes():
            output.write(chunk)
            if size is not None and output.tell() > size:  # Its hash will show that it is wrong.
                return
            if output.tell() - reported >= _BYTES_PER_STEP:
                reported = output.tell()
                yield reported
    if output.tell() < (size or 0):
        raise httpx2.ReadError("the reply was cut short")
    yield output.tell()


def _session() -> httpx2.Client:
    for name, value in list(os.environ.items()):
        if name.lower().endswith("_proxy") and value.startswith("socks://"):
            # GNOME writes it so, and httpx knows SOCKS only with its version.
            os.environ[name] = value.replace("socks", "socks5", 1)
    try:
        return get_session()
    except ValueError, httpx2.InvalidURL:
        raise UnderstudyError(
            "The proxy setting cannot be used. Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY: each"
            " must look like http://host:port or socks5://host:port."
        ) from None  # The cause quotes the setting, which can hold a password.


def _connection_failed(title: str) -> UnderstudyError:
    has_proxy = not getproxies().keys().isdisjoint(["http", "https", "all"])
    suspects = "the network and the proxy setting," if has_proxy else "the network"
    return UnderstudyError(
        f"Could not download {title}, because the connection failed. Check {suspects}"
        " and try again: it goes on from where it stopped."
    )


def _retry_after(reply: httpx2.Response) -> float:
    """Read the seconds that a server asks for, which it gives as a number or as a date."""
    value = reply.headers.get("Retry-After", "")
    with suppress(ValueError):
        if value.isdecimal():
            return float(value)
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0


def _wait(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + min(seconds, _LONGEST_WAIT_SECONDS)
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(left, 0.1))
        yield
