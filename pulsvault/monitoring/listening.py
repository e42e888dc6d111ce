"""Web processes note that they are there, so that a ping that could not have arrived is not called missed."""

import threading
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from pulsvault.db import locked, prepared, update_rows, writing
from pulsvault.monitoring.models import WebPresence

AWAY_AFTER = timedelta(seconds=12)  # two beats and a little

turned_a_ping_away = threading.Event()  # in this process, since its last beat


@prepared
def _row(*, lock: bool) -> QuerySet[WebPresence]:
    return locked(WebPresence.objects.all()) if lock else WebPresence.objects.all()


def present(*, lock: bool = False) -> WebPresence | None:
    """None until a web process has run."""
    return next(iter(_row(lock=lock)), None)


def is_away(longer_than: timedelta = AWAY_AFTER) -> bool:
    row = present()
    return bool(row and timezone.now() - row.beat_at > longer_than)


def beat(*, after_a_gap: bool = False) -> None:
    with writing():
        row, now = present(lock=True), timezone.now()
        if row is None:
            WebPresence.objects.get_or_create(pk=1, defaults={"beat_at": now})
            return
        if after_a_gap or now - row.beat_at > AWAY_AFTER:
            row.away_from, row.away_until = row.away_from or row.beat_at, now
        row.beat_at = now
        update_rows([row], ["beat_at", "away_from", "away_until"])
