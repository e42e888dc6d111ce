"""The worker's job that deletes what instant sources no longer need."""

from datetime import datetime, timedelta

from pulsvault.retention import Pruner, Steps, prune, sift
from sources.instant.events import REMEMBERED_FOR
from sources.instant.metrics import MAX_DAYS
from sources.instant.models import OPEN_STAGES, DailyCount, Happening, Seen, Subscription, Target

KEPT = timedelta(days=MAX_DAYS)
ENDED_KEPT = timedelta(days=30)


class Sweeper(Pruner):
    def sweep(self, now: datetime) -> Steps:
        yield from sift(Happening.objects.filter(at__lt=now - KEPT, mode=""), up_to=("at", now - KEPT))
        yield from sift(DailyCount.objects.filter(day__lt=(now - KEPT).date()))
        yield from sift(Subscription.objects.filter(ended_at__lt=now - ENDED_KEPT).exclude(stage__in=OPEN_STAGES))
        # What can be polled is forgotten by the poll, which knows that it will not list it again.
        cutoff = now - REMEMBERED_FOR
        for pk in list(Target.objects.filter(instant__can_poll=False).values_list("pk", flat=True)):
            yield from prune(Seen.objects.filter(target=pk, seen_at__lt=cutoff), "seen_at", seen_at__lt=cutoff)
            yield
