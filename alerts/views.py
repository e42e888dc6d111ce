from collections.abc import Callable, Collection
from typing import get_args

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from alerts import incident, quieting
from alerts.filters import AlertFilters
from alerts.lifecycle import Status
from alerts.models import Alert
from alerts.verdict import tallies, unheard
from pulsvault.accounts.access import Actor, Permission
from pulsvault.accounts.pages import PageRequest, came_from, follow_link_into, go_back, member_page
from pulsvault.errors import Conflict, Invalid
from pulsvault.history_paging import page_of_history
from pulsvault.paging import PAGE_SIZE, page_of
from pulsvault.wording import counted

Action = Callable[[Actor, Collection[int]], None]
DONE: dict[Action, str] = {
    quieting.acknowledge: "Acknowledged",
    quieting.take_back: "Took back the acknowledgement of",
    quieting.end_snooze: "Ended the snooze of",
}


@member_page
def alert_list(request: PageRequest, slug: str = "") -> HttpResponse:
    project = request.actor.project(slug) if slug else None
    alerts = Alert.objects.filter(project=project) if project else Alert.objects.visible_to(request.actor)
    filters = AlertFilters(request.GET, alerts)
    verdict = tallies(alerts)
    resolved_only = filters.active().get("status") == Status.RESOLVED
    shown = tallies(alerts.none() if resolved_only else filters.alerts) if filters.active() else verdict
    runs = filters.runs()
    context = {
        "project": project,
        "filters": filters,
        "page": page_of_history(request, *runs) if filters.with_past else page_of(request, runs[0], shown.total.open),
        "verdict": verdict,
        "unheard": unheard(alerts),
        "hidden": 0 if resolved_only else verdict.total.open - shown.total.open,
        "hidden_in_production": verdict.in_production - shown.in_production,
    }
    return render(request, "alerts/list.html", context)


@member_page
def drawer(request: PageRequest, pk: int) -> HttpResponse:
    follow_link_into(request, Alert.objects.filter(pk=pk).values_list("project__team", flat=True))
    alert = get_object_or_404(Alert.objects.visible_to(request.actor).for_display(), pk=pk)
    context = {
        "alert": alert,
        "project": alert.project,
        "audience": None if alert.resolved_at else incident.audience(alert),
        "timeline": incident.timeline(alert),
    }
    return render(request, "alerts/incident.html" if request.htmx else "alerts/incident_page.html", context)


def _chosen(request: PageRequest, pk: int | None) -> list[Alert]:
    """The alert that the URL names, or else those that are ticked."""
    ticked = [text for text in request.POST.getlist("alert")[:PAGE_SIZE] if text.isdecimal() and len(text) < 19]
    if pk is None and not ticked:
        raise Invalid({"alert": "Tick at least one alert first."})
    visible = Alert.objects.visible_to(request.actor)
    if not (alerts := list(visible.filter(pk__in=ticked) if pk is None else visible.filter(pk=pk))):
        raise Http404
    return alerts


def _done(request: PageRequest, what: str, alerts: list[Alert]) -> HttpResponse:
    """Names what was acted on, since the list may have moved it."""
    still_open = [alert for alert in alerts if not alert.resolved_at]
    messages.success(
        request, f"{what} {still_open[0].path if len(still_open) == 1 else counted(len(still_open), 'alert')}."
    )
    return go_back(request)


@member_page
@require_POST
def act(request: PageRequest, action: Action, pk: int | None = None) -> HttpResponse:
    alerts = _chosen(request, pk)
    action(request.actor, [alert.pk for alert in alerts])
    return _done(request, DONE[action], alerts)


@member_page
def snooze(request: PageRequest, pk: int | None = None) -> HttpResponse:
    """Asks for how long, and then snoozes."""
    alerts = _chosen(request, pk)
    request.actor.require(Permission.RESPOND)
    lengths = {str(hours): hours for hours in get_args(quieting.SnoozeHours)}
    if hours := lengths.get(request.POST.get("hours", "")):
        quieting.snooze(request.actor, [alert.pk for alert in alerts], hours)
        return _done(request, "Snoozed", alerts)
    if all(alert.resolved_at for alert in alerts):
        raise Conflict(quieting.RESOLVED_ALREADY)
    context = {"alerts": alerts, "for_ticked": pk is None, "lengths": lengths.values(), "next": came_from(request)}
    return render(request, "alerts/snooze.html" if request.htmx else "alerts/snooze_page.html", context)
