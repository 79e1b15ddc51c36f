import hashlib
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import huggingface_hub
import pytest

from engine.bases import download as downloading
from engine.bases.catalogue import BASES, RemoteFile
from engine.bases.download import download
from engine.bases.store import ensure_base, install_base
from engine.errors import UnderstudyError

NAMES = "config.json", "tokenizer.json", "model.safetensors"


@pytest.fixture
def hub(tiny_base, monkeypatch):
    """A server on this computer that gives out the tiny base as `gpt2`."""
    files = {name: (tiny_base / name).read_bytes() for name in NAMES}
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            asked.append((self.path[1:], start))
            self.send_response(206 if start else 200)
            self.end_headers()
            self.wfile.write(files[self.path[1:]][start:])

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None  # A cancelled download hangs up.
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    listed = [
        RemoteFile(name, len(data), hashlib.sha256(data).hexdigest())
        for name, data in files.items()
    ]
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setitem(BASES, "gpt2", replace(BASES["gpt2"], files=tuple(listed)))
    monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda _, name, **__: f"{address}/{name}")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(downloading, "_CHUNK", 50_000)

    def close():
        server.shutdown()
        server.server_close()

    yield SimpleNamespace(files=files, asked=asked, close=close)
    close()


def test_a_cancelled_download_goes_on_and_then_needs_no_network(hub, home):
    steps = download("gpt2")
    next(event for event in steps if event.done > event.total / 2)
    steps.close()
    assert not BASES["gpt2"].is_downloaded
    *_, last = download("gpt2")
    assert last.done == last.total and hub.asked[-1][1] > 0
    hub.close()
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
    hub.close()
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
