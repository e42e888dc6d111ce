"""What the pages offer to retry, for each destination."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import F

from pulsvault.accounts.access import Actor
from routes.models import Channel, Delivery, Status

# Failures are kept for ever, and each takes several look-ups to tell whether it can still be retried.
EXAMINED = 500


@dataclass
class Offer:
    number: int = 0
    has_older: bool = False  # failures that were not examined, which its Retry takes too


def retry_offers(actor: Actor) -> dict[int, Offer]:
    offers: dict[int, Offer] = defaultdict(Offer)
    failed = Delivery.objects.visible_to(actor).filter(status=Status.NOT_DELIVERED).order_by("-pk")
    # Not filtered by `can_retry`, for which PostgreSQL reads every notification.
    for pk, can_retry in failed.with_can_retry().values_list(F("present_destination_id"), F("can_retry"))[:EXAMINED]:
        offers[pk].number += can_retry
    if edge := failed.values_list("pk", flat=True)[EXAMINED:].first():
        pointed_at = dict(Channel.objects.filter(route__team=actor.team).values_list("pk", "destination"))
        older = Delivery.objects.filter(team=actor.team, status=Status.NOT_DELIVERED, pk__lte=edge)
        for channel_id, destination_id in older.values_list("channel_id", "destination_id").distinct():
            offers[pointed_at.get(channel_id, 0) if channel_id else destination_id].has_older = True
    return offers
