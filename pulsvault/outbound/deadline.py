"""A total deadline for network work.

A socket's own timeout starts afresh with every read, so an answer that drips would outlive it. These
sockets set it to the time that is left before each operation.
"""

import math
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, TypeVar

import requests.certs

DEFAULT_SECONDS = 10.0
MOST_BYTES = 32_000_000  # a backstop for protocols whose clients read without a limit
_ends_at: ContextVar[float | None] = ContextVar("deadline", default=None)
_received: ContextVar[int] = ContextVar("received", default=0)
Received = TypeVar("Received", bytes, int)


@contextmanager
def deadline(seconds: float = DEFAULT_SECONDS) -> Iterator[None]:
    """Everything inside shares these seconds. An inner deadline cannot extend an outer one."""
    ends_at = time.monotonic() + seconds
    token = _ends_at.set(min(ends_at, _ends_at.get() or ends_at))
    _received.set(0)
    try:
        yield
    finally:
        _ends_at.reset(token)


def remaining() -> float:
    ends_at = _ends_at.get()
    seconds = DEFAULT_SECONDS if ends_at is None else ends_at - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds


def _counted(received: Received) -> Received:
    _received.set(_received.get() + (received if isinstance(received, int) else len(received)))
    if _ends_at.get() and _received.get() > MOST_BYTES:
        raise ConnectionAbortedError
    return received


class _Timed(socket.socket):
    def settimeout(self, seconds: float | None) -> None:
        """Not for a change of a hundredth: in a busy pool, each system call is a change of thread."""
        if not (seconds and math.isclose(seconds, self.gettimeout() or 0, rel_tol=0.01)):
            super().settimeout(seconds)


class DeadlineSocket(_Timed):
    def recv(self, *args: Any) -> bytes:
        self.settimeout(remaining())
        return _counted(super().recv(*args))

    def recv_into(self, *args: Any, **kwargs: Any) -> int:
        self.settimeout(remaining())
        return _counted(super().recv_into(*args, **kwargs))

    def sendall(self, *args: Any) -> None:
        self.settimeout(remaining())
        super().sendall(*args)


class DeadlineSSLSocket(ssl.SSLSocket, _Timed):
    def do_handshake(self, block: bool = False) -> None:
        self.settimeout(remaining())
        super().do_handshake(block)

    def read(self, *args: Any, **kwargs: Any) -> Any:
        self.settimeout(remaining())
        return _counted(super().read(*args, **kwargs))

    def send(self, *args: Any, **kwargs: Any) -> int:
        self.settimeout(remaining())
        return super().send(*args, **kwargs)


@lru_cache(maxsize=256)
def tls_context(ca_certificate: str) -> ssl.SSLContext:
    """Trusts that CA alone, or else the system's and certifi's. Shared, because loading those is slow."""
    context = ssl.create_default_context(cadata=ca_certificate or None)
    if not ca_certificate:
        context.load_verify_locations(requests.certs.where())  # type: ignore[attr-defined]
    context.sslsocket_class = DeadlineSSLSocket
    return context
