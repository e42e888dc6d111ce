"""Reads the installation's environment variables. A bad value stops the start with a line that names it."""

import ipaddress
import os
import re
from collections.abc import Callable
from email.utils import parseaddr
from typing import Any, TypeVar
from urllib.parse import SplitResult, unquote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

T = TypeVar("T")
LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
_THIS_MACHINE = [host.strip("[]") for host in LOOPBACK_HOSTS]
# Without these, a database that vanishes from the network holds a process for many minutes.
POSTGRESQL_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}
SMTP_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465}


def read(name: str, parse: Callable[[str], T], expected: str, default: str = "") -> T:
    try:
        return parse(os.environ.get(name, "").strip() or default)
    except ValueError:
        # The value is left out because it may hold a password.
        raise ImproperlyConfigured(f"{name}: expected {expected}") from None


def _entries(text: str) -> list[str]:
    return re.findall(r"[^,\s]+", text)


def public_url(text: str) -> SplitResult:
    url = urlsplit(text.rstrip("/"))
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or re.search(r"[\s@?#]", text):
        raise ValueError
    # Browsers leave a default port out of the Origin header, which the CSRF check compares with this.
    default_port = ":443" if url.scheme == "https" else ":80"
    return url._replace(netloc=url.netloc.lower().removesuffix(default_port))


def own_url(text: str) -> SplitResult:
    """Its path goes into cookies and is compared with requests' paths, so it must need no escaping."""
    url = public_url(text)
    if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", url.path, re.ASCII):
        raise ValueError
    return url


def issuer(text: str) -> str:
    """An OpenID provider. The client secret goes there, so plain HTTP is for this machine only."""
    if not text:
        return ""
    url = public_url(text.removesuffix("/.well-known/openid-configuration"))
    if url.scheme == "http" and url.hostname not in _THIS_MACHINE:
        raise ValueError
    return url.geturl()


def given_with(other: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if bool(text) != bool(other):
            raise ValueError
        return text

    return parse


def count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError
    return int(text)


def days(text: str) -> int:
    if not 1 <= count(text) <= 36500:
        raise ValueError
    return int(text)


def http_url(text: str) -> str:
    url = urlsplit(text)
    if text and (url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or re.search(r"\s", text)):
        raise ValueError
    return text


def token(text: str) -> str:
    if text and not re.fullmatch(r"[!-~]{16,}", text):
        raise ValueError
    return text


def networks(text: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    return [ipaddress.ip_network(entry, strict=False) for entry in _entries(text)]


def delays(text: str) -> list[float]:
    seconds = [float(entry) for entry in _entries(text)]
    if not seconds or not all(0 < delay <= 7 * 86400 for delay in seconds):
        raise ValueError
    return seconds


def postgresql(text: str) -> dict[str, Any] | None:
    if not text:
        return None
    if urlsplit(text).scheme not in ("postgres", "postgresql"):
        raise ValueError
    database: dict[str, Any] = environ.Env.db_url_config(text)
    if not database.get("NAME"):
        raise ValueError
    database["OPTIONS"] = {"application_name": "pulsvault"} | POSTGRESQL_OPTIONS | database.get("OPTIONS", {})
    return database


def smtp(text: str) -> dict[str, Any]:
    url = urlsplit(text or "smtp://")
    if url.scheme not in SMTP_PORTS or (text and not url.hostname):
        raise ValueError
    password_leaves_machine = bool(url.password) and url.hostname not in _THIS_MACHINE
    return {
        "host": url.hostname or "",
        "port": url.port or SMTP_PORTS[url.scheme],
        "user": unquote(url.username or ""),
        "password": unquote(url.password or ""),
        "starttls": url.scheme == "smtp+tls" or (url.scheme == "smtp" and password_leaves_machine),
        "tls": url.scheme == "smtps",
    }


def sender(text: str) -> str:
    if not text.isprintable() or not re.fullmatch(r"[^@\s]+@[^@\s]+", parseaddr(text)[1]):
        raise ValueError
    return text
