"""Adding a monitor, and the addresses that jobs ping."""

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from pulsvault.accounts.access import Permission
from pulsvault.accounts.pages import PageRequest, member_page
from pulsvault.bodies import ignores_body
from pulsvault.errors import TooMany
from pulsvault.forms import Entry, SchemaForm, confirm_page, fields_of, form_page, project_choice
from sources import editing
from sources.kinds import MONITOR
from sources.models import Source, SourceQuerySet
from sources.monitors import components, pings
from sources.monitors.models import PingAddress
from sources.monitors.registry import COMPOSITE, TYPES

DESCRIPTIONS = {
    "http": "A page or an API answers as it should.",
    "ssl": "A certificate is trusted, with warnings before it expires.",
    "tcp": "A port takes connections.",
    "dns": "A record exists and has the right value.",
    "composite": "All, any or most of several other sources pass.",
    "heartbeat": "A cron job or a backup calls in on time.",
}


def component_ticks(sources: SourceQuerySet, initial: list[int] | None = None) -> dict[str, Entry]:
    rows = components.candidates(sources).values_list("pk", "path", "environment", "project__name")
    choices = [(pk, f"{path} ({project}, {environment})") for pk, path, environment, project in rows]
    ticks = forms.MultipleChoiceField(choices=choices, widget=forms.CheckboxSelectMultiple, initial=initial)
    ticks.label = "Components, from the same project"
    return {"config.components": Entry(ticks)}


def unused_settings(provider: str) -> list[str]:
    """The general settings that mean nothing to this type."""
    return [
        *("expires_at", "config", "secret_from", "store_secret"),
        *([] if provider == "ssl" else ["expiry_warning_days"]),
        *([] if TYPES[provider].scheduled else ["interval_seconds"]),
    ]


@member_page
def choose_type(request: PageRequest) -> HttpResponse:
    request.actor.require(Permission.MANAGE)
    types = [(name, check.label, DESCRIPTIONS[name]) for name, check in TYPES.items()]
    return render(request, "sources/choose_monitor.html", {"types": types})


@member_page
def new_monitor(request: PageRequest, provider: str) -> HttpResponse:
    request.actor.require(Permission.MANAGE)
    if provider not in TYPES:
        raise Http404
    if not request.actor.projects:
        return redirect("new_project")

    def save(form: SchemaForm) -> HttpResponse:
        new = form.parsed(editing.NewSource, kind=MONITOR, provider=provider)
        return redirect("source", editing.create_source(request.actor, new).pk)

    general = fields_of(editing.SourceSettings, without=["enabled", *unused_settings(provider)])
    general["environment"].field.initial = "production"
    place = {name: general.pop(name) for name in ("environment", "path")}
    check = fields_of(TYPES[provider], under="config")
    if provider == COMPOSITE:
        check |= component_ticks(Source.objects.visible_to(request.actor))
    form = SchemaForm(request, project_choice(request.actor, request.GET.get("project")) | place | check | general)
    title = f"Add a monitor: {TYPES[provider].label}"
    return form_page(request, form, save, title=title, lead=DESCRIPTIONS[provider], submit="Add monitor")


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
    return HttpResponse("OK", content_type="text/plain")
