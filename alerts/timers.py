"""The worker's jobs that move alerts without a new result."""

from datetime import datetime, timedelta
from functools import cache

from django.db.models import F, Q
from django.utils import timezone

from alerts.changes import changing
from alerts.lifecycle import Input
from alerts.models import NOT_KNOWN_HEARD, Alert, AlertQuerySet, has_delivery, last_notification_is
from pulsvault.db import locked, writing
from pulsvault.worker.jobs import Job, UnhurriedJob
from routes.models import Channel, Status
from routes.models.outbox import HEARD
from routes.table import RoutingTable

BATCH, NOTED_AT_ONCE = 200, 1000


class Timers(Job):
    """Escalations, reminders, and what a snooze held back."""

    def step(self) -> datetime | None:
        now = timezone.now()
        timed = Alert.objects.filter(wake_at__isnull=False).order_by("wake_at")
        first = timed.values_list("wake_at", flat=True).first()
        if first is None or first > now:
            return first
        with changing() as changes:
            for alert in changes.lock(Alert.objects.filter(pk__in=timed.filter(wake_at__lte=now)[:BATCH])):
                changes.apply(alert, Input.CLOCK)
        return now


def _unheard(now: datetime) -> AlertQuerySet:
    queued = has_delivery(~Q(status=Status.SKIPPED))
    fired = Alert.objects.open().filter(notified_at__isnull=False, heard_at=None, acknowledged_at=None)
    return fired.exclude(snoozed_until__gt=now).exclude(maintenance_until__gt=now).filter(~queued)


def _note_those_heard() -> int:
    heard = Alert.objects.filter(NOT_KNOWN_HEARD, last_notification_is(HEARD))
    if ids := list(heard.values_list("pk", flat=True)[:NOTED_AT_ONCE]):
        with writing():
            list(locked(Alert.objects.filter(pk__in=ids)).values_list("pk"))
            heard.filter(pk__in=ids).update(heard_at=F("notified_at"))
    return len(ids)


class Announcer(UnhurriedJob):
    """Announces alerts that fired while no route covered them, once one does."""

    every = timedelta(seconds=10)

    def look(self, now: datetime) -> bool:
        noted = _note_those_heard()
        table_of = cache(RoutingTable)
        candidates = _unheard(now).filter(project__team__in=Channel.objects.values("route__team"))
        covered = [
            pk
            for pk, team_id, project_id, environment, path, event_type, severity in candidates.values_list(
                "pk", "project__team", "project", "environment", "path", "event_type", "severity"
            )
            if (table := table_of(team_id)).listeners(
                table.route_id_for(project_id, environment, path, event_type), event_type, severity
            )
        ]
        if covered:
            with changing() as changes:
                # Asked again once they are locked, since another worker may have been first.
                alerts = changes.lock(Alert.objects.filter(pk__in=covered[:BATCH]))
                still_unheard = set(_unheard(now).filter(pk__in=covered[:BATCH]).values_list("pk", flat=True))
                for alert in alerts:
                    if alert.pk in still_unheard:
                        changes.apply(alert, Input.COVERED)
        return len(covered) > BATCH or noted == NOTED_AT_ONCE
