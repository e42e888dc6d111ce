"""Forwarding a provider's events to one destination, with no route."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils import timezone

from channels.message import Phase
from channels.models import Destination
from pulsvault.accounts.models import Project
from pulsvault.db import insert_rows, update_rows, writing
from pulsvault.worker.jobs import Job
from routes.events import TRIGGER_EVENT
from routes.models import Delivery, Notification, Status
from routes.outbox import lanes
from routes.outbox.publish import enqueue
from routes.standalone import standalone

BODY_KEPT = timedelta(days=7)
BATCH = 200


@dataclass(frozen=True)
class Forward:
    project: Project
    path: str
    environment: str
    source_id: int
    destination_id: int
    subject: str
    facts: Sequence[tuple[str, str]]
    url: str
    data: dict[str, Any]


def forward(forwards: Sequence[Forward]) -> None:
    """Queues them in this order. Call inside the `writing()` that commits the cursor that they came from."""
    if not forwards:
        return
    now = timezone.now()
    lanes.lock_outbox(each.project.team_id for each in forwards)
    destinations = Destination.objects.defer("config").in_bulk({each.destination_id for each in forwards})
    deliveries = []
    for each in forwards:
        destination = destinations.get(each.destination_id)
        if destination and destination.team_id == each.project.team_id:
            deliveries.append(lanes.new_delivery(_notification(each, now), destination, now))
        else:
            gone = Destination(pk=each.destination_id, name="Deleted destination")
            deliveries.append(lanes.new_delivery(_notification(each, now), gone, now))
            lanes.finish(deliveries[-1], Status.NOT_DELIVERED, "Its destination was deleted.", now)
    insert_rows([delivery.notification for delivery in deliveries])
    enqueue(deliveries, now)


def _notification(event: Forward, now: datetime) -> Notification:
    wording = {"headline": "Event", "subject": event.subject, "facts": event.facts, "url": event.url}
    notification = standalone(event.project.team, TRIGGER_EVENT, wording, event.data)
    notification.project, notification.environment, notification.path = event.project, event.environment, event.path
    notification.subject_kind, notification.subject_id = "source", event.source_id
    notification.order_key, notification.phase = f"{event.source_id}:events", Phase.FORWARDED
    notification.forget_at = now + BODY_KEPT
    return notification


class BodyDropper(Job):
    """Drops what a delivered event said. One that is not delivered keeps its body for a Retry."""

    def step(self) -> datetime | None:
        now = timezone.now()
        old = Notification.objects.filter(forget_at__lte=now).order_by("forget_at")
        if not old.values("pk").first():  # `exists()` drops the order that keeps PostgreSQL on the index
            return None
        delivered = Delivery.objects.filter(notification=OuterRef("pk"), status=Status.DELIVERED)
        with writing():
            batch = list(old.annotate(delivered=Exists(delivered))[:BATCH])
            for notification in batch:
                notification.forget_at = None if notification.delivered else now + timedelta(hours=6)
                if notification.delivered:
                    notification.data = {}
                    notification.wording |= {"subject": notification.path, "facts": []}
            update_rows(batch, ["forget_at", "data", "wording"])
        return now
