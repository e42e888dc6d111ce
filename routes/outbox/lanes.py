"""The order of deliveries.

A lane is what waits for one destination under one order key. Only its oldest delivery is ever due, so the
sender needs to know nothing about order. Lanes can be long, so they are handled in SQL and never loaded.
"""

from collections.abc import Collection, Iterable
from datetime import datetime

from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils import timezone

from channels.models import Destination
from pulsvault.accounts.models import Team
from pulsvault.db import locked, new_row, prepared, update_rows
from pulsvault.worker.wake import wake_worker
from routes.models import Channel, Delivery, Notification, Status
from routes.models.outbox import DELIVERED_OR_WAITING

PROGRESS_FIELDS = [
    *("status", "error", "attempts", "failures", "reached", "in_digest"),
    *("next_attempt_at", "due_at", "may_try_early", "lease", "finished_at"),
]
_PLACE_FIELDS = ["destination_id", "order_key", "notification", "due_at", "lease", "may_try_early", "reached"]


def lock_outbox(team_ids: Iterable[int]) -> None:
    """Whoever changes a team's deliveries or routing holds this until commit. SQLite has one writer anyway."""
    if connection.features.has_select_for_update:
        _lock_teams(set(team_ids))


@prepared
def _lock_teams(ids: Collection[int]) -> "QuerySet[Team, tuple[int]]":
    return locked(Team.objects.filter(pk__in=ids)).values_list("pk")


def aim(delivery: Delivery, at: Channel | Destination, now: datetime) -> Delivery:
    """Queues it, with a fresh schedule, for that channel or destination as it is configured now."""
    destination = at if isinstance(at, Destination) else at.destination
    if isinstance(at, Channel):
        delivery.route_id, delivery.route_name = at.route_id, at.route.name
        delivery.channel_id, delivery.fallback = at.pk, at.fallback
    delivery.channel_name, delivery.kind = destination.name, destination.kind
    delivery.destination_id, delivery.destination_revision = destination.pk, destination.revision
    delivery.status, delivery.error, delivery.failures = Status.QUEUED, "", 0
    delivery.queued_at = delivery.next_attempt_at = now
    delivery.due_at = delivery.finished_at = None
    return delivery


def new_delivery(notification: Notification, at: Channel | Destination, now: datetime) -> Delivery:
    delivery = new_row(
        Delivery, notification=notification, team_id=notification.team_id, order_key=notification.order_key
    )
    delivery.project_id = notification.project_id
    return aim(delivery, at, now)


def finish(delivery: Delivery, status: Status, reason: str, now: datetime) -> None:
    delivery.status, delivery.error, delivery.finished_at = status, reason, now
    delivery.due_at, delivery.lease, delivery.may_try_early = None, "", False


@prepared
def _heads(destination_ids: Collection[int], order_keys: Collection[str]) -> QuerySet[Delivery]:
    waiting = Delivery.objects.waiting().filter(due_at__isnull=False)
    return waiting.filter(destination_id__in=destination_ids, order_key__in=order_keys).only(*_PLACE_FIELDS)


@prepared
def _oldest_in_lanes_of(ids: Collection[int]) -> "QuerySet[Delivery, tuple[int | None]]":
    """One step into the index for each. As a join, PostgreSQL compares a long lane's deliveries pair by pair."""
    lane = Delivery.objects.waiting().filter(destination_id=OuterRef("destination_id"), order_key=OuterRef("order_key"))
    return Delivery.objects.filter(pk__in=ids).values_list(Subquery(lane.order_by("notification").values("pk")[:1]))


@prepared
def _not_due(ids: Collection[int]) -> QuerySet[Delivery]:
    return Delivery.objects.filter(pk__in=ids, due_at__isnull=True).only("next_attempt_at")


def join(newcomers: Collection[Delivery], now: datetime) -> None:
    """Gives each a place in its lane, and the delivery that it waits for an early try. The caller saves them."""
    lanes = {delivery.lane for delivery in newcomers}
    nearby = _heads({destination_id for destination_id, _ in lanes}, {order_key for _, order_key in lanes})
    heads = [delivery for delivery in nearby if delivery.lane in lanes]
    oldest = {each.lane: each for each in sorted([*heads, *newcomers], key=lambda each: -each.notification_id)}
    for delivery in newcomers:
        delivery.due_at = now if oldest[delivery.lane] is delivery else None
    moved = []
    for head in heads:
        if not head.lease and oldest[head.lane] is not head:  # a person has retried an older one
            head.due_at = None
            moved.append(head)
        elif not head.lease and (head.may_try_early or head.reached):
            head.due_at, head.may_try_early = now, False
            moved.append(head)
    update_rows(moved, ["due_at", "may_try_early"])


def save_and_move_up(changed: Collection[Delivery]) -> None:
    """Saves deliveries that have progressed, and makes the oldest that still waits in each lane due."""
    if changed:
        update_rows(changed, PROGRESS_FIELDS)
        one_of_each_lane = {delivery.lane: delivery.pk for delivery in changed}.values()
        next_up = _not_due([pk for (pk,) in _oldest_in_lanes_of(one_of_each_lane) if pk])
        for delivery in next_up:
            delivery.due_at, delivery.lease = delivery.next_attempt_at, ""
        update_rows(next_up, ["due_at", "lease"])
        _call_fallbacks([each for each in changed if each.status in (Status.NOT_DELIVERED, Status.SKIPPED)])


def _call_fallbacks(given_up: list[Delivery]) -> None:
    """Once all of a notification's channels have given up, its fallbacks need not wait for their timer."""
    if given_up:
        hopeful = Delivery.objects.filter(notification=OuterRef("pk"), status__in=DELIVERED_OR_WAITING)
        notifications = Notification.objects.filter(pk__in={delivery.notification_id for delivery in given_up})
        if notifications.filter(~Exists(hopeful), fallback_at__isnull=False).update(fallback_at=timezone.now()):
            wake_worker()
