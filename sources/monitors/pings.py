"""Heartbeat monitors at work: pings that arrive, and pings that do not."""

import secrets
from datetime import datetime, timedelta

from django.http import Http404
from django.utils import timezone

from pulsvault.accounts.access import Actor, Permission
from pulsvault.accounts.tokens import digest
from pulsvault.db import locked, update_rows, writing
from pulsvault.monitoring import listening
from pulsvault.rates import Ceiling
from pulsvault.wording import dated, span
from pulsvault.worker.jobs import Job
from sources import history
from sources.check import Outcome
from sources.models import Result, Source
from sources.monitors.heartbeat import Heartbeat
from sources.monitors.models import PingAddress

BATCH = 200
DOWNTIME = timedelta(seconds=30)  # anything shorter is a restart
AROUND = timedelta(minutes=1)
MOST_EXCUSES = 3  # or a restart at the same time each day would hide a dead job for ever
TIMES = ["expected_at", "due_at", "started_at", "excuses"]
PINGS = Ceiling("pings to one address")


def _schedule(address: PingAddress) -> Heartbeat:
    return Heartbeat.load(address.schedule)


def _expect_next(address: PingAddress, after: datetime) -> None:
    schedule = _schedule(address)
    address.expected_at, address.started_at = schedule.expected_after(after), None
    address.due_at = address.expected_at + schedule.grace


def follow_settings(source: Source) -> None:
    """After a save. The clock starts at once, since a job that was never set up is a silent failure too."""
    address = PingAddress.objects.filter(source=source).first() or _with_new_token(PingAddress(source=source))
    keeps_its_runs = address.schedule | {"grace_seconds": 0} == source.config | {"grace_seconds": 0}
    address.schedule = source.config
    if keeps_its_runs and address.expected_at:
        address.due_at = (address.started_at or address.expected_at) + _schedule(address).grace
    else:
        _expect_next(address, timezone.now())
    if not source.enabled:
        address.expected_at = address.due_at = None
    address.save()


def renew_address(actor: Actor, address: PingAddress) -> None:
    actor.require(Permission.MANAGE)
    with writing():
        _with_new_token(address).save(update_fields=["secret", "digest"])


def _with_new_token(address: PingAddress) -> PingAddress:
    token = secrets.token_hex(20)
    address.secret, address.digest = {"token": token}, digest(token)
    return address


def _lock(source_ids: list[int]) -> list[PingAddress]:
    sources = {
        each.pk: each for each in locked(Source.objects.filter(pk__in=source_ids).select_related("project__team"))
    }
    addresses = list(PingAddress.objects.filter(source__in=sources).defer("secret"))
    for address in addresses:
        address.source = sources[address.source_id]
    return addresses


def receive(token: str, *, starts: bool = False, failure: str | None = None, changes_nothing: bool = False) -> None:
    source_ids = list(PingAddress.objects.filter(digest=digest(token)).values_list("source", flat=True))
    if not source_ids:
        raise Http404
    PINGS.take(source_ids[0])
    if changes_nothing:
        return
    with writing():
        for address in _lock(source_ids):
            if address.due_at is None:
                continue
            now = timezone.now()
            if starts:
                address.started_at = address.started_at or now
                address.due_at = address.started_at + _schedule(address).grace
            else:
                took = now - address.started_at if address.started_at else None
                history.record([_pinged(address.source, failure, took, now)])
                address.excuses = 0
                _expect_next(address, now)
            address.save(update_fields=TIMES)


def _pinged(source: Source, failure: str | None, took: timedelta | None, now: datetime) -> Result:
    outcome, reason = (
        (Outcome.OK, "The job pinged") if failure is None else (Outcome.FAILED, "The job reported a failure")
    )
    latency_ms = None if took is None else min(int(took.total_seconds() * 1000), 2**31 - 1)
    return Result(
        source=source, outcome=outcome, reason=reason, error=failure or "", latency_ms=latency_ms, observed_at=now
    )


def _all_pings_were_taken() -> bool:
    web = listening.present()
    return not (web and web.away_from) and not listening.is_away()


class MissedPings(Job):
    def step(self) -> datetime | None:
        now = timezone.now()
        if listening.is_away():
            return None  # no ping can arrive
        if not _all_pings_were_taken():
            _excuse_downtime(now)
        timed = PingAddress.objects.filter(due_at__isnull=False).order_by("due_at")
        first = timed.values_list("due_at", flat=True).first()
        if first is None or first > now:
            return first
        with writing():
            if not _all_pings_were_taken():  # the lock was long in coming, and pings waited for it too
                return now
            addresses = _lock(list(timed.filter(due_at__lte=now).values_list("source", flat=True)[:BATCH]))
            missed = [address for address in addresses if address.due_at and address.due_at <= now]
            history.record([_missed(address, now) for address in missed])
            for address in missed:
                _expect_next(address, max(now - _schedule(address).grace, address.expected_at or now))
            update_rows(missed, TIMES)
        return now


def _missed(address: PingAddress, now: datetime) -> Result:
    zone, grace = address.source.project.team.zone, span(_schedule(address).grace)
    if address.started_at:
        reason, error = "The job started and did not finish", f"It started at {dated(address.started_at, zone)}"
    else:
        reason, error = "The job did not ping", f"It was due at {dated(address.expected_at or now, zone)}"
    return Result(
        source=address.source,
        outcome=Outcome.FAILED,
        reason=reason,
        error=f"{error}, with {grace} of grace",
        observed_at=now,
    )


def _may_have_pinged(address: PingAddress, away_from: datetime, away_until: datetime) -> bool:
    if not (address.due_at and (expected_at := address.started_at or address.expected_at)):
        return False
    if away_until - away_from <= DOWNTIME:
        return away_from - AROUND <= expected_at <= away_until
    return expected_at - AROUND <= away_until


def _excuse_downtime(now: datetime) -> None:
    """A ping may have been sent while PulsVault was away. Its job then gets one more run, which its history shows."""
    with writing():
        web = listening.present(lock=True)
        if not (web and web.away_from and web.away_until):
            return  # another worker was first
        away = web.away_from, web.away_until
        watched = PingAddress.objects.filter(due_at__isnull=False, excuses__lt=MOST_EXCUSES).defer("secret")
        source_ids = [address.source_id for address in watched if _may_have_pinged(address, *away)]
        excused = [address for address in _lock(source_ids) if _may_have_pinged(address, *away)]
        for address in excused:
            address.excuses += 1
            _expect_next(address, now)
        update_rows(excused, TIMES)
        why = {"outcome": Outcome.INCONCLUSIVE, "reason": "PulsVault was away when a ping may have come"}
        history.record([Result(source=address.source, observed_at=now, **why) for address in excused])
        web.away_from = web.away_until = None
        update_rows([web], ["away_from", "away_until"])
