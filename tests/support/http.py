"""A real HTTP server on loopback that records requests and answers as a test tells it."""

import atexit
import json
import socket
import ssl
import struct
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


def reply(status=200, body=b"", headers=None):
    """An answer. A dict or a list is sent as JSON."""
    headers = dict(headers or {})
    if isinstance(body, dict | list):
        body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
    body = body.encode() if isinstance(body, str) else body

    def answer(handler):
        lines = [f"{name}: {value}" for name, value in {"Content-Length": len(body), **headers}.items()]
        head = "\r\n".join([f"HTTP/1.1 {status} Answer", *lines, "", ""]).encode()
        handler.wfile.write(head if handler.command == "HEAD" else head + body)

    return answer


def hang(handler):
    handler.server.closing.wait(60)
    handler.close_connection = True


def drip(start):
    """Sends `start`, and then a byte now and then, so that no single read ever times out."""

    def answer(handler):
        handler.wfile.write(start)
        while not handler.server.closing.wait(0.05):
            handler.wfile.write(b"x")

    return answer


drip_headers = drip(b"HTTP/1.1 200 OK\r\nX-Slow: ")
drip_body = drip(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.connection.close()
    handler.close_connection = True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.received = Request(self.command, self.path, self.headers, body, time.monotonic())
        self.server.requests.append(self.received)
        (self.server.script.pop(0) if self.server.script else self.server.answer)(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = serve

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    """Answers with each of `script` in turn, and from then on with `answer`. Give it a trustme CA for TLS."""

    request_queue_size = 2048
    block_on_close = False

    def __init__(self, answer=None, *, ca=None, host="127.0.0.1", port=0):
        super().__init__((host, port), _Handler)
        self.requests, self.script, self.answer = [], [], answer or reply(200, "ok")
        self.closing = threading.Event()
        if ca:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            ca.issue_cert(host, "localhost").configure_cert(context)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"{'https' if ca else 'http'}://{host}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_bind(self):
        # Without the inherited reverse lookup of our own name.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def __exit__(self, *args):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def heard(self):
        """For a webhook receiver: each message's path and stage, in order of arrival."""
        messages = [request.json["data"] for request in self.requests]
        return [(data["alert"]["path"], data["stage"]) for data in messages if "alert" in data]

    def stages(self):
        return [stage for _, stage in self.heard()]


_reservations = ExitStack()
atexit.register(_reservations.close)


def free_port():
    """It refuses connections until a server asks for it by number.

    It stays bound without listening, or the system could give it to another test's server or connection meanwhile.
    """
    holder = _reservations.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


def key_checker(valid_keys):
    """A provider's answer: 200 for a bearer token in that set, and 401 for any other."""

    def answer(handler):
        valid = handler.headers.get("Authorization", "").removeprefix("Bearer ") in valid_keys
        reply(*((200, {"account": 1}) if valid else (401, {"error": "invalid key"})))(handler)

    return answer
