"""Pruning results, and erasing the history of what has been deleted."""

from datetime import datetime, timedelta

from django.apps import apps
from django.conf import settings
from django.db.models import OuterRef, Subquery, Value
from django.db.models.functions import Coalesce, Greatest

from pulsvault.db import locked, writing
from pulsvault.retention import Pruner, Steps, batches, erase, prune, sift
from sources.models import Day, Leftover, Result, Source

NEWEST_KEPT = 100  # whatever their age, so that the page and the alert of a monthly job do not go blank
DAYS_KEPT = timedelta(days=400)
SOURCES_PER_STEP = 100


class ResultPruner(Pruner):
    def sweep(self, now: datetime) -> Steps:
        """Source by source, since that is how results are indexed."""
        cutoff = now - timedelta(settings.RESULT_DAYS)
        for page in batches(Source.objects.all(), size=SOURCES_PER_STEP):
            for source_id, oldest_kept in _with_old_results([pk for pk, _ in page], cutoff):
                yield from _prune_results(source_id, min(cutoff, oldest_kept), cutoff)
            if len(page) == SOURCES_PER_STEP:
                yield
        yield from sift(Day.objects.filter(day__lt=min(now - DAYS_KEPT, cutoff).date()))


def _with_old_results(source_ids: list[int], cutoff: datetime) -> list[tuple[int, datetime]]:
    """Each with the time of the oldest among its newest."""
    times = Result.objects.filter(source=OuterRef("pk")).values("observed_at")
    oldest = Subquery(times.order_by("observed_at")[:1])
    oldest_kept = Subquery(times.order_by("-observed_at")[NEWEST_KEPT - 1 : NEWEST_KEPT])
    aged = Source.objects.filter(pk__in=source_ids).alias(oldest=oldest).filter(oldest__lt=cutoff)
    return [(pk, kept) for pk, first, kept in aged.values_list("pk", oldest, oldest_kept) if kept and first < kept]


def _prune_results(source_id: int, before: datetime, cutoff: datetime) -> Steps:
    for batch in batches(Result.objects.filter(source=source_id, observed_at__lt=before), "observed_at", "reported_at"):
        # One that a client dated ahead stays until that date is old too, or new results would pass for repeats.
        old = {pk: reported_at for pk, _, reported_at in batch if not reported_at or reported_at < cutoff}
        latest = max(filter(None, old.values()), default=None)
        if old:
            with writing():
                if not latest or _note_pruned(source_id, latest):
                    erase(Result, old)
        yield


def _note_pruned(source_id: int, reported_at: datetime) -> bool:
    """False if the source is in use just now. Its lock keeps this apart from the search for repeats."""
    free = locked(Source.objects.filter(pk=source_id), skip_locked=True)
    later = Greatest(Coalesce("pruned_through", Value(reported_at)), Value(reported_at))
    return bool(Source.objects.filter(pk__in=free.values("pk")).update(pruned_through=later))


class LeftoverEraser(Pruner):
    every = timedelta(seconds=30)

    def sweep(self, now: datetime) -> Steps:
        for batch in batches(Leftover.objects.all(), "pk", "model", "field", "owner_id"):
            for pk, _, label, field, owner_id in batch:
                model = apps.get_model(label)
                rows = model._default_manager.filter(**{field: owner_id})
                yield from prune(rows, str(model._meta.get_latest_by))
                if not rows.exists():  # or another worker holds some, and may yet die
                    erase(Leftover, [pk])
                yield
