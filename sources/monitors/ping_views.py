"""The addresses that jobs ping."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from pulsvault.accounts.access import Permission
from pulsvault.accounts.pages import PageRequest, member_page
from pulsvault.bodies import ignores_body
from pulsvault.db import UNAVAILABLE
from pulsvault.errors import TooMany
from pulsvault.forms import confirm_page
from pulsvault.monitoring import listening
from sources.monitors import pings
from sources.monitors.models import PingAddress


@member_page
def renew_ping_address(request: PageRequest, pk: int) -> HttpResponse:
    address = get_object_or_404(PingAddress, source__project__in=request.actor.projects, source=pk)
    request.actor.require(Permission.MANAGE)
    if request.method == "POST":
        pings.renew_address(request.actor, address)
        return redirect("source", pk)
    warning = "The present address stops working at once, so the job must be given the new one."
    return confirm_page(request, f"Replace the ping address of {address.source}?", warning, "Replace address")


@ignores_body
@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
def ping(request: HttpRequest, token: str, suffix: str = "") -> HttpResponse:
    """With Healthchecks' suffixes. The body is not read, since a job's output can hold secrets."""
    status = int(suffix) if suffix.isdecimal() else 0
    if status > 255:
        return HttpResponse("An exit status is at most 255.", status=400, content_type="text/plain")
    failure = "It called /fail" if suffix == "fail" else f"Exit status {status}" if status else None
    try:
        pings.receive(token, starts=suffix == "start", failure=failure, changes_nothing=suffix == "log")
    except Http404:
        return HttpResponse("Not found", status=404, content_type="text/plain")
    except TooMany as refusal:
        return HttpResponse(str(refusal), "text/plain", 429, headers={"Retry-After": refusal.retry_after})
    except UNAVAILABLE:
        listening.turned_a_ping_away.set()
        raise
    return HttpResponse("OK", content_type="text/plain")
