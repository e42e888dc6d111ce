import logging
from collections.abc import Callable

from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from pulsvault.db import UNAVAILABLE
from pulsvault.errors import Overloaded

Handler = Callable[[HttpRequest], HttpResponse]
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)

logger = logging.getLogger(__name__)


def protective_headers(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        # A cached page could show yesterday's all clear, or a secret that is shown once.
        response.setdefault("Cache-Control", "no-store")
        return response

    return middleware


def refusal(request: HttpRequest, status: int, title: str, problem: str) -> HttpResponse:
    """A page for a browser and JSON for a program. It needs no database."""
    if "text/html" in request.headers.get("Accept", "") or "HX-Request" in request.headers:
        return HttpResponse(render_to_string("refused.html", {"title": title, "problem": problem}), status=status)
    return JsonResponse({"detail": problem}, status=status)


class TryAgain(MiddlewareMixin):
    """Answers 503 when the database is away, locked, full or read-only, so that clients send it again."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, UNAVAILABLE):
            logger.error("A request cannot use the database: %s", error)
            if not connection.in_atomic_block:
                connection.close()  # one to a standby, or begun as read-only, would stay so
        elif not isinstance(error, Overloaded):
            return None
        response = refusal(request, 503, "Try again", "PulsVault cannot take this just now. Send it again.")
        response["Retry-After"] = "5"
        return response
