"""What an answer means for a delivery: the retry schedule, pauses, early tries and the log."""

import logging
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from channels.message import Phase
from channels.models import Destination
from channels.outcome import Outcome, Verdict
from pulsvault.db import insert_rows, new_row, prepared, update_rows, writing
from routes.models import Attempt, Delivery, Status
from routes.monitoring import count_attempts
from routes.outbox import lanes
from routes.outbox.claiming import Send
from routes.outbox.stopping import finish_obstructed

SHORTEST_PAUSE, LONGEST_PAUSE = 1.0, 3600.0
THROTTLED_AT_MOST = timedelta(days=1)
logger = logging.getLogger(__name__)


def record(answered: Sequence[tuple[Send, Outcome]]) -> None:
    with writing():
        lanes.lock_outbox(send.destination.team_id for send, _ in answered)
        now = timezone.now()
        stored = {row.pk: row for row in _stored([each.pk for send, _ in answered for each in send.deliveries])}
        changed, attempts = [], []
        for send, outcome in answered:
            for delivery in _still_ours(send, stored):
                _apply(delivery, send, outcome, now)
                changed.append(delivery)
                attempts.append(_attempt(delivery, outcome, now))
        finish_obstructed([delivery for delivery in changed if not delivery.finished_at], now)
        lanes.save_and_move_up(changed)
        _follow_up(answered, now)
        _write_log(attempts)
        count_attempts(changed)


@prepared
def _stored(ids: Collection[int]) -> QuerySet[Delivery]:
    return Delivery.objects.filter(pk__in=ids)


def _still_ours(send: Send, stored: dict[int, Delivery]) -> list[Delivery]:
    """The fence: once a lease has passed to another sender, what this one saw changes nothing."""
    rows = []
    for delivery in send.deliveries:
        if (row := stored.get(delivery.pk)) and row.lease == send.lease:
            row.notification = delivery.notification
            rows.append(row)
    heads = {row.lane for row in rows if row.due_at}
    return [row for row in rows if row.lane in heads]


def _pause(outcome: Outcome) -> timedelta:
    asked = settings.RETRY_DELAYS[0] if outcome.pause_seconds is None else outcome.pause_seconds
    return timedelta(seconds=min(LONGEST_PAUSE, max(SHORTEST_PAUSE, asked)))


def _apply(delivery: Delivery, send: Send, outcome: Outcome, now: datetime) -> None:
    delivery.attempts += 1
    delivery.in_digest = len(send.deliveries) > 1
    delivery.reached = sorted({*(delivery.reached or ()), *outcome.reached}) or None
    delivery.status, delivery.error, delivery.lease, delivery.due_at = (
        Status.RETRYING,
        outcome.error,
        "",
        None,
    )
    if outcome.verdict is Verdict.DELIVERED:
        lanes.finish(delivery, Status.DELIVERED, "", now)
        delivery.reached = None
    elif outcome.verdict is Verdict.PERMANENT:
        lanes.finish(delivery, Status.NOT_DELIVERED, outcome.error, now)
    elif outcome.verdict is Verdict.THROTTLED:
        delivery.next_attempt_at = now + _pause(outcome)
    elif delivery.reached and _holds_up_newer(delivery, send):
        lanes.finish(delivery, Status.NOT_DELIVERED, f"{outcome.error}. A newer notification could not wait.", now)
    elif delivery.next_attempt_at <= send.claimed_at:  # an early try leaves the schedule as it was
        _schedule_next(delivery, send.settings.quick_delays(), now)


def _holds_up_newer(delivery: Delivery, send: Send) -> bool:
    """One full mailbox must not keep the other recipients from the escalation for hours."""
    lane = Delivery.objects.waiting().filter(destination_id=delivery.destination_id, order_key=delivery.order_key)
    return delivery.notification.phase != Phase.FORWARDED and lane.exclude(lease=send.lease).exists()


def _schedule_next(delivery: Delivery, quick_delays: list[float], now: datetime) -> None:
    delays = [*quick_delays, *settings.RETRY_DELAYS]
    if delivery.failures >= len(delays):
        reason = f"Gave up after {delivery.attempts} attempts. The last: {delivery.error}"
        lanes.finish(delivery, Status.NOT_DELIVERED, reason, now)
    else:
        delivery.next_attempt_at = now + timedelta(seconds=delays[delivery.failures])
        delivery.may_try_early = delivery.failures >= len(quick_delays)
        delivery.failures += 1


def _follow_up(answered: Sequence[tuple[Send, Outcome]], now: datetime) -> None:
    """What an answer says about the destination as a whole."""
    for send, outcome in answered:
        # An answer from the old address says nothing about the new one.
        unedited = {"pk": send.destination.pk, "revision": send.destination.revision}
        if outcome.verdict is Verdict.THROTTLED or outcome.pause_seconds is not None:
            until = now + _pause(outcome)
            Destination.objects.filter(**unedited).exclude(ready_at__gt=until).update(ready_at=until)
        if outcome.verdict is Verdict.THROTTLED:
            _give_up_on_throttled(send.destination, outcome, now)
        if outcome.moved and (destination := Destination.objects.filter(**unedited).first()):
            destination.config |= outcome.moved
            destination.save(update_fields=["config"])
    accepting = {send.destination for send, outcome in answered if outcome.verdict is Verdict.DELIVERED}
    early = _may_try_early({each.team_id for each in accepting}, {each.pk for each in accepting}, now)
    for delivery in early:
        delivery.due_at, delivery.may_try_early = now, False
    update_rows(early, ["due_at", "may_try_early"])


@prepared
def _may_try_early(team_ids: Collection[int], destination_ids: Collection[int], now: datetime) -> QuerySet[Delivery]:
    later = Delivery.objects.filter(team__in=team_ids, destination_id__in=destination_ids, due_at__gt=now)
    return later.filter(may_try_early=True).only("pk")


def _give_up_on_throttled(destination: Destination, outcome: Outcome, now: datetime) -> None:
    waiting = Delivery.objects.waiting().filter(destination_id=destination.pk, lease="")
    if expired := list(waiting.filter(queued_at__lte=now - THROTTLED_AT_MOST)):
        for delivery in expired:
            lanes.finish(delivery, Status.NOT_DELIVERED, f"Still throttled after a day: {outcome.error}", now)
        lanes.save_and_move_up(expired)


def _attempt(delivery: Delivery, outcome: Outcome, now: datetime) -> Attempt:
    return new_row(
        Attempt,
        delivery_id=delivery.pk,
        team_id=delivery.team_id,
        project_id=delivery.project_id,
        channel_id=delivery.channel_id,
        event_type=delivery.notification.event_type,
        kind=delivery.kind,
        number=delivery.attempts,
        status=Attempt.Result.SENT if outcome.verdict is Verdict.DELIVERED else Attempt.Result.FAILED,
        error=outcome.error,
        created_at=now,
    )


def _write_log(attempts: list[Attempt]) -> None:
    """Losing a log row is better than losing the outcome and sending again."""
    try:
        with transaction.atomic():
            insert_rows(attempts)
    except DatabaseError as error:
        logger.error("The delivery log could not be written: %s", type(error).__name__)
