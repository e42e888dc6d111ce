"""Makes a request look as it did at the public address, whichever of the usual ways a proxy passed it on."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.urls import is_valid_path

# A load balancer or a scraper asks one machine by its own address.
ASKED_DIRECTLY = {"/healthz", "/livez", "/metrics"}


def without_sub_path(path: str, sub_path: str) -> str:
    if not sub_path or not f"{path}/".startswith(f"{sub_path}/"):
        return path
    rest = path.removeprefix(sub_path) or "/"
    # A sub-path such as /alerts also begins pages of our own, and the proxy may have taken it off already.
    is_off_already = is_valid_path(path) and (rest == "/" or not is_valid_path(rest))
    return path if is_off_already else rest


def behind_proxy(application: WSGIApplication) -> WSGIApplication:
    def adjusted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"] = without_sub_path(environ["PATH_INFO"], settings.FORCE_SCRIPT_NAME or "")
        if path in ASKED_DIRECTLY:
            environ["HTTP_HOST"] = settings.SECURE_SSL_HOST
        # PulsVault speaks no TLS, so it takes the public address's word unless the proxy says otherwise.
        said_plain = environ.get("HTTP_X_FORWARDED_PROTO") == "http" and path not in ASKED_DIRECTLY
        environ["wsgi.url_scheme"] = "https" if settings.SECURE_SSL_REDIRECT and not said_plain else "http"
        return application(environ, start_response)

    return adjusted
