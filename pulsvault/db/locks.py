"""Taking turns to write."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist
from django.db import (
    InterfaceError,
    InternalError,
    OperationalError,
    connection,
    models,
    transaction,
)
from django.http import Http404

M = TypeVar("M", bound=models.Model)

# The database is away, locked, full or read-only, which PostgreSQL reports as an internal error.
UNAVAILABLE = (OperationalError, InterfaceError, InternalError)
# A frozen or cut-off machine loses its locks after 10 s, and nobody waits for one longer than on SQLite.
_PATIENCE = "SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL lock_timeout = '20s'"
_has_the_turn = ContextVar("has_the_turn", default=False)
# The worker waits for one other writer at most, so that a storm of results does not hold up the sending.
writes_first = ContextVar("writes_first", default=False)


@contextmanager
def file_lock(name: str) -> Iterator[None]:
    """Excludes the other threads and processes of this machine. The kernel frees it when its holder dies."""
    try:
        descriptor = os.open(f"{settings.DATA_DIR}/{name}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
    except OSError as error:
        raise OperationalError(f"cannot write to {settings.DATA_DIR}: {error.strerror}") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def write_turn() -> Iterator[None]:
    """On SQLite, a turn as the only writer. Around several transactions, it saves queueing again for each."""
    if connection.vendor != "sqlite" or _has_the_turn.get():
        yield
        return
    # SQLite's own waiting is a sleep of up to 100 ms between tries, in which a busy web process
    # starves the sender. A file lock hands over the moment that it is free.
    with ExitStack() as held:
        if not writes_first.get():
            held.enter_context(file_lock("queue"))
        # Whoever waits is next, so a busy worker cannot take the lock again ahead of them.
        with file_lock("turn"):
            held.enter_context(file_lock("write"))
        held.callback(_has_the_turn.reset, _has_the_turn.set(True))
        yield


@contextmanager
def writing() -> Iterator[None]:
    """A transaction that writes. Keep it short, and make no network call inside it."""
    if connection.in_atomic_block:
        with transaction.atomic():
            yield
        return
    with write_turn(), transaction.atomic():
        if connection.vendor != "sqlite":
            with connection.cursor() as cursor:
                cursor.execute(_PATIENCE)
        yield


def locked(rows: models.QuerySet[M], *, skip_locked: bool = False) -> models.QuerySet[M]:
    """Locks rows on PostgreSQL, in id order so that two writers cannot deadlock. SQLite has one writer."""
    return rows.select_for_update(of=["self"], no_key=True, skip_locked=skip_locked).order_by("pk")


def relock(row: M) -> None:
    """Locks the row and reads it afresh. Call inside `writing()`."""
    try:
        row.refresh_from_db(from_queryset=locked(type(row)._default_manager.all()))
    except ObjectDoesNotExist:
        raise Http404("Someone has just deleted this.") from None
