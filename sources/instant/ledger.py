"""One transaction on some instant sources: their rows, history, counters, alerts and events are saved together."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.utils import timezone

from alerts.conditions import SILENCE
from alerts.models import Alert
from alerts.watching import Observation, close, observe
from pulsvault.db import locked, update_rows, writing
from pulsvault.worker.wake import wake_worker
from routes.forwarding import Forward, forward
from routes.outbox.lanes import lock_outbox
from sources.check import Outcome
from sources.instant.health import Status
from sources.instant.models import OPEN_STAGES, DailyCount, Happening, Instant, Subscription, Target, TeamSettings
from sources.models import Source

Row = TypeVar("Row", bound=Model)
# How each status reads in the list of all sources.
_VERDICTS: dict[str, tuple[Outcome, str]] = {
    Status.FALLBACK: (Outcome.FAILED, "Polling stands in for push"),
    Status.ERROR: (Outcome.FAILED, "Push or polling is failing"),
    Status.CONNECTING: (Outcome.INCONCLUSIVE, "Connecting"),
    Status.EXPIRING: (Outcome.OK, "Subscribed, and due for renewal"),
    Status.ACTIVE: (Outcome.OK, "Subscribed"),
    Status.POLLING: (Outcome.OK, "Polling"),
}


class Ledger:
    def __init__(self, instant_ids: Collection[int]) -> None:
        self._before: list[tuple[Model, dict[str, Any]]] = []
        # Sources first, as an edit locks them.
        sources = Source.objects.filter(instant__in=instant_ids).select_related("project__team").defer("config")
        by_id = {source.pk: source for source in self._take(sources)}
        self.instants = {instant.pk: instant for instant in self._take(Instant.objects.filter(pk__in=instant_ids))}
        for instant in self.instants.values():
            instant.source = by_id.get(instant.source_id or 0)
        self.targets: dict[int, dict[str, Target]] = defaultdict(dict)
        for target in self._take(Target.objects.filter(instant__in=instant_ids).defer("cursor")):
            self.targets[target.instant_id][target.name] = target
        # All of them now, since closing one takes the outbox lock, which comes after every alert's.
        list(locked(Alert.objects.open().filter(source_id__in=by_id)).values_list("pk"))
        self._team_ids = {source.project.team_id for source in by_id.values()}
        self.now = timezone.now()  # waiting for the locks may have taken a while
        self.wakes_worker = False
        self.forwards: list[Forward] = []
        self._happenings: list[Happening] = []
        self._observations: list[Observation] = []
        self._counts: dict[Source, Counter[str]] = defaultdict(Counter)

    def _take(self, rows: QuerySet[Row]) -> list[Row]:
        return [self.track(row) for row in locked(rows)]

    def track(self, row: Row) -> Row:
        """What changes on the row from now on is saved at the end."""
        self._before.append((row, dict(vars(row))))
        return row

    @cached_property
    def subscriptions(self) -> dict[int, list[Subscription]]:
        """Those that have not ended, by instant source."""
        by_instant = defaultdict(list)
        for each in self._take(Subscription.objects.filter(instant__in=self.instants, stage__in=OPEN_STAGES)):
            by_instant[each.instant_id].append(each)
        return by_instant

    @cached_property
    def _settings(self) -> dict[int, TeamSettings]:
        teams = {instant.source.project.team_id for instant in self.instants.values() if instant.source}
        return {each.team_id: each for each in TeamSettings.objects.filter(team__in=teams)}

    def settings(self, instant: Instant) -> TeamSettings:
        return self._settings.get(instant.source.project.team_id if instant.source else 0) or TeamSettings()

    def note(self, instant: Instant, kind: Happening.Kind, **particulars: str) -> None:
        if instant.source:
            self._happenings.append(Happening(source=instant.source, kind=kind, at=self.now, **particulars))

    def count(self, instant: Instant, **amounts: int) -> None:
        if instant.source:
            self._counts[instant.source].update(amounts)

    def failed(self, instant: Instant, condition: str, reason: str, error: str = "") -> None:
        self._observe(instant, condition, True, reason, error)

    def succeeded(self, instant: Instant, condition: str) -> None:
        self._observe(instant, condition, False, "", "")

    def _observe(self, instant: Instant, condition: str, failed: bool, reason: str, error: str) -> None:
        if instant.source and instant.enabled:
            cooldown = self.settings(instant).cooldown_seconds
            watched = replace(instant.source.watched(), condition=condition, cooldown_seconds=cooldown)
            if condition == SILENCE:
                watched = replace(watched, threshold=1, event_type="subscription.silent")
            self._observations.append(Observation(watched, failed, self.now, reason, error, None))

    def close_alerts(self, instant: Instant, conditions: Iterable[str], by: str) -> None:
        close(Alert.objects.filter(source_id=instant.source_id or 0, condition__in=conditions), by)

    def show_verdict(self, instant: Instant) -> None:
        if instant.source and instant.status in _VERDICTS:
            source, (outcome, reason) = instant.source, _VERDICTS[instant.status]
            source.last_outcome, source.last_reason = Outcome.FAILED if instant.last_error else outcome, reason
            source.last_error, source.last_observed_at = instant.last_error, self.now

    def save(self) -> None:
        self._add_counts()
        changed: dict[tuple[type[Model], tuple[str, ...]], list[Model]] = defaultdict(list)
        for row, before in self._before:
            values = vars(row).items()
            names = tuple(name for name, value in values if name[0] != "_" and before.get(name, ...) != value)
            if names and row.pk:
                changed[type(row), names].append(row)
        # A subscription must leave its stage before its successor can enter it.
        for (_, names), rows in sorted(changed.items(), key=lambda each: "ended_at" not in each[0][1]):
            update_rows(rows, names)
        Happening.objects.bulk_create(self._happenings)
        if self._observations and self.forwards:
            lock_outbox(self._team_ids)  # together, to keep their order
        observe(self._observations)
        forward(self.forwards)
        if self.wakes_worker:
            wake_worker()

    def _add_counts(self) -> None:
        if not self._counts:
            return
        day = self.now.date()
        stored = DailyCount.objects.filter(source_id__in=[source.pk for source in self._counts], day=day)
        rows, new = {row.source_id: self.track(row) for row in stored}, []
        for source, amounts in self._counts.items():
            if not (row := rows.get(source.pk)):
                new.append(row := DailyCount(project_id=source.project_id, source_id=source.pk, day=day))
            for name, amount in amounts.items():
                setattr(row, name, getattr(row, name) + amount)
        DailyCount.objects.bulk_create(new)


@contextmanager
def recording(instant_ids: Collection[int]) -> Iterator[Ledger]:
    with writing():
        ledger = Ledger(instant_ids)
        yield ledger
        ledger.save()
