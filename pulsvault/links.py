from functools import cache
from urllib.parse import urlsplit

from django.conf import settings
from django.urls import get_script_prefix, reverse

_ANY_ID = "9" * 20


def _path(url_name: str, *args: object) -> str:
    """`reverse` knows the sub-path only on the main thread and in a request, and the worker has other threads."""
    return f"{settings.FORCE_SCRIPT_NAME or ''}/{reverse(url_name, args=args).removeprefix(get_script_prefix())}"


@cache
def _pattern(url_name: str) -> str:
    return _path(url_name, _ANY_ID)


def row_url(url_name: str, pk: int | str) -> str:
    """`reverse` for a URL with one id, at a tenth of its cost: lists and batches need it for every row."""
    return _pattern(url_name).replace(_ANY_ID, str(int(pk)))


def public_link(url_name: str, *args: object) -> str:
    is_row = len(args) == 1 and isinstance(args[0], int)
    return settings.PUBLIC_ORIGIN + (row_url(url_name, str(args[0])) if is_row else _path(url_name, *args))


def origin(url: str) -> str:
    """The scheme, host and port: the part of a URL that is never a secret."""
    parts = urlsplit(url.replace("\\", "/"))  # a backslash ends the host, for the HTTP client as for a browser
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
