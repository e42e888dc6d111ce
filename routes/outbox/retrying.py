"""A person's Retry."""

from django.db.models import Q
from django.utils import timezone

from channels.models import Destination, Recipient
from pulsvault.accounts.access import Actor, Permission
from pulsvault.db import update_rows, writing
from pulsvault.errors import Conflict
from pulsvault.worker.wake import wake_worker
from routes.models import Channel, ChannelTest, Delivery, ManualRetry, Status
from routes.models.outbox import DeliveryQuerySet
from routes.outbox import lanes
from routes.outbox.stopping import present_destinations

_AIM_FIELDS = ["route_name", "channel_name", "kind", "fallback", "destination_id", "destination_revision", "queued_at"]


def retry(actor: Actor, delivery: Delivery) -> None:
    if retry_all(actor, Delivery.objects.filter(pk=delivery.pk)):
        return
    delivery.refresh_from_db()
    if delivery.status != Status.NOT_DELIVERED:
        raise Conflict(f"Only what is Not delivered can be retried. This one is {delivery.get_status_display()}.")
    if not present_destinations([delivery]):
        raise Conflict("Its channel was deleted, so there is nowhere to send it.")
    if delivery.recipient_id and not Recipient.objects.filter(pk=delivery.recipient_id).exists():
        raise Conflict("Its recipient has left the list.")
    raise Conflict("A newer notification has replaced this one.")


def of_destination(destination: Destination) -> DeliveryQuerySet:
    """By channel, so that it includes what stopped when a channel was pointed here."""
    direct = Q(channel_id__isnull=True, destination_id=destination.pk)
    return Delivery.objects.filter(direct | Q(channel_id__in=destination.channels.values("pk")))


def retry_all(actor: Actor, deliveries: DeliveryQuerySet) -> int:
    """Queues again those that the actor can see and that can be retried, and says how many."""
    actor.require(Permission.RESPOND)
    with writing():
        lanes.lock_outbox([actor.team.pk])
        now = timezone.now()
        retryable = list(deliveries.visible_to(actor).retryable().order_by("pk"))
        destinations = present_destinations(retryable)
        channels = Channel.objects.filter(route__team=actor.team).select_related("route", "destination").in_bulk()
        once = {(each.notification_id, destinations[each.pk]): each for each in retryable}
        retried = [
            lanes.aim(each, channels.get(each.channel_id) or destinations[each.pk], now) for each in once.values()
        ]
        lanes.join(retried, now)
        update_rows(retried, [*_AIM_FIELDS, *lanes.PROGRESS_FIELDS])
        ManualRetry.objects.bulk_create(ManualRetry(delivery=d, actor=actor.email, created_at=now) for d in retried)
        _follow_with_tests(actor, destinations={each.pk: destinations[each.pk] for each in retried})
        wake_worker()
    return len(retried)


def _follow_with_tests(actor: Actor, destinations: dict[int, Destination]) -> None:
    """A test that is retried proves the address that it goes to now, and no other."""
    for test in ChannelTest.objects.filter(channel__route__team=actor.team).select_related("channel"):
        if destination := destinations.get(test.delivery_id):
            identity = destination.settings.test_identity() or ""
            if test.channel.destination_id == destination.pk:
                test.destination_id, test.destination_revision = destination.pk, destination.revision
                test.identity = identity
                test.save()
            elif not identity or identity != test.identity:
                test.delete()
