from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from django.db import models
from django.db.models import Q
from django.utils import timezone

from alerts.maintenance import occurrences
from alerts.maintenance.occurrences import Occurrence
from pulsvault.accounts.access import Actor
from pulsvault.accounts.models import Project

PREVIEWED = 4
CURRENT, PAST = Q(wake_at__isnull=False), Q(wake_at__isnull=True)


class WindowQuerySet(models.QuerySet["Window"]):
    def visible_to(self, actor: Actor) -> "WindowQuerySet":
        return self.filter(project__in=actor.projects).select_related("project")

    def current(self) -> "WindowQuerySet":
        """Under way or to come, as the worker last left them."""
        return self.filter(CURRENT)

    def runs(self) -> "list[WindowQuerySet]":
        """What is under way, what is to come, and then the past."""
        return [self.current().order_by("starts_at", "pk"), self.filter(PAST).order_by("-ends_at", "-pk")]


class Window(models.Model):
    """Planned work, during which the alerts that it covers are quiet."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    title = models.CharField(max_length=100)
    environment = models.CharField(max_length=100, blank=True)  # blank for every environment
    paths = models.JSONField(default=list, blank=True)  # prefixes; none for the whole project
    public = models.BooleanField(default=False)
    created_by = models.CharField(max_length=254)

    # The present or next occurrence, or for a window that is over, the last.
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    weekly = models.BooleanField(default=False)
    time_zone = models.CharField(max_length=64)
    # A weekly window's first occurrence on the clocks of that zone, in ISO form without an offset.
    first_start = models.CharField(max_length=32, blank=True)
    first_end = models.CharField(max_length=32, blank=True)

    started = models.BooleanField(default=False)  # its start has been announced, and its end has not
    wake_at = models.DateTimeField(null=True, blank=True)

    objects = WindowQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["wake_at"], condition=CURRENT, name="window_wake"),
            models.Index(fields=["ends_at", "id", "project"], condition=PAST, name="window_past"),
        ]
        constraints = [models.CheckConstraint(condition=Q(starts_at__lt=models.F("ends_at")), name="window_has_length")]

    def __str__(self) -> str:
        return self.title

    def covers(self, environment: str, path: str) -> bool:
        in_environment = self.environment.casefold() in ("", environment.casefold())
        return in_environment and (not self.paths or any(f"{path}/".startswith(f"{each}/") for each in self.paths))

    def ahead(self, now: datetime) -> Iterator[Occurrence]:
        """Worked out from the rule, so it is right even while the worker is stopped."""
        if self.weekly:
            first = datetime.fromisoformat(self.first_start), datetime.fromisoformat(self.first_end)
            yield from occurrences.weekly(*first, ZoneInfo(self.time_zone), now)
        elif self.ends_at > now:
            yield Occurrence(self.starts_at, self.ends_at)

    def open_until(self, now: datetime) -> datetime | None:
        present = next(self.ahead(now), None)
        return present.ends_at if present and present.starts_at <= now else None

    @property
    def state(self) -> str:
        now = timezone.now()
        return "active" if self.open_until(now) else "scheduled" if next(self.ahead(now), None) else "completed"

    @property
    def preview(self) -> list[Occurrence]:
        return list(islice(self.ahead(timezone.now()), PREVIEWED))

    @property
    def scope(self) -> str:
        return (
            f"{', '.join(self.paths) or 'Every path'} in {self.project.name}, {self.environment or 'every environment'}"
        )
