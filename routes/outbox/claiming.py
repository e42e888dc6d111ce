"""Choosing what to send next, and leasing it."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Min, QuerySet
from django.utils import timezone

from channels.kind import Kind
from channels.message import Message, Phase
from channels.models import Destination, Recipient
from pulsvault.db import prepared, update_rows, writing
from pulsvault.worker.jobs import LEASE
from routes.models import Delivery
from routes.outbox import digest, lanes
from routes.outbox.stopping import destinations_by_id, finish_obstructed

FIRST_CAP, HIGHEST_CAP = 2, 64
LIST_CAP = 2  # connections to the mail server, which must have some left for alerts
# Threads that only a destination with nothing in flight may take, so that hanging ones cannot fill the pool.
RESERVED_THREADS = 128
NEVER_MERGED = (Phase.TEST, Phase.FORWARDED)
LOOK_AGAIN = timedelta(milliseconds=20)


@dataclass
class Send:
    """One message on its way: a single delivery, or a digest of many."""

    destination: Destination
    deliveries: list[Delivery]
    lease: str
    claimed_at: datetime
    recipient: Recipient | None = None

    @property
    def settings(self) -> Kind:
        return (self.recipient or self.destination).settings

    def message(self) -> Message:
        message = self.deliveries[0].message() if len(self.deliveries) == 1 else digest.digest(self.deliveries)
        return self.recipient.personalised(message) if self.recipient else message


class Caps:
    """How many sends a destination may have in flight. It starts low and rises as the receiver accepts."""

    def __init__(self) -> None:
        self.in_flight: Counter[int] = Counter()
        self._cap: dict[int, int] = {}

    def room(self, destination_id: int, destination: Destination | None, free_threads: int) -> int:
        cap = self._cap.get(destination_id, FIRST_CAP)
        if destination and destination.pace:
            cap = LIST_CAP if destination.is_list else 1
        busy = self.in_flight[destination_id]
        return min(cap - busy, max(free_threads - RESERVED_THREADS, 0 if busy else 1), free_threads)

    def release(self, destination_id: int, *, accepted: bool) -> None:
        self.in_flight[destination_id] -= 1
        cap = self._cap.get(destination_id, FIRST_CAP)
        self._cap[destination_id] = min(cap + 1, HIGHEST_CAP) if accepted else max(cap // 2, FIRST_CAP)


def claim(caps: Caps, free_threads: int) -> tuple[list[Send], datetime | None]:
    """Leases what is due, and says when to look again. While nothing is due it only reads."""
    now = timezone.now()
    ready, later = {}, []
    for team_id, destination_id, destination, starts in _first_due():
        if starts > now:
            later.append(starts)
        elif caps.room(destination_id, destination, free_threads) > 0:
            ready[destination_id] = team_id
    if not ready:
        return [], min(later, default=None)

    sends: list[Send] = []
    with writing():
        lanes.lock_outbox(ready.values())
        now = timezone.now()
        destinations = destinations_by_id(ready.keys())
        lists = {pk for pk, each in destinations.items() if each.is_list}
        # The quiet ones first, and mailing lists last.
        for destination_id in sorted(ready, key=lambda each: (each in lists, caps.in_flight[each])):
            destination = destinations.get(destination_id)
            if (room := caps.room(destination_id, destination, free_threads - len(sends))) > 0:
                sends += _claim_for(ready[destination_id], destination_id, destination, room, now)
    caps.in_flight.update(send.destination.pk for send in sends)
    return sends, now + LOOK_AGAIN


@prepared
def _earliest() -> "QuerySet[Delivery, Any]":
    return Delivery.objects.filter(due_at__isnull=False).values_list("team", "destination_id").annotate(Min("due_at"))


@prepared
def _paces(destination_ids: Collection[int]) -> QuerySet[Destination]:
    return Destination.objects.filter(pk__in=destination_ids).only("kind", "is_list", "ready_at")


@prepared
def _due(team_id: int, destination_id: int, now: datetime, *, most: int) -> QuerySet[Delivery]:
    due = Delivery.objects.filter(team=team_id, destination_id=destination_id, due_at__lte=now)
    return due.select_related("notification").order_by("due_at", "pk")[:most]


def _first_due() -> Iterator[tuple[int, int, Destination | None, datetime]]:
    """For each destination with work: its team, its id, itself unless it is deleted, and when it can start."""
    earliest = _earliest()
    known = {destination.pk: destination for destination in _paces([row[1] for row in earliest])}
    for team_id, destination_id, due_at in earliest:
        destination = known.get(destination_id)
        ready_at = destination.ready_at if destination else None
        yield team_id, destination_id, destination, max(due_at, ready_at or due_at)


def _claim_for(
    team_id: int, destination_id: int, destination: Destination | None, room: int, now: datetime
) -> list[Send]:
    if destination and destination.ready_at and destination.ready_at > now:
        return []
    merges = destination is not None and destination.takes_digests
    heads = _due(team_id, destination_id, now, most=digest.MOST_SOURCES if merges else room)
    lanes.save_and_move_up(finish_obstructed(heads, now))
    heads = [delivery for delivery in heads if not delivery.finished_at]
    if destination is None or not heads:
        return []

    groups = [[delivery] for delivery in heads[:room]]
    if (
        merges
        and heads[0].notification.phase not in NEVER_MERGED
        and len(storm := _storm(heads, now)) > digest.MORE_THAN
    ):
        groups = [storm]
    lease = secrets.token_hex(8)
    leased = [delivery for group in groups for delivery in group]
    for delivery in leased:
        delivery.lease, delivery.may_try_early = lease, False
        # Those behind the head of a lane stay out of the due index.
        delivery.due_at = now + LEASE if delivery.due_at else None
    update_rows(leased, ["lease", "due_at", "may_try_early"])
    _keep_pace(destination, len(groups), now)
    recipients = Recipient.objects.in_bulk([each.recipient_id for each in leased]) if destination.is_list else {}
    return [Send(destination, group, lease, now, recipients.get(group[0].recipient_id)) for group in groups]


def _storm(heads: list[Delivery], now: datetime) -> list[Delivery]:
    """Those heads that may be merged, and all that wait behind them."""
    heads = [delivery for delivery in heads if delivery.notification.phase not in NEVER_MERGED]
    behind = Delivery.objects.waiting().filter(
        destination_id=heads[0].destination_id,
        order_key__in=[head.order_key for head in heads],
        due_at__isnull=True,
    )
    followers = list(behind.select_related("notification"))
    lanes.save_and_move_up(finish_obstructed(followers, now))
    return heads + [delivery for delivery in followers if not delivery.finished_at]


def _keep_pace(destination: Destination, messages: int, now: datetime) -> None:
    """A token bucket in two columns: the clock runs ahead by one step per message, and may lead by a burst."""
    if pace := destination.pace:
        step = timedelta(seconds=pace.seconds)
        destination.pace_clock = max(destination.pace_clock or now, now) + step * messages
        destination.ready_at = destination.pace_clock - step * (pace.burst - 1)
        destination.save(update_fields=["pace_clock", "ready_at"])
