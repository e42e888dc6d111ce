"""Where providers push to. A push is verified, stored and answered; the worker does the rest."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from pulsvault.accounts.tokens import digest
from pulsvault.db import writing
from pulsvault.errors import TooMany
from pulsvault.rates import Ceiling
from pulsvault.worker.jobs import log_fault
from pulsvault.worker.wake import wake_worker
from sources.instant.models import OPEN_STAGES, Push, Subscription
from sources.instant.providers.definition import Unverified
from sources.instant.providers.registry import DEFINITIONS

CALLBACKS = Ceiling("callbacks to one address")


def _answer(status: int, text: str = "") -> HttpResponse:
    return HttpResponse(text, status=status, content_type="text/plain")


@csrf_exempt
@require_POST
def callback(request: HttpRequest, key: str) -> HttpResponse:
    try:
        return _receive(request, key, request.body)
    except TooMany as refusal:
        return HttpResponse(str(refusal), "text/plain", 429, headers={"Retry-After": refusal.retry_after})
    except Unverified:
        return _answer(403, "Refused.")  # the same for an address that does not exist
    except Exception as error:
        log_fault("A callback", error)
        return _answer(503)  # which providers retry


def _receive(request: HttpRequest, key: str, body: bytes) -> HttpResponse:
    open_here = Subscription.objects.filter(name=digest(key), stage__in=OPEN_STAGES)
    found = open_here.values_list("pk", "instant", "instant__provider", "target", "secrets", "remote_id")[:1]
    if not found:
        raise Unverified
    [(pk, instant_id, provider, target, secrets, remote_id)] = found
    definition = DEFINITIONS[provider]
    if definition.handshake_parameter and (token := request.GET.get(definition.handshake_parameter)):
        return _answer(200, token)
    try:
        notices = definition.notices(secrets["secret"], request.headers, body)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return _answer(400, "The body could not be understood.")
    CALLBACKS.take(pk)  # once it is verified, so that a stranger cannot use up the provider's share
    if remote_id:  # known already, which saves the worker a look
        notices = [replace(notice, remote_id="") for notice in notices]
    content = {
        "target": target,
        "notices": [vars(notice) | {"change": notice.change and vars(notice.change)} for notice in notices],
    }
    with writing():
        Push.objects.create(instant_id=instant_id, subscription_id=pk, content=content, received_at=timezone.now())
        wake_worker()
    return _answer(202)
