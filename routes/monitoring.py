"""How the outbox is doing, for the metrics and the outbound heartbeat. Nothing here reads the history."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from django.db.models import Min, Q
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from channels.models import Destination
from channels.registry import KINDS
from pulsvault.monitoring.metrics import age
from pulsvault.monitoring.models import Tally, add_to_tally
from routes.models import Attempt, Delivery, Status

OUTCOMES = [Status.DELIVERED, Status.RETRYING, Status.NOT_DELIVERED]
_TALLY = "attempts:{kind}:{outcome}"


def count_attempts(tried: Iterable[Delivery]) -> None:
    """By the status that each left its delivery in. Call it last in the transaction that records them."""
    names = Counter(
        _TALLY.format(kind=each.kind, outcome=each.status if each.status in OUTCOMES else Status.NOT_DELIVERED)
        for each in tried
    )
    for name, amount in sorted(names.items()):  # so that two workers cannot deadlock
        add_to_tally(name, amount)


def _due_since(now: datetime) -> datetime | None:
    """Since when a delivery could have been sent. A destination's pause or pace is no lateness of ours."""
    due = Delivery.objects.filter(due_at__lte=now).values_list("team", "destination_id").annotate(Min("due_at"))
    earliest = {destination_id: due_at for _, destination_id, due_at in due}
    ready = dict(Destination.objects.filter(pk__in=earliest).values_list("pk", "ready_at"))
    starts = (max(due_at, ready.get(pk) or due_at) for pk, due_at in earliest.items())
    return min((start for start in starts if start <= now), default=None)


def sends_are_stalled(now: datetime, since: datetime) -> bool:
    latest = Attempt.objects.order_by("-pk").values_list("created_at", flat=True).first()
    if latest and latest >= since:
        return False
    return bool(_due_since(now)) or Delivery.objects.filter(~Q(lease=""), due_at__isnull=False).exists()


def metrics(now: datetime) -> Iterator[Metric]:
    meaning = "How long the oldest delivery that could be sent now has been due."
    yield age("pulsvault_queue_age_seconds", meaning, _due_since(now), now)
    meaning = "Deliveries that are queued or will be retried."
    yield GaugeMetricFamily("pulsvault_deliveries_waiting", meaning, Delivery.objects.waiting().count())
    meaning = "Attempts at a delivery, by channel kind and by the status that they left it in."
    attempts = CounterMetricFamily("pulsvault_delivery_attempts", meaning, labels=["kind", "outcome"])
    # All are there from the start, or Prometheus would miss the step from none to one.
    labels = {_TALLY.format(kind=kind, outcome=outcome): [kind, str(outcome)] for kind in KINDS for outcome in OUTCOMES}
    totals = dict(Tally.objects.filter(name__in=labels).values_list("name", "total"))
    for name, values in labels.items():
        attempts.add_metric(values, totals.get(name, 0))
    yield attempts
