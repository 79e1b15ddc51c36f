import shutil
import socket
import time
from email.utils import formatdate
from types import SimpleNamespace

import huggingface_hub
import pytest

from engine.bases import folder_files, network
from engine.bases.catalogue import BASES
from engine.bases.download import download
from engine.bases.store import ensure_base
from engine.errors import UnderstudyError
from tests.local_servers import Proxy
from tests.tiny_bases import install_base

pytestmark = pytest.mark.usefixtures("tiny_gpt2")

WEIGHTS = "model.safetensors"


def refuse(status, headers=()):
    return lambda reply: reply.send(status, headers=headers)


def drop(reply):
    reply.send(reply.status, reply.rest[:1000], {"Content-Length": len(reply.rest)})


def end_early(reply):
    reply.send(reply.status, reply.rest[:1000])


def hang_up(reply):
    reply.connection.close()


def stall(reply):
    time.sleep(0.6)


def ignore_the_range(reply):
    reply.send(200, reply.data)


def test_a_cancelled_download_goes_on_and_then_needs_no_network(hub, home):
    steps = download("gpt2")
    next(event for event in steps if event.done > event.total / 2)
    steps.close()
    assert not BASES["gpt2"].is_downloaded
    *_, last = download("gpt2")
    assert last.done == last.total and hub.asked[-1][1] > 0
    hub.server_close()
    assert list(download("gpt2")) == [] and ensure_base(install_base("gpt2"))[0].hidden_size == 64
    assert len([path for path in (home / "bases").rglob("*") if path.stat().st_size > 1000]) == 1


def test_a_damaged_download_is_named_and_can_be_tried_again(hub):
    right = hub.files["model.safetensors"]
    hub.files["model.safetensors"] = right[:-1] + bytes([right[-1] ^ 1])
    with pytest.raises(UnderstudyError, match="was damaged"):
        list(download("gpt2"))
    hub.files["model.safetensors"] = right
    list(download("gpt2"))
    assert BASES["gpt2"].is_downloaded


def test_a_base_that_is_damaged_later_can_be_downloaded_again(hub, home):
    list(download("gpt2"))
    origin = install_base("gpt2")
    [stored] = (home / "bases").glob("*.safetensors")
    stored.write_bytes(stored.read_bytes()[:-9])
    with pytest.raises(UnderstudyError, match="GPT-2 is damaged"):
        ensure_base(origin)
    assert list(download("gpt2")) and ensure_base(origin)


def test_no_network_is_named(hub):
    hub.server_close()
    with pytest.raises(UnderstudyError, match="connection failed"):
        list(download("gpt2"))


def test_a_full_disk_is_named_before_anything_is_fetched(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(UnderstudyError, match="too full"):
        list(download("gpt2"))
    assert not hub.asked


def test_nothing_is_fetched_unasked(hub):
    with pytest.raises(UnderstudyError, match="not been downloaded"):
        install_base("gpt2")
    assert not hub.asked


@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        ([refuse(429), refuse(500), refuse(503)], [0, 0, 0, 0]),
        ([drop, refuse(502), end_early], [0, 1000, 1000, 2000]),
        ([hang_up, stall], [0, 0, 0]),
        ([drop, ignore_the_range], [0, 1000]),
        ([drop] * 10, list(range(0, 10_001, 1000))),
    ],
)
def test_a_download_outlasts_faults_and_keeps_what_it_has(hub, monkeypatch, faults, starts):
    monkeypatch.setattr(network, "_TIMEOUT_SECONDS", 0.5)
    hub.faults[WEIGHTS] = list(faults)
    list(download("gpt2"))
    assert BASES["gpt2"].is_downloaded
    assert hub.starts(WEIGHTS) == starts


@pytest.mark.parametrize(("status", "tries"), [(503, 7), (404, 1)])
def test_a_lasting_refusal_is_named(hub, status, tries):
    hub.faults[WEIGHTS] = [refuse(status)] * 20
    with pytest.raises(UnderstudyError, match=f"HTTP {status}"):
        list(download("gpt2"))
    assert len(hub.starts(WEIGHTS)) == tries


@pytest.mark.parametrize("retry_after", ["3600", formatdate(time.time() + 9e6, usegmt=True)])
def test_retry_after_is_honoured_within_reason(hub, monkeypatch, retry_after):
    monkeypatch.setattr(network, "_LONGEST_WAIT_SECONDS", 0.5)
    hub.faults[WEIGHTS] = [refuse(429, {"Retry-After": retry_after})]
    began = time.monotonic()
    list(download("gpt2"))
    assert 0.5 < time.monotonic() - began < 30


def test_a_wait_can_be_cancelled(hub):
    hub.faults[WEIGHTS] = [refuse(429, {"Retry-After": "100"})]
    steps = download("gpt2")
    next(event for event in steps if hub.starts(WEIGHTS))
    steps.close()
    assert len(hub.starts(WEIGHTS)) == 1
    assert list(download("gpt2"))


def test_verifying_can_be_cancelled_and_needs_no_second_download(hub, monkeypatch):
    monkeypatch.setattr(folder_files, "_HASH_CHUNK", 1000)
    steps = download("gpt2")
    ends = (event for event in steps if event.done == event.total)
    for _ in range(10):
        next(ends)
    steps.close()
    assert not BASES["gpt2"].is_downloaded
    list(download("gpt2"))
    assert BASES["gpt2"].is_downloaded
    assert hub.starts(WEIGHTS) == [0]


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks5h"), ("all_proxy", "socks")],
)
def test_it_goes_through_a_proxy(hub, monkeypatch, variable, scheme):
    with Proxy(hub) as proxy, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # It never listens, so only the proxy leads to the hub.
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", endpoint)
        monkeypatch.setenv(variable, f"{scheme}://{proxy.address}")
        list(download("gpt2"))
    assert BASES["gpt2"].is_downloaded


@pytest.mark.parametrize(
    "setting", ["ftp://me:secret@127.0.0.1:1", "http://127.0.0.1:port", "http://[::1", "socks4://"]
)
def test_a_malformed_proxy_setting_is_named(hub, monkeypatch, setting):
    monkeypatch.setenv("ALL_PROXY", setting)
    with pytest.raises(UnderstudyError, match="proxy setting cannot be used") as caught:
        list(download("gpt2"))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_is_down_is_suspected(hub, monkeypatch, scheme):
    with Proxy(hub) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}")
    with pytest.raises(UnderstudyError, match="Check the network and the proxy"):
        list(download("gpt2"))
