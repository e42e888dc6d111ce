"""What sources tell alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from alerts.changes import changing
from alerts.conditions import EXPIRING, FAILING
from alerts.ladder import latest_due
from alerts.lifecycle import Dated, Input
from alerts.models import Alert, AlertQuerySet
from pulsvault.accounts.models import Project
from pulsvault.db import new_row


@dataclass(frozen=True)
class Watched:
    """One condition of one source, with the facts that its alert carries."""

    source_id: int
    project: Project
    environment: str
    path: str
    threshold: int
    event_type: str
    facts: dict[str, object]
    runbook_url: str
    condition: str = FAILING
    cooldown_seconds: int | None = None  # in place of the project's

    def describe_on(self, alert: Alert) -> None:
        alert.environment, alert.path = self.environment, self.path
        if alert.condition == self.condition:
            alert.threshold, alert.cooldown_seconds = self.threshold, self.cooldown_seconds
        alert.source, alert.runbook_url = {"latency_ms": None} | alert.source | self.facts, self.runbook_url


@dataclass(frozen=True)
class Observation:
    """A conclusive result."""

    watched: Watched
    failed: bool
    at: datetime
    reason: str
    error: str
    latency_ms: int | None


def observe(observations: Sequence[Observation]) -> None:
    """Applies them in this order. The caller has locked their sources."""
    if not observations:
        return
    with changing() as changes:
        stored = changes.lock_open({each.watched.source_id for each in observations})
        open_alerts = {(alert.source_id, alert.condition): alert for alert in stored}
        for observation in observations:
            watched = observation.watched
            key = watched.source_id, watched.condition
            if observation.failed:
                alert = open_alerts[key] = open_alerts.get(key) or _opened(watched, observation.at)
                alert.reason, alert.error = observation.reason, observation.error
            elif key in open_alerts:
                alert = open_alerts.pop(key)
            else:
                continue
            watched.describe_on(alert)
            alert.source["latency_ms"] = observation.latency_ms
            changes.apply(alert, Input.FAILED if observation.failed else Input.SUCCEEDED)


def observe_dates(dates: Sequence[tuple[Watched, Dated]]) -> None:
    """Opens, updates and resolves expiry alerts. The caller has locked their sources."""
    with changing() as changes:
        stored = Alert.objects.open().filter(condition=EXPIRING, source_id__in=[each.source_id for each, _ in dates])
        open_alerts = {alert.source_id: alert for alert in changes.lock(stored)}
        for watched, dated in dates:
            alert = open_alerts.get(watched.source_id)
            if dated.expires_at and latest_due(dated.expires_at, dated.rungs, changes.now):
                alert = alert or _opened(watched, changes.now)
                local = dated.expires_at.astimezone(watched.project.team.zone)
                alert.reason = f"Expiry on {local.day} {local:%b %Y %H:%M %Z}"
            if alert:
                watched.describe_on(alert)
                changes.apply(alert, dated)


def _opened(watched: Watched, at: datetime) -> Alert:
    return new_row(
        Alert,
        project=watched.project,
        source_id=watched.source_id,
        condition=watched.condition,
        event_type=watched.event_type,
        failing_since=at,
    )


def source_edited(watched: Watched) -> None:
    """Its open alerts take the new facts, and one that has reached a lowered threshold fires."""
    with changing() as changes:
        for alert in changes.lock_open([watched.source_id]):
            watched.describe_on(alert)
            changes.apply(alert, Input.CLOCK)


def source_unwatched(source_id: int, by: str) -> None:
    close(Alert.objects.filter(source_id=source_id), by)


def close(alerts: AlertQuerySet, by: str) -> None:
    with changing() as changes:
        for alert in changes.lock(alerts.open()):
            alert.closed_by = by
            changes.apply(alert, Input.UNWATCHED)
