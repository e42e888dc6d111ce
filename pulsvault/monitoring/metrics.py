"""Prometheus metrics. They are read from the database, so every web process gives the same, for all the workers."""

import math
from collections.abc import Iterator
from datetime import datetime

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.utils.module_loading import import_string
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from pulsvault.worker.models import last_progress, worker_is_running

PARTS = ["routes.monitoring.metrics", "alerts.monitoring.metrics", "sources.monitoring.metrics"]


def age(name: str, meaning: str, since: datetime | None, now: datetime, otherwise: float = 0) -> Metric:
    return GaugeMetricFamily(name, meaning, max((now - since).total_seconds(), 0) if since else otherwise)


class _Everything:
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        yield GaugeMetricFamily("pulsvault_worker_up", "1 while a worker is making progress.", worker_is_running())
        meaning = "Time since any worker last finished a pass over all its jobs."
        yield age("pulsvault_worker_heartbeat_age_seconds", meaning, last_progress(), now, otherwise=math.inf)
        for part in PARTS:
            yield from import_string(part)(now)


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token.strip(), settings.METRICS_TOKEN):
        advice = "Send PULSVAULT_METRICS_TOKEN as `Authorization: Bearer TOKEN`."
        return HttpResponse(advice, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    try:
        return HttpResponse(generate_latest(_Everything()), CONTENT_TYPE_PLAIN_0_0_4)
    except (OperationalError, InterfaceError):
        return HttpResponse("The database does not answer.", "text/plain", 503)
