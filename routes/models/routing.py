"""Who should hear: routes, their channels and the paths assigned to them."""

from django.db import models

from channels.models import Destination
from pulsvault.accounts.access import Actor
from pulsvault.accounts.models import Project, Team
from routes.events import selects

# By event family: the purpose of a route that stands in for the default one while it has channels.
PURPOSES = {"subscription": "instant"}
# Subjects that the team writes itself. They are no reason to page it, so a pager must ask for them by name.
OWN_NEWS = ("maintenance", "announcement")


class Severity(models.TextChoices):
    WARNING = "warning"
    ERROR = "error"


class RouteQuerySet(models.QuerySet["Route"]):
    def visible_to(self, actor: Actor) -> "RouteQuerySet":
        return self.filter(team=actor.team).order_by("-is_default", "name", "pk")

    def in_detail(self, actor: Actor) -> "RouteQuerySet":
        channels = Channel.objects.select_related("destination", "test__delivery")
        paths = PathAssignment.objects.filter(project__in=actor.projects).select_related("project")
        return self.visible_to(actor).prefetch_related(
            models.Prefetch("channels", channels), models.Prefetch("paths", paths)
        )


class Route(models.Model):
    team = models.ForeignKey(Team, models.CASCADE)
    name = models.CharField(max_length=100)
    is_default = models.BooleanField(default=False)
    min_severity = models.CharField(max_length=16, choices=Severity, default=Severity.WARNING)
    purpose = models.CharField(max_length=16, blank=True)  # see PURPOSES

    objects = RouteQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["team"], condition=models.Q(is_default=True), name="one_default_route"),
            models.UniqueConstraint(
                fields=["team", "purpose"], condition=~models.Q(purpose=""), name="one_per_purpose"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def unproved_channels(self) -> list["Channel"]:
        """For a route from `in_detail()`."""
        return [channel for channel in self.channels.all() if not (hasattr(channel, "test") and channel.test.proves)]

    def admits(self, severity: str) -> bool:
        """An event that is not an alert has no severity, and always passes."""
        return not (severity == Severity.WARNING and self.min_severity == Severity.ERROR)


class Channel(models.Model):
    route = models.ForeignKey(Route, models.CASCADE, related_name="channels")
    destination = models.ForeignKey(Destination, models.CASCADE, related_name="channels")
    position = models.PositiveIntegerField(default=0)
    events = models.JSONField(null=True, blank=True)  # selectors; null hears everything
    fallback = models.BooleanField(default=False)

    class Meta:
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return self.destination.name

    @property
    def is_a_pager(self) -> bool:
        return self.destination.kind_class.tracks_incidents

    def selects(self, event_type: str, subject_kind: str = "") -> bool:
        if subject_kind in OWN_NEWS and self.is_a_pager:
            return selects([each for each in self.events or () if each != "*"], event_type)
        return selects(self.events, event_type)


class PathAssignment(models.Model):
    route = models.ForeignKey(Route, models.CASCADE, related_name="paths")
    project = models.ForeignKey(Project, models.CASCADE)
    environment = models.CharField(max_length=100, blank=True)  # blank for every environment
    prefix = models.CharField(max_length=255, blank=True)  # blank for the whole project

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["project", "environment", "prefix"], name="one_route_per_path")]

    def __str__(self) -> str:
        return f"{self.project}: {self.prefix or 'every path'} in {self.environment or 'every environment'}"
