"""Pruning the delivery log. Timelines, Coverage and Retry read deliveries, and never attempts."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef

from channels.message import Phase
from pulsvault.retention import Pruner, Steps, sift
from routes.models import Attempt, Delivery, Notification, Status

EVENT_BATCH = 25  # each takes its delivery along


class AttemptPruner(Pruner):
    def sweep(self, now: datetime) -> Steps:
        cutoff = now - timedelta(settings.ATTEMPT_DAYS)
        up_to = "created_at", cutoff
        yield from sift(Attempt.objects.filter(created_at__lt=cutoff), up_to=up_to)
        # A forwarded event has one delivery, is in no timeline and replaces no other, so nothing else needs it.
        delivered = Delivery.objects.filter(
            notification=OuterRef("pk"), status=Status.DELIVERED, finished_at__lt=cutoff
        )
        forwarded = Notification.objects.filter(Exists(delivered), phase=Phase.FORWARDED)
        yield from sift(forwarded, up_to=up_to, size=EVENT_BATCH)
