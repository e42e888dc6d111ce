"""Runs inputs through the lifecycle, and saves the alerts together with the notifications that they raise."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from copy import copy

from django.db.models import QuerySet
from django.utils import timezone

from alerts.lifecycle import Given, Stage, transition
from alerts.maintenance.cover import Cover
from alerts.models import STATE_FIELDS, Alert, AlertQuerySet
from alerts.notifications import notification
from pulsvault.accounts.models import Project
from pulsvault.db import insert_rows, locked, prepared, update_rows, writing
from routes.outbox.publish import publish

CHANGING_FIELDS = [
    *STATE_FIELDS,
    *("wake_at", "rank", "acknowledged_by", "snoozed_by", "closed_by", "resolved_at"),
    *("environment", "path", "source", "runbook_url", "reason", "error", "cooldown_seconds"),
]


@prepared
def _lock_open(source_ids: Collection[int]) -> QuerySet[Alert]:
    return locked(Alert.objects.open().filter(source_id__in=source_ids))


@prepared
def _projects(ids: Collection[int]) -> QuerySet[Project]:
    return Project.objects.filter(pk__in=ids).select_related("team")


class Changes:
    def __init__(self) -> None:
        self.now = timezone.now()
        self._cover = Cover()
        self._alerts: dict[int, Alert] = {}
        self._raised: list[tuple[Alert, Alert, Stage]] = []

    def lock(self, alerts: AlertQuerySet) -> list[Alert]:
        return self._once_locked(list(locked(alerts)))

    def lock_open(self, source_ids: Collection[int]) -> list[Alert]:
        return self._once_locked(_lock_open(source_ids))

    def _once_locked(self, alerts: list[Alert]) -> list[Alert]:
        self.now = timezone.now()  # waiting for the lock may have taken a while
        if alerts:
            projects = {project.pk: project for project in _projects({alert.project_id for alert in alerts})}
            for alert in alerts:
                alert.project = projects[alert.project_id]
        return alerts

    def apply(self, alert: Alert, given: Given) -> None:
        alert.maintenance_until = self._cover.until(alert, self.now)
        state, stage = transition(alert.state, given, alert.policy, self.now)
        alert.enter(state, self.now)
        self._alerts[id(alert)] = alert
        if stage:
            # Its message describes the alert as it is now, but must wait for a new alert's id.
            self._raised.append((alert, copy(alert), stage))

    def save(self) -> None:
        # Old alerts first: one may have to be resolved before its successor can be open.
        update_rows([alert for alert in self._alerts.values() if alert.pk], CHANGING_FIELDS)
        insert_rows([alert for alert in self._alerts.values() if not alert.pk])
        for alert, as_it_was, _ in self._raised:
            as_it_was.pk = alert.pk
        publish([notification(as_it_was, stage, self.now) for _, as_it_was, stage in self._raised])


@contextmanager
def changing() -> Iterator[Changes]:
    with writing():
        changes = Changes()
        yield changes
        changes.save()
