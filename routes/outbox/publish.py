"""Into the outbox: notifications are routed and saved in the transaction that caused them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from channels.message import Phase
from pulsvault.db import insert_rows, prepared
from pulsvault.worker.wake import SENDING, wake_worker
from routes.events import selects
from routes.models import Channel, Delivery, Notification, Status
from routes.models.routing import OWN_NEWS
from routes.outbox import lanes
from routes.table import RoutingTable

FALLBACK_AFTER = timedelta(minutes=5)
Subject = tuple[str, int | None]


def publish(notifications: Sequence[Notification]) -> list[Delivery]:
    """Saves them, in this order, with a delivery for each channel that should hear. Call inside `writing()`."""
    if not notifications:
        return []
    now = timezone.now()
    team_ids = {notification.team_id for notification in notifications}
    lanes.lock_outbox(team_ids)
    tables = {team_id: RoutingTable(team_id) for team_id in team_ids}
    earlier = _earlier_deliveries(notifications)
    deliveries = []
    for notification in notifications:
        table, told = tables[notification.team_id], earlier[_subject(notification)]
        if notification.phase == Phase.CLOSES and notification.subject_id and not notification.route_id:
            channels = _those_who_were_told(notification, table, told)
        else:
            channels = _first_to_hear(notification, table, now)
        queued = [lanes.new_delivery(notification, channel, now) for channel in once_per_destination(channels)]
        told.extend(queued)
        deliveries.extend(queued)
    insert_rows(notifications)
    enqueue(deliveries, now)
    return deliveries


def enqueue(deliveries: Sequence[Delivery], now: datetime) -> None:
    """Saves new deliveries of saved notifications. The caller holds the outbox lock."""
    if deliveries:
        for delivery in deliveries:
            delivery.notification_id = delivery.notification.pk
        lanes.join([delivery for delivery in deliveries if not delivery.finished_at], now)
        insert_rows(deliveries)
        wake_worker(SENDING)


def once_per_destination(channels: Sequence[Channel]) -> list[Channel]:
    first: dict[int, Channel] = {}
    for channel in channels:
        first.setdefault(channel.destination_id, channel)
    return list(first.values())


def _subject(notification: Notification) -> Subject:
    return notification.subject_kind, notification.subject_id


@prepared
def _routed(subject_ids: Collection[int | None]) -> QuerySet[Delivery]:
    routed = Delivery.objects.filter(notification__subject_id__in=subject_ids, route_id__isnull=False)
    needed = ["route_id", "channel_id", "status", "reached", "notification__subject_kind", "notification__subject_id"]
    return routed.exclude(status=Status.SKIPPED).select_related("notification").only(*needed).order_by("pk")


def _earlier_deliveries(notifications: Sequence[Notification]) -> dict[Subject, list[Delivery]]:
    """What has been queued about the subjects that are now being closed."""
    by_subject: dict[Subject, list[Delivery]] = defaultdict(list)
    for delivery in _routed({each.subject_id for each in notifications if each.phase == Phase.CLOSES}):
        by_subject[_subject(delivery.notification)].append(delivery)
    return by_subject


def _first_to_hear(notification: Notification, table: RoutingTable, now: datetime) -> list[Channel]:
    """The route's ordinary channels. Its fallbacks are left to their timer."""
    notification.route_id = notification.route_id or table.route_id_for(
        notification.project_id, notification.environment, notification.path, notification.event_type
    )
    listeners = table.listeners_to(notification)
    ordinary = [channel for channel in listeners if not channel.fallback]
    if ordinary and len(ordinary) < len(listeners):
        notification.fallback_at = now + FALLBACK_AFTER
    return ordinary or listeners


def _those_who_were_told(notification: Notification, table: RoutingTable, told: list[Delivery]) -> list[Channel]:
    """A closing follows the subject's earlier notifications, whatever its severity or its route is now."""
    tried = {delivery.channel_id for delivery in told}
    # One that still waits counts for now, and is looked at again before the closing is sent.
    heard = {delivery.channel_id for delivery in told if delivery.status != Status.NOT_DELIVERED or delivery.reached}

    def should_hear(channel: Channel) -> bool:
        if channel.is_a_pager:
            # Even a send that timed out may have opened an incident.
            return channel.pk in tried or not (channel.fallback or notification.subject_kind in OWN_NEWS)
        return selects(channel.events, notification.event_type) and (not channel.fallback or channel.pk in heard)

    route_ids = dict.fromkeys(delivery.route_id for delivery in reversed(told))
    return [channel for route_id in route_ids for channel in table.channels[route_id] if should_hear(channel)]
