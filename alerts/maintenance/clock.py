"""What happens when a window starts or ends: its events are raised, and its alerts learn of it."""

from datetime import datetime, timedelta

from django.utils import timezone

from alerts.changes import changing
from alerts.lifecycle import AT_ONCE, Input
from alerts.maintenance.cover import Cover
from alerts.maintenance.models import Window
from alerts.models import Alert, AlertQuerySet
from channels.message import Phase
from pulsvault.db import locked, writing
from pulsvault.links import public_link
from pulsvault.wording import dated, rfc3339
from pulsvault.worker.jobs import Job
from routes.models import Notification
from routes.outbox.publish import publish
from routes.standalone import standalone
from routes.table import RoutingTable

HEADLINES = {
    "scheduled": "Maintenance planned",
    "starting": "Maintenance started",
    "completed": "Maintenance over",
    "cancelled": "Maintenance cancelled",
}
SWEEP_EVERY = timedelta(seconds=10)


def catch_up(window: Window, now: datetime, *, announce: str = "") -> None:
    """Saves a locked window as it stands at this time. An occurrence that passed wholly unseen raises nothing.

    `announce` is the news to send unless it starts or ends now.
    """
    ahead, events = next(window.ahead(now), None), []
    is_open = ahead is not None and ahead.starts_at <= now
    if window.started and not (is_open and now < window.ends_at):
        events.append(_event(window, "completed"))
        window.started = False
    if ahead:
        window.starts_at, window.ends_at = ahead.starts_at, ahead.ends_at
    if is_open and not window.started:
        events.append(_event(window, "starting"))
        window.started = True
    elif announce and not (events or window.started):
        events.append(_event(window, announce))
    window.wake_at = None if ahead is None else ahead.ends_at if is_open else ahead.starts_at
    window.save()
    _tell_alerts(Alert.objects.filter(project=window.project_id))
    publish(events)


def call_off(window: Window) -> None:
    """Deletes a locked window."""
    news = [_event(window, "completed" if window.started else "cancelled")] if window.wake_at else []
    window.delete()
    _tell_alerts(Alert.objects.filter(project=window.project_id))
    publish(news)


def _tell_alerts(alerts: AlertQuerySet) -> None:
    """The lifecycle looks at the windows before every step. This keeps its timers and its sentence up to date."""
    now, cover = timezone.now(), Cover()
    alerts = alerts.open()
    places = alerts.only("project", "environment", "path", "maintenance_until")
    if outdated := [alert.pk for alert in places if cover.until(alert, now) != alert.maintenance_until]:
        with changing() as changes:
            for alert in changes.lock(alerts.filter(pk__in=outdated)):
                changes.apply(alert, Input.CLOCK)


def _event(window: Window, news: str) -> Notification:
    team, name = window.project.team, "completed" if news == "cancelled" else news
    wording = {
        "headline": HEADLINES[news],
        "subject": window.title,
        "facts": [
            ("Where", window.scope),
            ("When", f"{dated(window.starts_at, team.zone)} to {dated(window.ends_at, team.zone)}"),
            (
                "Alerts",
                "They notify as usual." if name == "completed" else "They are quiet meanwhile, and checks go on.",
            ),
        ],
        "url": f"{public_link('maintenance')}?team={team.pk}",
        "thread": f"pulsvault-maintenance-{team.pk}-{window.pk}",
    }
    facts = {name: getattr(window, name) for name in ("id", "title", "paths", "environment", "weekly")}
    times = {"starts_at": rfc3339(window.starts_at), "ends_at": rfc3339(window.ends_at)}
    event = standalone(
        team, f"maintenance.{name}", wording, {"maintenance": facts | times | {"project": window.project.slug}}
    )
    event.project, event.subject_kind, event.subject_id = window.project, "maintenance", window.pk
    event.order_key = f"maintenance:{window.pk}"
    event.phase = Phase.CLOSES if name == "completed" else Phase.CONTINUES
    event.route_id = RoutingTable(team.pk).default_id
    return event


class Windows(Job):
    swept_at = AT_ONCE

    def step(self) -> datetime | None:
        now = timezone.now()
        if now - self.swept_at >= SWEEP_EVERY:
            # On PostgreSQL an alert can be quieted by a window in the moment that another transaction ends it.
            _tell_alerts(Alert.objects.filter(maintenance_until__gt=now))
            self.swept_at = now
        first = Window.objects.current().order_by("wake_at").values_list("pk", "wake_at").first()
        if first is None or first[1] is None or first[1] > now:
            return first[1] if first else None
        with writing():
            for window in locked(Window.objects.filter(pk=first[0]).select_related("project__team")):
                catch_up(window, now)
        return now
