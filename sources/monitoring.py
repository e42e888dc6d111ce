"""How the checks are doing, for the metrics and the outbound heartbeat."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Min, Q
from prometheus_client.core import Metric

from pulsvault.monitoring.metrics import age
from sources.models import Source


def checks_are_stalled(now: datetime, since: datetime) -> bool:
    scheduled = Source.objects.filter(next_check_at__isnull=False)
    has_work = scheduled.filter(Q(next_check_at__lte=now) | ~Q(lease="")).exists()
    return has_work and not scheduled.filter(last_observed_at__gte=since).exists()


def metrics(now: datetime) -> Iterator[Metric]:
    due_since = Source.objects.filter(next_check_at__lte=now).aggregate(first=Min("next_check_at"))["first"]
    yield age("pulsvault_check_lateness_seconds", "How long the most overdue check has been due.", due_since, now)
