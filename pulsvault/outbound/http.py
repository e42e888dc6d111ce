"""HTTP through the guard: no redirects, a total deadline and a cap on what is read."""

import json
import math
import re
import resource
import socket
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from email.message import Message
from email.utils import parsedate_to_datetime
from functools import cached_property, lru_cache
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from urllib3.connection import HTTPConnection, HTTPSConnection

from pulsvault.links import origin
from pulsvault.outbound import guard
from pulsvault.outbound.deadline import deadline, remaining, tls_context
from pulsvault.outbound.failures import unreachable

MAX_ANSWER_BYTES = 256 * 1024
# Firewalls forget idle connections without a word, and a request on one would hang to its deadline.
MAX_IDLE_SECONDS = 20
_ONE_TRY = {
    "retries": urllib3.Retry(0, read=False),
    "redirect": False,
    "assert_same_host": False,
    "preload_content": False,
}
_WEB_CHARSET = re.compile(r"(iso-|windows-|cp|koi8|euc-|gb|big5|shift_jis|latin|utf-16)[\w-]*")


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    body: bytes
    cut_off: bool = False  # longer than the cap
    cookies: Mapping[str, str] = field(default_factory=dict)

    @property
    def status_line(self) -> str:
        """As in "HTTP 404 Not Found", with the standard phrase: the server's own could echo a secret."""
        with suppress(ValueError):
            return f"HTTP {self.status} {HTTPStatus(self.status).phrase}"
        return f"HTTP {self.status}"

    @cached_property
    def json(self) -> Any:
        """The parsed body, or None when it is not JSON."""
        with suppress(ValueError, RecursionError):
            return json.loads(self.body)
        return None

    @cached_property
    def text(self) -> str:
        declared = Message()
        declared["Content-Type"] = self.headers.get("Content-Type", "")
        # Not any codec that the server cares to name: punycode takes minutes over a megabyte.
        if _WEB_CHARSET.fullmatch(charset := declared.get_content_charset("")):
            with suppress(LookupError):
                return self.body.decode(charset, errors="replace")
        return self.body.decode(errors="replace")

    def field(self, *names: str) -> Any:
        """The value at that place in a JSON body, or None."""
        value = self.json
        for name in names:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def number(self, *names: str) -> int:
        """The whole number at that place in a JSON body, or 0."""
        value = self.field(*names)
        return value if isinstance(value, int) else 0

    @property
    def retry_after(self) -> float | None:
        value = self.headers.get("Retry-After", "")
        with suppress(ValueError):
            return float(value) if math.isfinite(float(value)) else None
        with suppress(ValueError, OverflowError):
            return parsedate_to_datetime(value).timestamp() - time.time()
        return None


@dataclass(frozen=True)
class Probing:
    """A monitor's request. It has a connection of its own, since a kept one would hide a DNS or TLS fault."""

    sends_secrets: bool  # without any, it may use plain HTTP to a public host


_probing: ContextVar[Probing | None] = ContextVar("probing", default=None)


class _GuardedConnection(HTTPConnection):
    last_used = 0.0
    _unsent: list[bytes] | None = None

    def _new_conn(self) -> socket.socket:
        if self.proxy:
            return guard.connect_to_own(self.host, self.port)
        probing = _probing.get()
        exposed = not isinstance(self, HTTPSConnection) and (probing is None or probing.sends_secrets)
        return guard.connect(self._dns_host, self.port, cleartext=exposed)

    def request(self, *args: Any, **kwargs: Any) -> None:
        """Sends the head and the body together, which saves both sides a packet and a wake-up."""
        self.last_used = time.monotonic()
        self._unsent = pieces = list[bytes]()
        try:
            super().request(*args, **kwargs)
        finally:
            self._unsent = None
        # A server may refuse a large body and hang up. Without TLS, urllib3 itself goes on to read that answer.
        with suppress(ssl.SSLEOFError):
            self.send(b"".join(pieces))

    def send(self, data: Any) -> None:
        if self._unsent is None:
            super().send(data)
        else:
            self._unsent.append(data)

    @property
    def is_stale(self) -> bool:
        return time.monotonic() - self.last_used > MAX_IDLE_SECONDS

    @property
    def is_connected(self) -> bool:
        return not self.is_stale and super().is_connected


