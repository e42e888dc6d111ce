"""All that the public may know. The page, its JSON and its feed are drawn from this and nothing else."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from alerts.conditions import FAILING
from alerts.maintenance.models import Window
from alerts.models import Alert
from pulsvault.accounts.models import Team
from pulsvault.worker.models import worker_is_running
from sources.kinds import MONITOR
from sources.models import Source
from sources.uptime import DAYS
from statuspage.history import History, histories
from statuspage.models import Announcement, Impact, StatusPage

MOST_ANNOUNCEMENTS = 20
MISSED_CHECKS = 3
LEAST_PATIENCE = timedelta(minutes=3)


class State(models.TextChoices):
    OPERATIONAL = "operational"
    MAINTENANCE = "maintenance"
    UNKNOWN = "unknown", "No recent data"
    DOWN = "down"


@dataclass
class Monitor:
    name: str
    group: str
    state: State
    history: History


@dataclass
class Maintenance:
    id: int
    title: str
    starts_at: datetime
    ends_at: datetime
    in_progress: bool


@dataclass
class Verdict:
    status: str
    tone: str
    sentence: str


@dataclass
class Summary:
    as_of: datetime
    checking: bool
    monitors: list[Monitor]
    announcements: list[Announcement]
    maintenance: list[Maintenance]

    @property
    def groups(self) -> list[tuple[str, list[Monitor]]]:
        by_group = defaultdict(list)
        for monitor in self.monitors:
            by_group[monitor.group].append(monitor)
        return list(by_group.items())

    @property
    def ongoing(self) -> list[Announcement]:
        return [each for each in self.announcements if not each.resolved_at]

    @property
    def past(self) -> list[Announcement]:
        return [each for each in self.announcements if each.resolved_at]

    @property
    def verdict(self) -> Verdict:
        states = {monitor.state for monitor in self.monitors}
        if State.DOWN in states:
            return Verdict("down", "error", "Some services are down" if len(states) > 1 else "All services are down")
        if self.ongoing:
            minor = all(each.impact == Impact.MINOR for each in self.ongoing)
            return Verdict("incident", "warning" if minor else "error", "An incident is in progress")
        if not self.checking or states == {State.UNKNOWN}:
            return Verdict("unknown", "warning", "The status is unknown")
        if State.UNKNOWN in states:
            return Verdict("unknown", "warning", "The status of some services is unknown")
        if any(each.in_progress for each in self.maintenance):
            return Verdict("maintenance", "info", "Maintenance is in progress")
        if not states:
            return Verdict("operational", "info", "No incident is announced")
        return Verdict("operational", "good", "All services are operational")


def recent_announcements(team: Team, now: datetime) -> list[Announcement]:
    still_open, resolved = Announcement.objects.of(team).runs()
    found = list(still_open[:MOST_ANNOUNCEMENTS])
    return [*found, *resolved.filter(resolved_at__gt=now - timedelta(days=DAYS))[: MOST_ANNOUNCEMENTS - len(found)]]


def public_windows(team: Team, now: datetime) -> dict[Window, Maintenance]:
    """Each with its present or next occurrence, the soonest first."""
    windows = Window.objects.current().filter(project__team=team, public=True)
    coming = {
        window: Maintenance(window.pk, window.title, when.starts_at, when.ends_at, when.starts_at <= now)
        for window in windows
        if (when := next(window.ahead(now), None))
    }
    return dict(sorted(coming.items(), key=lambda pair: (pair[1].starts_at, pair[0].pk)))


def summarise(page: StatusPage) -> Summary:
    now, checking = timezone.now(), worker_is_running()
    windows = public_windows(page.team, now)
    running = [window for window, maintenance in windows.items() if maintenance.in_progress]
    rows = _public_monitors(page.team)
    today = now.date()
    history = histories({row.pk: row.settled if row.drawn_on == today else None for row in rows}, today)
    monitors = [Monitor(row.name, row.group, _state(row, running, checking, now), history[row.pk]) for row in rows]
    monitors.sort(key=lambda monitor: (monitor.group.casefold(), monitor.name.casefold()))
    return Summary(now, checking, monitors, recent_announcements(page.team, now), list(windows.values()))


def _public_monitors(team: Team) -> list[Any]:
    # An alert that is kept quiet never notifies, and its service is down all the same.
    established = Q(notified_at__isnull=False) | Q(consecutive_failures__gte=OuterRef("threshold"))
    down = Alert.objects.open().filter(established, source_id=OuterRef("pk"), condition=FAILING)
    public = Source.objects.filter(project__team=team, kind=MONITOR, on_status_page__public=True)
    columns = (
        *("pk", "name", "group", "project_id", "environment", "path"),
        *("enabled", "interval_seconds", "watched_since", "conclusive_at", "has_worked", "down", "settled", "drawn_on"),
    )
    rows = public.annotate(
        name=F("on_status_page__display_name"),
        settled=F("on_status_page__settled_days"),
        drawn_on=F("on_status_page__drawn_on"),
        down=Exists(down),
    )
    return list(rows.values_list(*columns, named=True))


def _state(row: Any, running: list[Window], checking: bool, now: datetime) -> State:
    if any(window.project_id == row.project_id and window.covers(row.environment, row.path) for window in running):
        return State.MAINTENANCE
    if row.down:
        return State.DOWN
    if not (checking and row.enabled and row.has_worked and row.conclusive_at) or row.conclusive_at < row.watched_since:
        return State.UNKNOWN
    # One without an interval is a heartbeat, whose silence is a failure of its own.
    patience = row.interval_seconds and max(timedelta(seconds=row.interval_seconds * MISSED_CHECKS), LEAST_PATIENCE)
    return State.UNKNOWN if patience and now - row.conclusive_at > patience else State.OPERATIONAL
