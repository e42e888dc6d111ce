"""What reaches standard error. Some paths are as good as a password, and an exception's text can quote anything."""

import logging
import re
from copy import copy
from traceback import format_tb
from typing import Any

from pulsvault.db import UNAVAILABLE


def describe(error: BaseException) -> str:
    """Its type. Only a database that is away or full is heard out, up to the lines that quote rows."""
    if isinstance(error, UNAVAILABLE):
        return ": ".join([type(error).__name__, *str(error).splitlines()[:1]])
    return type(error).__name__


def _route(record: logging.LogRecord) -> str:
    match = getattr(getattr(record, "request", None), "resolver_match", None)
    return "/" + match.route.removeprefix("^") if match else "(no route)"


class OnlyNews(logging.Filter):
    """A probe has been given its answer, and a bad request is the client's to hear about."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name == "gunicorn.http.wsgi":  # Django leaves it to the server to drop the body for a HEAD
            return not str(record.msg).startswith("WSGI app sent body bytes")
        if record.name == "gunicorn.error":
            return not str(record.msg).startswith("Invalid request from")
        return bool(record.exc_info) or _route(record) != "/healthz"


def _message(record: logging.LogRecord) -> str:
    if hasattr(record, "request"):  # Django names the path
        return f"{getattr(record, 'status_code', 'Failed')} for {record.request.method} {_route(record)}"
    if record.name == "gunicorn.error" and str(record.msg).startswith("Error handling request"):
        return "Error handling request"
    if record.name == "django-q" and (task := re.match(r"Failed '.*?'", str(record.msg))):  # then comes its exception
        return "\n".join([task[0], *re.findall(r'(?m)^  File ".*", line \d+, in \S+$', record.msg)])
    if isinstance(record.msg, BaseException):
        return describe(record.msg)
    if isinstance(record.args, tuple):
        record.args = tuple(describe(each) if isinstance(each, BaseException) else each for each in record.args)
    return record.getMessage()


class WithoutSecrets(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        safe = copy(record)
        safe.msg, safe.args, safe.exc_text = _message(safe), None, None
        return super().format(safe)

    def formatException(self, exc_info: Any) -> str:
        error, chain = exc_info[1], list[BaseException]()
        while error is not None and error not in chain:
            chain.insert(0, error)
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return "\nwhich led to\n".join("".join(format_tb(each.__traceback__)) + describe(each) for each in chain)