class _GuardedTLSConnection(_GuardedConnection, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls: Any = _GuardedConnection

    def _put_conn(self, conn: Any) -> None:
        # Descriptors are handed out lowest first, so a high one means that the process is running short.
        plenty = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4
        if conn and conn.sock and (_probing.get() or conn.sock.fileno() > plenty):
            conn.close()
        super()._put_conn(conn)
        _pools_in_use.add(self)


class _TLSPool(_Pool, urllib3.HTTPSConnectionPool):
    ConnectionCls = _GuardedTLSConnection


_pools_in_use: set[_Pool] = set()


def close_idle_connections() -> None:
    for pool in list(_pools_in_use):
        _pools_in_use.discard(pool)
        if (idle := pool.pool) is not None:
            with idle.mutex:
                for connection in filter(None, idle.queue):
                    if connection.is_stale:
                        connection.close()
                    elif connection.sock:
                        _pools_in_use.add(pool)


class _GuardedAdapter(HTTPAdapter):
    pools = {"http": _Pool, "https": _TLSPool}

    def __init__(self, ca_certificate: str) -> None:
        self.tls = tls_context(ca_certificate)
        super().__init__(pool_connections=256, pool_maxsize=64)

    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, **kwargs, ssl_context=self.tls)
        self.poolmanager.pool_classes_by_scheme = self.pools

    def proxy_manager_for(self, proxy: str, **kwargs: Any) -> Any:
        manager = super().proxy_manager_for(proxy, **kwargs, ssl_context=self.tls)
        manager.pool_classes_by_scheme = self.pools
        return manager


@lru_cache(maxsize=256)
def _adapter(ca_certificate: str, _for_probes: bool) -> _GuardedAdapter:
    return _GuardedAdapter(ca_certificate)


@lru_cache(maxsize=4096)
def _proxy(url_origin: str) -> str | None:
    # Plain HTTP goes directly, so that the guard sees the address that it reaches.
    return requests.utils.get_environ_proxies(url_origin).get("https") if url_origin.startswith("https:") else None


@lru_cache(maxsize=1024)
def _target(adapter: _GuardedAdapter, url: str, proxy: str | None) -> tuple[Any, str, Any]:
    """The request as far as its URL decides it, its path and its pool. Finding them is a third of a send's cost."""
    prepared = requests.PreparedRequest()
    prepared.prepare_url(url, None)
    prepared.prepare_headers({})
    prepared.prepare_auth(None)
    pool = adapter.get_connection_with_tls_context(prepared, True, {"https": proxy} if proxy else {})
    return prepared, prepared.path_url, pool


def _vet_behind_proxy(url: str) -> None:
    """The proxy picks the address, so all must pass. A name that only it can resolve is left to it."""
    with suppress(socket.gaierror):
        for address in guard.resolve(urlsplit(url).hostname or "", 443):
            guard.vet([address])


def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str | bytes] | None = None,
    body: bytes | None = None,
    ca_certificate: str = "",
    max_bytes: int = MAX_ANSWER_BYTES,
    probing: Probing | None = None,
) -> Answer:
    """Raises `guard.Refused` or `Unreachable` when there is no complete answer."""
    _probing.set(probing)
    try:
        with deadline():
            proxy = _proxy(origin(url))
            prepared, path, pool = _target(_adapter(ca_certificate, bool(probing)), url, proxy)
            if proxy:
                _vet_behind_proxy(prepared.url)
            sent = _headers(headers or {}, prepared)
            response = pool.urlopen(method.upper(), path, body or None, sent, timeout=remaining(), **_ONE_TRY)
            try:
                content = response.read(max_bytes, decode_content=True)
                is_whole = response.length_remaining == 0 and len(content) < max_bytes
                # Reading on also reveals a body that ended before its declared length.
                cut_off = not is_whole and bool(response.read(1, decode_content=True))
            finally:
                response.close()
                response.release_conn()
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise unreachable(error) from None
    cookies = _cookies(prepared, response) if "Set-Cookie" in response.headers else {}
    return Answer(response.status, response.headers, content, cut_off, cookies)


def _headers(given: Mapping[str, str | bytes], prepared: requests.PreparedRequest) -> Mapping[str, str | bytes]:
    for header in given.items():
        requests.utils.check_header_validity(header)
    headers = CaseInsensitiveDict[str | bytes]({"User-Agent": "PulsVault", **given})
    headers.pop("Content-Length", None)  # which follows from the body
    if login := prepared.headers.get("Authorization"):  # from the URL
        headers["Authorization"] = login
    return headers


def _cookies(prepared: requests.PreparedRequest, response: urllib3.HTTPResponse) -> dict[str, str]:
    jar = requests.cookies.RequestsCookieJar()
    requests.cookies.extract_cookies_to_jar(jar, prepared, response)
    return {cookie.name: cookie.value or "" for cookie in jar}
