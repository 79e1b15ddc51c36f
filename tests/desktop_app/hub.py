"""A server on this computer that gives out tiny models as the catalogue's small and large base."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

from engine.bases import network
from engine.bases.catalogue import BASES, WEIGHTS_FILE
from tests.tiny_bases import listing


class Hub:
    def __init__(self, folders):
        self._folders = folders
        self.asked = []  # The base of each request.
        self.refused = set()  # Bases that get an error.
        self.stalled = set()  # Bases whose weights stop halfway, until they are taken out.

    def answer(self, request):
        [base] = [name for name in BASES if f"/{BASES[name].repository}/" in request.path]
        name = request.path.rpartition("/")[2]
        self.asked.append(base)
        if base in self.refused:
            request.send_error(404)
            return
        start = int(request.headers.get("Range", "bytes=0-")[6:-1])
        data = (self._folders[base] / name).read_bytes()[start:]
        request.send_response(206 if start else 200)
        request.end_headers()
        sent = len(data) // 2
        request.wfile.write(data[:sent])
        # A trickle rather than silence, because a download sees Cancel only between its chunks.
        while base in self.stalled and name == WEIGHTS_FILE:
            threading.Event().wait(0.02)
            request.wfile.write(data[sent : sent + 64])
            sent += 64
        request.wfile.write(data[sent:])


@contextmanager
def serving(folders):
    """Put each folder in the place of the catalogue's base of that name."""
    hub = Hub(folders)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hub.answer(self)

        def log_message(self, *_):
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        server.handle_error = lambda *_: None  # A cancelled download hangs up.
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for base, folder in folders.items():
            patch.setitem(BASES, base, replace(BASES[base], files=listing(folder)))
        address = f"http://127.0.0.1:{server.server_port}"
        patch.setattr(huggingface_hub.constants, "ENDPOINT", address)
        patch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        patch.setattr(network, "_BYTES_PER_STEP", 64)
        patch.setenv("no_proxy", "127.0.0.1")
        huggingface_hub.close_session()  # It reads the proxy settings once.
        try:
            yield hub
        finally:
            hub.stalled.clear()
            server.shutdown()
