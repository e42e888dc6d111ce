"""The API under /v1: tokens, error answers, and each app's operations by dotted name."""

import json
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.module_loading import import_string
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.security import HttpBearer

from pulsvault.accounts.access import Actor, Permission
from pulsvault.accounts.tokens import actor_for_token
from pulsvault.api.queries import with_strict_reads
from pulsvault.errors import Conflict, Invalid, TooMany

ROUTERS = [
    # Addresses are tried in order, so the busiest come first.
    "sources.reported.api.router",
    "alerts.api.router",
    "pulsvault.accounts.api.router",
    "routes.api.destinations.router",
    "routes.api.routes.router",
    "routes.api.deliveries.router",
    "alerts.maintenance.api.router",
    "sources.api.router",
    "sources.instant.api.router",
    "sources.envfile.api.router",
    "statuspage.api.router",
]
MAX_PROBLEMS_SHOWN = 20


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        actor = actor_for_token(token)
        if actor and request.method == "GET":
            actor.require(Permission.READ)
        return actor


class _Api(NinjaAPI):
    _description: Any = None

    def get_openapi_schema(self, **options: Any) -> Any:
        """Drawn once: anyone may ask for it, and it takes a tenth of a second."""
        self._description = self._description or super().get_openapi_schema(**options)
        return self._description


api = _Api(title="PulsVault", version="1", urls_namespace="api", auth=Token(), docs_url=None)
for router in ROUTERS:
    api.add_router("", with_strict_reads(import_string(router)))


def _refusal(status: int, detail: str, **more: object) -> HttpResponse:
    return JsonResponse({"detail": detail, **more}, status=status)


@csrf_exempt
@api.exception_handler(Http404)
def not_found(request: HttpRequest, error: object = None) -> HttpResponse:
    return _refusal(404, "Not found.")


@api.exception_handler(Invalid)
def _invalid(request: HttpRequest, error: Invalid) -> HttpResponse:
    shown = Invalid(dict(list(error.problems.items())[:MAX_PROBLEMS_SHOWN]))
    errors = [{"field": field, "message": message} for field, message in shown.problems.items()]
    return _refusal(422, str(shown), errors=errors)


@api.exception_handler(ValidationError)
def _invalid_request(request: HttpRequest, error: ValidationError) -> HttpResponse:
    # ninja's locations start with where the value came from and, for a body, the argument's name.
    errors = [{**each, "loc": each["loc"][2 if each["loc"][0] == "body" else 1 :]} for each in error.errors]
    return _invalid(request, Invalid.of(errors))


@api.exception_handler(HttpError)
def _unreadable_body(request: HttpRequest, error: HttpError) -> HttpResponse:
    cause = error.__cause__
    if isinstance(cause, json.JSONDecodeError):
        problem = f"Malformed JSON at line {cause.lineno}, column {cause.colno}: {cause.msg}."
    else:
        problem = "Malformed JSON: it is not UTF-8, or is nested too deeply."
    return _invalid(request, Invalid({"body": problem}))


@api.exception_handler(TooMany)
def _too_many(request: HttpRequest, error: TooMany) -> HttpResponse:
    response = _refusal(429, str(error))
    response["Retry-After"] = error.retry_after
    return response


@api.exception_handler(AuthenticationError)
def _unauthenticated(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    response = _refusal(401, "Send a valid API token as `Authorization: Bearer TOKEN`.")
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(PermissionDenied)
def _forbidden(request: HttpRequest, error: PermissionDenied) -> HttpResponse:
    return _refusal(403, str(error))


@api.exception_handler(Conflict)
def _conflict(request: HttpRequest, error: Conflict) -> HttpResponse:
    return _refusal(409, str(error))
