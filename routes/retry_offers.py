"""What the pages offer to retry, for each destination."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Exists, F, OuterRef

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
        older = failed.order_by().filter(pk__lte=edge)
        channels = Channel.objects.filter(Exists(older.filter(channel_id=OuterRef("pk"))), route__team=actor.team)
        without_a_channel = older.filter(channel_id=None).values_list("destination_id", flat=True).distinct()
        for pk in (*channels.values_list("destination", flat=True), *without_a_channel):
            offers[pk].has_older = True
    return offers
