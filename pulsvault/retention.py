"""Deleting what has grown old, in steps so short that no check or send notices."""

from abc import abstractmethod
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.models import Model, QuerySet
from django.utils import timezone

from pulsvault.accounts.models import Invitation
from pulsvault.db import locked, writing
from pulsvault.worker.jobs import Job

BATCH = 150  # rows deleted in one step
WINDOW = 2000  # rows looked through in one step
AFTER_A_FAULT = timedelta(minutes=1)
EXPIRED_INVITATION_KEPT = timedelta(days=30)  # the Members page says meanwhile that it needs sending again

Steps = Iterator[None]  # each `yield` leaves the loop to the other jobs


class Pruner(Job):
    """Sweeps when the worker starts, and again `every` so often. In between it makes no query."""

    every = timedelta(hours=1)
    breather = 0.05  # so that most alerts pass between two steps
    _steps: Steps | None = None
    _rest: tuple[datetime, datetime] | None = None

    @abstractmethod
    def sweep(self, now: datetime) -> Steps: ...

    def step(self) -> datetime | None:
        now = timezone.now()
        if self._rest and self._rest[0] <= now < self._rest[1]:
            return None
        steps, self._steps, self._rest = self._steps or self.sweep(now), None, (now, now + AFTER_A_FAULT)
        for _ in steps:
            self._steps, self._rest = steps, None
            return now
        self._rest = now, now + self.every
        return None


def batches(rows: QuerySet[Any], key: str = "pk", *more: str, size: int = BATCH) -> Iterator[list[tuple[Any, ...]]]:
    """Of (pk, key, *more), in the order of `key`, which an index must give.

    Each starts where the last one ended, so nothing is passed twice: neither rows that stay nor dead ones.
    """
    ahead = ordered = rows.order_by(key, "pk").values_list("pk", key, *more)
    while batch := list(ahead[:size]):
        yield batch
        if len(batch) < size:
            return
        pk, value = batch[-1][:2]
        ahead = ordered.filter(**{f"{key}__gte": value}).exclude(**{key: value}, pk__lte=pk)


def erase(model: type[Model], ids: Collection[object], **still: object) -> None:
    """Rows that someone holds are left for the next sweep, so workers wait for nobody and cannot deadlock."""
    rows = model._default_manager.all()
    free = locked(rows.filter(pk__in=ids, **still), skip_locked=True)
    doomed = rows.filter(pk__in=free.values("pk"))
    with writing():
        doomed.delete()


def prune(rows: QuerySet[Any], key: str = "pk", *, size: int = BATCH, **still: object) -> Steps:
    """Deletes rows that an index finds. `still` is checked again under the lock, for rows that can be revived."""
    for batch in batches(rows, key, size=size):
        erase(rows.model, [pk for pk, _ in batch], **still)
        yield


def sift(rows: QuerySet[Any], *, up_to: tuple[str, datetime] | None = None, size: int = BATCH) -> Steps:
    """Deletes rows that no index finds, by looking through the table in the order of its ids.

    If the rows are made in the order of a time field, `up_to` names it and the time at which to stop looking.
    """
    field, cutoff = up_to or ("pk", None)
    table, after = rows.model._default_manager.order_by("pk").values_list("pk", field), 0
    while edge := table.filter(pk__gt=after)[WINDOW - 1 :].first():
        yield from prune(rows.filter(pk__gt=after, pk__lte=edge[0]), size=size)
        if cutoff and cutoff <= edge[1] <= timezone.now():  # a time from a wrong clock must not end every sweep
            return
        after = edge[0]
        yield
    yield from prune(rows.filter(pk__gt=after), size=size)


class SignInPruner(Pruner):
    """Sessions, invitations and rate limits that have run out."""

    def sweep(self, now: datetime) -> Steps:
        yield from prune(Session.objects.filter(expire_date__lt=now), "expire_date")
        long_expired: dict[str, Any] = {"expires_at__lt": now - EXPIRED_INVITATION_KEPT}
        yield from prune(Invitation.objects.filter(**long_expired), **long_expired)
        yield from _prune_cache(now)


def _prune_cache(now: datetime) -> Steps:
    """In SQL, since the cache has no model. Django itself clears it only once it is full."""
    caches: dict[str, Any] = settings.CACHES
    table, moment = caches["default"]["LOCATION"], [connection.ops.adapt_datetimefield_value(now)]
    expired = f"SELECT cache_key FROM {table} WHERE expires < %s LIMIT {BATCH}"
    free = f"{expired} FOR UPDATE SKIP LOCKED" if connection.features.has_select_for_update else expired
    while True:
        with connection.cursor() as cursor:
            cursor.execute(expired, moment)
            if not cursor.fetchall():
                return
            with writing():
                cursor.execute(f"DELETE FROM {table} WHERE cache_key IN ({free})", moment)
                if not cursor.rowcount:
                    return
        yield
