"""The daily counters, summed by source or by day."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, Subquery, Sum
from django.utils import timezone
from pydantic import BaseModel, Field

from alerts.models import NOT_FAILING, OPEN, SUBJECT, Alert, AlertQuerySet
from channels.message import Phase
from pulsvault.accounts.access import Actor
from routes.models import Delivery, Notification, Status
from sources.instant.models import DailyCount

MAX_DAYS = 90


class Counters(BaseModel):
    subscriptions_created: int = 0
    subscriptions_renewed: int = 0
    creation_failures: int = Field(default=0, description="Failures to provision or to renew.")
    stop_failures: int = 0
    notifications_received: int = 0
    notifications_queued: int = Field(default=0, description="Events queued, whether a push or a poll found them.")
    notifications_duplicate: int = 0
    silences: int = 0
    fallback_starts: int = 0
    restorations: int = 0
    alerts_sent: int = 0
    mean_latency_ms: int | None = Field(default=None, description="From a notification to the queue.")


class Day(Counters):
    date: date


_STORED = [field.name for field in DailyCount._meta.fields if field.default == 0]


def instant_alerts(actor: Actor) -> AlertQuerySet:
    return Alert.objects.visible_to(actor).filter(NOT_FAILING, event_type__startswith="subscription.")


def _first_day(days: int) -> date:
    return timezone.now().date() - timedelta(days=days - 1)


def _sums(actor: Actor, days: int, by: str, source_ids: Collection[int] | None) -> dict[Any, Counter[str]]:
    first, narrowed = _first_day(days), {} if source_ids is None else {"source_id__in": source_ids}
    counts = DailyCount.objects.filter(project__in=actor.projects, day__gte=first, **narrowed)
    sums: dict[Any, Counter[str]] = defaultdict(Counter)
    for key, *amounts in counts.values(by).values_list(by, *(Sum(name) for name in _STORED)):
        sums[key] = Counter(dict(zip(_STORED, amounts, strict=True)))
    # The outbox knows what was sent, escalations and reminders included, so that is not counted twice over.
    since = datetime.combine(first, time.min, UTC)
    alerts = instant_alerts(actor).filter(OPEN | Q(resolved_at__gte=since), **narrowed)
    sent = Notification.objects.filter(
        Exists(Delivery.objects.filter(notification=OuterRef("pk"), status=Status.DELIVERED)),
        subject_kind=SUBJECT,
        subject_id__in=alerts.values("pk"),
        created_at__gte=since,
    ).exclude(phase=Phase.CLOSES)
    its_source = Subquery(Alert.objects.filter(pk=OuterRef("subject_id")).values("source_id"))
    for source_id, at in sent.values_list(its_source, "created_at"):
        sums[at.date() if by == "day" else source_id]["alerts_sent"] += 1
    return sums


def _with_latency(sums: Counter[str]) -> dict[str, Any]:
    samples = sums["latency_samples"]
    return {**sums, "mean_latency_ms": round(sums["latency_total_ms"] / samples) if samples else None}


def last_48_hours(actor: Actor, source_ids: Collection[int]) -> dict[int, Counters]:
    """Today and yesterday."""
    sums = _sums(actor, 2, "source_id", source_ids)
    return {pk: Counters.model_validate(_with_latency(sums[pk])) for pk in source_ids}


def series(actor: Actor, days: int, source_ids: Collection[int] | None = None) -> list[Day]:
    """Oldest first, with every day."""
    sums, first = _sums(actor, days, "day", source_ids), _first_day(days)
    dates = (first + timedelta(days=number) for number in range(days))
    return [Day.model_validate(_with_latency(sums[day]) | {"date": day}) for day in dates]
