"""The alerts' part of the metrics."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Count
from prometheus_client.core import GaugeMetricFamily, Metric

from alerts.models import Alert, Rank, reached_nobody


def metrics(now: datetime) -> Iterator[Metric]:
    # By rank, which the index of open alerts holds.
    by_rank = dict(Alert.objects.open().values_list("rank").annotate(Count("rank")))
    alerts = GaugeMetricFamily("pulsvault_alerts_open", "Open alerts.", labels=["level", "acknowledged"])
    for rank in Rank:
        acknowledged, _, level = rank.name.lower().rpartition("_")
        alerts.add_metric([level, "true" if acknowledged else "false"], by_rank.get(rank, 0))
    yield alerts
    meaning = "Open alerts whose last notification has reached nobody."
    yield GaugeMetricFamily("pulsvault_alerts_unheard", meaning, Alert.objects.filter(reached_nobody()).count())
