"""The worker's job that pages about unverified sources, for the projects that ask for it."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef

from alerts.conditions import UNVERIFIED
from alerts.lifecycle import AT_ONCE
from alerts.models import Alert
from alerts.watching import Observation, close, observe
from pulsvault.accounts.models import Project
from pulsvault.db import locked, update_rows, writing
from pulsvault.worker.jobs import UnhurriedJob
from sources.check import Outcome
from sources.models import Source, SourceQuerySet

BATCH = 200
DOWNTIME = timedelta(minutes=5)  # between two sweeps
SLACK = timedelta(minutes=1)


class UnverifiedSources(UnhurriedJob):
    swept_at = awake_since = AT_ONCE
    every = timedelta(seconds=10)

    def look(self, now: datetime) -> bool:
        if now - self.swept_at > DOWNTIME:
            self.awake_since = now
        alerts = Alert.objects.open().filter(condition=UNVERIFIED)
        paging = Project.objects.filter(alert_on_unverified=True)
        if (turned_off := alerts.exclude(project__in=paging)).exists():
            close(turned_off, "An admin")

        verified = Source.objects.filter(pk__in=alerts.values("source_id")).exclude(unverified_at__lte=now)
        unreported = (
            Source.objects.filter(project__in=paging, unverified_at__lte=now)
            .exclude(excused_until__gt=now)
            .exclude(store__failing=True)  # the store alerts for them all
            .filter(~Exists(alerts.filter(source_id=OuterRef("pk"))))
        )
        has_more = BATCH in (self._tell(verified, now, False), self._tell(unreported, now, True))
        self.swept_at = now
        return has_more

    def _tell(self, sources: SourceQuerySet, now: datetime, unverified: bool) -> int:
        if not (chosen := list(sources.values_list("pk", flat=True)[:BATCH])):
            return 0
        with writing():
            rows = list(locked(sources.filter(pk__in=chosen).defer("config").select_related("project")))
            excused = [source for source in rows if unverified and self._excuse(source, now)]
            update_rows(excused, ["excused_until"])
            observe([_observation(source, unverified) for source in rows if source not in excused])
        return len(chosen)

    def _excuse(self, source: Source, now: datetime) -> bool:
        """While PulsVault was down nothing could be checked or reported, so each source gets one more interval."""
        fair_at = self.awake_since + timedelta(seconds=source.interval_seconds or 0) + SLACK
        # Only once, unless that interval too ended in downtime: frequent restarts must not excuse it for ever.
        had_its_chance = source.excused_until is not None and source.excused_until > self.awake_since
        if now < fair_at and not had_its_chance:
            source.excused_until = fair_at
        elif source.check_class and source.last_outcome != Outcome.INCONCLUSIVE:  # its check is still to come
            source.excused_until = now + SLACK
        else:
            return False
        return True


def _observation(source: Source, unverified: bool) -> Observation:
    inconclusive = source.last_outcome == Outcome.INCONCLUSIVE
    reason = "Its results have been inconclusive" if inconclusive else "No result has been reported"
    error = ": ".join(filter(None, [source.last_reason, source.last_error])) if inconclusive else ""
    return Observation(source.watched(UNVERIFIED), unverified, source.verified_at, reason, error, None)
