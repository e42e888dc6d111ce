"""The load client. It shares the cores with what it measures, so requests are encoded beforehand and sent raw."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

TIMEOUT = 120


def encode(port, path, headers, body=None):
    """A POST of that JSON body, or a GET without one."""
    method, content = ("GET", b"") if body is None else ("POST", json.dumps(body).encode())
    headers = {"Host": f"127.0.0.1:{port}", **headers}
    if content:
        headers |= {"Content-Type": "application/json", "Content-Length": len(content)}
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode() + content


class Connection:
    """Kept alive for as long as the server allows."""

    def __init__(self, port):
        self.port, self.socket = port, None

    def exchange(self, request):
        """Gives the body of the answer, which must be a 2xx."""
        if not self.socket:
            self.socket = socket.create_connection(("127.0.0.1", self.port), TIMEOUT)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.answers = self.socket.makefile("rb")
        self.socket.sendall(request)
        status, headers = self.answers.readline(), {}
        while line := self.answers.readline().rstrip():
            name, _, value = line.lower().partition(b": ")
            headers[name] = value
        if b"transfer-encoding" in headers:
            body = b"".join(self._chunks())
        else:
            body = self.answers.read(int(headers.get(b"content-length", 0)))
        assert status.startswith(b"HTTP/1.1 2"), f"{request.splitlines()[0]} was answered {status} {body[:500]}"
        if headers.get(b"connection") == b"close":
            self.close()
        return body

    def _chunks(self):
        while size := int(self.answers.readline(), 16):
            yield self.answers.read(size + 2)[:-2]
        self.answers.readline()

    def close(self):
        if self.socket:
            self.answers.close()
            self.socket.close()
            self.socket = None


def send(port, requests, clients, seconds):
    """Each client takes the next request once its last is answered, until they or the time run out.

    Gives how many were sent, which are always the first ones.
    """
    waiting, ends = iter(requests), time.monotonic() + seconds

    def client():
        sent = 0
        with closing(Connection(port)) as connection:
            while time.monotonic() < ends and (request := next(waiting, None)):
                connection.exchange(request)
                sent += 1
        return sent

    with ThreadPoolExecutor(clients) as pool:
        return sum(each.result() for each in [pool.submit(client) for _ in range(clients)])
