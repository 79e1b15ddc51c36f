"""A Hugging Face hub and two proxies, on this computer."""

import hashlib
import json
import select
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import BaseRequestHandler, ThreadingTCPServer

COMMIT = 40 * "c"


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """A cancelled download hangs up."""

    def server_close(self):
        self.shutdown()
        super().server_close()


class Hub(_Server):
    def __init__(self, folder):
        self.about = {"sha": COMMIT, "tags": ["en", "license:mit"]}
        self.asked = []  # Each request's last word, and the byte that it starts at.
        self.faults = {}  # For a last word, what answers its next requests in place of `send`.
        self.publish(folder)
        super().__init__(_HubHandler)

    def publish(self, folder):
        self.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.tree = [_tree_entry(name, data) for name, data in self.files.items()]

    def starts(self, name):
        return [start for asked, start in self.asked if asked == name]


def _tree_entry(name, data):
    blob = f"blob {len(data)}\0".encode() + data
    entry = {"path": name, "size": len(data), "oid": hashlib.sha1(blob).hexdigest()}
    if name.endswith(".safetensors"):
        entry |= {"oid": 40 * "0", "lfs": {"oid": hashlib.sha256(data).hexdigest()}}
    return entry


class _HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        name = self.path.rpartition("/")[2]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        hub.asked.append((name, start))
        if "/resolve/" in self.path:
            self.data = hub.files[name]
        elif "/tree/" in self.path:
            self.data = json.dumps(hub.tree).encode()
        else:
            about = {"id": self.path.partition("/api/models/")[2]} | hub.about
            self.data = json.dumps(about).encode()
        self.rest = self.data[start:]
        self.status = 206 if start else 200
        if hub.faults.get(name):
            hub.faults[name].pop(0)(self)
        else:
            self.send(self.status, self.rest)

    def send(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Proxy(_Server):
    """Passes every connection to the hub, whatever address it asks for."""

    def __init__(self, hub):
        self.hub = hub
        super().__init__(_ProxyHandler)


class _ProxyHandler(BaseRequestHandler):
    def handle(self):
        client = self.request
        if client.recv(1, socket.MSG_PEEK) == b"\x05":  # SOCKS 5. An HTTP request passes as it is.
            client.recv(512)
            client.sendall(b"\x05\x00")  # No password is needed.
            client.recv(512)
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))  # Connected.
        with socket.create_connection(self.server.hub.server_address) as hub, suppress(OSError):
            while True:
                [source, *_], _, _ = select.select([client, hub], [], [])
                if not (data := source.recv(1 << 16)):
                    return
                (hub if source is client else client).sendall(data)
