"""One limit on the size of every request's body: JSON, forms and uploaded files, with or without a stated length."""

from collections.abc import Callable
from io import BytesIO
from typing import Any, TypeVar

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from gunicorn.http.errors import ParseException

from pulsvault.middleware import refusal

View = TypeVar("View", bound=Callable[..., HttpResponse])


def ignores_body(view: View) -> View:
    """For a view that never reads the body, and so has no need to refuse one."""
    vars(view)["ignores_body"] = True
    return view


class BodyLimit(MiddlewareMixin):
    """It comes before the CSRF middleware, which reads forms."""

    def process_view(self, request: HttpRequest, view: object, *args: Any) -> HttpResponse | None:
        if getattr(view, "ignores_body", False):
            return None
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if "HTTP_TRANSFER_ENCODING" in request.META:
            # Django reads only as much as Content-Length says, so it would take a chunked body for an empty one.
            try:
                body = request.META["wsgi.input"].read(limit + 1)
            except (OSError, ParseException):
                return refusal(request, 400, "Bad request", "The chunked body is malformed or was cut short.")
            request.META["CONTENT_LENGTH"], vars(request)["_stream"] = str(len(body)), BytesIO(body)
        if int(request.META.get("CONTENT_LENGTH") or 0) > limit:
            return refusal(request, 413, "Too large", f"The body is over the limit of {limit:,} bytes.")
        return None
