"""Waiting deliveries that must not be sent any more, because of what has happened since they were queued."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from channels.message import Phase
from channels.models import Destination, Recipient
from channels.registry import KINDS
from pulsvault.db import prepared
from pulsvault.worker.wake import wake_worker
from routes.models import Channel, Delivery, Notification, Route, Status
from routes.models.outbox import HEARD_OR_WAITING
from routes.outbox import lanes

Obstacle = tuple[Status, str]
REPLACED = "Something newer had replaced it by the fallback's turn."
UNSUBSCRIBED = Status.SKIPPED, "Its recipient left the list while it waited."


def finish_obstructed(deliveries: Collection[Delivery], now: datetime) -> list[Delivery]:
    """Finishes, without saving, those that may no longer be sent, and gives them."""
    destinations = present_destinations(deliveries)
    orphaned = {delivery.route_id for delivery in deliveries if delivery.route_id and delivery.pk not in destinations}
    gone_routes = _gone(Route, orphaned)
    left = _gone(Recipient, {delivery.recipient_id for delivery in deliveries if delivery.recipient_id})
    stopped = []
    for delivery in deliveries:
        destination = destinations.get(delivery.pk) or _hand_over(delivery)
        unwanted = UNSUBSCRIBED if delivery.recipient_id in left else None
        if obstacle := unwanted or _edited(delivery, destination, gone_routes) or _needless_fallback(delivery):
            lanes.finish(delivery, *obstacle, now)
            stopped.append(delivery)
    return stopped


def _gone(model: type[Route | Recipient], ids: set[int]) -> set[int]:
    return ids and ids.difference(model.objects.filter(pk__in=ids).values_list("pk", flat=True))


def stop_obstructed(team_id: int, among: QuerySet[Delivery]) -> int:
    """Call after an edit, under the outbox lock. One that is being sent is judged when its answer is in."""
    waiting = among.filter(team=team_id, finished_at__isnull=True, lease="")
    stopped = finish_obstructed(list(waiting.select_related("notification")), timezone.now())
    lanes.save_and_move_up(stopped)
    wake_worker()
    return len(stopped)


@prepared
def _channels(ids: Collection[int]) -> QuerySet[Channel]:
    return Channel.objects.filter(pk__in=ids).select_related("destination").defer("destination__config").order_by()


@prepared
def _destinations(ids: Collection[int]) -> QuerySet[Destination]:
    return Destination.objects.filter(pk__in=ids)


def destinations_by_id(ids: Collection[int]) -> dict[int, Destination]:
    return {destination.pk: destination for destination in _destinations(ids)}


def present_destinations(deliveries: Collection[Delivery]) -> dict[int, Destination]:
    """By delivery: where its channel points now, or for one without a channel, its own destination."""
    by_channel = {each.pk: each for each in _channels({each.channel_id for each in deliveries if each.channel_id})}
    direct = destinations_by_id({each.destination_id for each in deliveries if not each.channel_id})
    found = {}
    for delivery in deliveries:
        if delivery.channel_id in by_channel:
            found[delivery.pk] = by_channel[delivery.channel_id].destination
        elif not delivery.channel_id and delivery.destination_id in direct:
            found[delivery.pk] = direct[delivery.destination_id]
    return found


def _about_the_same(delivery: Delivery) -> QuerySet[Delivery]:
    about = delivery.notification
    return Delivery.objects.about(about.subject_kind, about.subject_id or 0).exclude(pk=delivery.pk)


def _hand_over(delivery: Delivery) -> Destination | None:
    """A recovery is queued once for all the routes that share a destination, so it outlives any one of them."""
    if delivery.notification.phase != Phase.CLOSES:
        return None
    told = _about_the_same(delivery).exclude(status=Status.SKIPPED).values("channel_id")
    if not (channel := Channel.objects.filter(pk__in=told, destination=delivery.destination_id).first()):
        return None
    delivery.channel_id, delivery.route_id, delivery.route_name = channel.pk, channel.route_id, channel.route.name
    delivery.save(update_fields=["channel_id", "route_id", "route_name"])
    return channel.destination


def _edited(delivery: Delivery, destination: Destination | None, gone_routes: set[int]) -> Obstacle | None:
    if destination is None:
        if delivery.recipient_id:
            return Status.SKIPPED, "Its mailing list was closed while it waited."
        if delivery.route_id in gone_routes:
            return Status.SKIPPED, "Its route was deleted while it waited."
        return Status.NOT_DELIVERED, "Its channel or destination was deleted while it waited."
    if destination.kind != delivery.kind:
        return Status.SKIPPED, "Its channel became another kind while it waited."
    if (destination.pk, destination.revision) != (delivery.destination_id, delivery.destination_revision):
        return Status.NOT_DELIVERED, "Its address or recipients were changed after it was queued."
    return None


def _needless_fallback(delivery: Delivery) -> Obstacle | None:
    """The reasons for calling on a fallback must still hold when its turn comes."""
    # One that is partly delivered is finished, and an incident that may have been opened must be closed.
    if not delivery.fallback or delivery.reached or KINDS[delivery.kind].tracks_incidents:
        return None
    notification = delivery.notification
    if notification.phase == Phase.CLOSES and notification.subject_id:
        heard = _about_the_same(delivery).filter(HEARD_OR_WAITING, destination_id=delivery.destination_id)
        return None if heard.exists() else (Status.SKIPPED, "This fallback never heard of the alert.")
    ordinary = set(notification.deliveries.filter(fallback=False).values_list("status", flat=True))
    if notification.phase == Phase.TEST or not ordinary:
        return None
    if Status.DELIVERED in ordinary:
        return Status.SKIPPED, "Another channel of the route has delivered it."
    if Notification.objects.filter(order_key=delivery.order_key, pk__gt=notification.pk).exists():
        return Status.SKIPPED, REPLACED
    return None
