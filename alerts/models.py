from dataclasses import fields
from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.db.models import Case, F, OuterRef, Q, Subquery, When
from django.db.models.functions import Upper
from django.db.models.lookups import IsNull
from django.utils import timezone

from alerts import lifecycle
from alerts.conditions import FAILING, WORDING, Wording
from alerts.lifecycle import Policy, State, Status
from alerts.next_step import next_step
from pulsvault.accounts.access import Actor
from pulsvault.accounts.models import Project
from pulsvault.filters import PathKey
from pulsvault.wording import clock
from routes import models as outbox
from routes.models import Severity
from routes.models.outbox import HEARD

SUBJECT = "alert"
STATE_FIELDS = [field.name for field in fields(State)]
OPEN = Q(resolved_at__isnull=True)
PAST_BY_TIME, PAST_BY_PLACE = Q(resolved_at__isnull=False), Q(status=Status.RESOLVED)
FEW = 5000
LISTED_BY = ["resolved_at", "id", "status", "environment", "path"]  # the order and the filters, so that no row is read
NOT_FAILING = ~Q(condition=FAILING)  # the few among many, which an index keeps apart


NOT_KNOWN_HEARD = OPEN & Q(notified_at__isnull=False) & (Q(heard_at=None) | Q(heard_at__lt=F("notified_at")))


def _any(rows: "models.QuerySet[Any]") -> Q:
    """Unlike `Exists`, this is never turned into a join."""
    return Q(IsNull(Subquery(rows.values("pk")[:1]), False))


def has_delivery(condition: Q, **of_notification: object) -> Q:
    """Two lookups. With statistics from before a storm, PostgreSQL would try every triple of rows in a join."""
    deliveries = outbox.Delivery.objects.filter(condition, notification=OuterRef("pk"))
    about = outbox.Notification.objects.filter(subject_kind=SUBJECT, subject_id=OuterRef("pk"), **of_notification)
    return _any(about.filter(_any(deliveries)))


def last_notification_is(condition: Q) -> Q:
    """For one of its deliveries."""
    return has_delivery(condition, created_at__gte=OuterRef("notified_at"))


def reached_nobody() -> Q:
    """Its last notification has arrived nowhere, and no first attempt is about to be made."""
    promising = Q(status=outbox.Status.QUEUED, due_at__isnull=False)
    return NOT_KNOWN_HEARD & ~last_notification_is(HEARD | promising)


class Rank(models.IntegerChoices):
    """The order of the Alerts page."""

    ERROR = 0
    WARNING = 1
    DEGRADED = 2
    ACKNOWLEDGED_ERROR = 3
    ACKNOWLEDGED_WARNING = 4
    ACKNOWLEDGED_DEGRADED = 5


class AlertQuerySet(models.QuerySet["Alert"]):
    def visible_to(self, actor: Actor) -> "AlertQuerySet":
        return self.filter(project__in=actor.projects)

    def open(self) -> "AlertQuerySet":
        return self.filter(OPEN)

    def past(self, place: Q) -> "AlertQuerySet":
        """The resolved ones there. A few are best found by their place and sorted, and many by walking back in time.

        Neither database can tell which these are. So each way has partial indexes under its own spelling of resolved.
        """
        by_place = self.filter(PAST_BY_PLACE, place)
        if not by_place[FEW:].exists():
            return by_place
        # PostgreSQL takes a bare expression for rare, and would read the whole table.
        return self.filter(PAST_BY_TIME, Case(When(place, then=True), default=False) if place else Q())

    def for_display(self) -> "AlertQuerySet":
        flag = Case(When(reached_nobody(), then=True), default=False)
        return self.select_related("project").annotate(reached_nobody=flag)


class Alert(models.Model):
    """One episode of one condition on one source. It carries its own facts, so it outlives the source."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    source_id = models.BigIntegerField()
    condition = models.CharField(max_length=32, default=FAILING)
    event_type = models.CharField(max_length=100)
    environment = models.CharField(max_length=100)
    path = models.CharField(max_length=255)
    source = models.JSONField(default=dict)  # kind, provider, target, group and latency_ms
    runbook_url = models.CharField(max_length=2000, blank=True)
    reason = models.TextField()
    error = models.TextField(blank=True)
    failing_since = models.DateTimeField()
    cooldown_seconds = models.PositiveIntegerField(null=True, blank=True)  # in place of the project's

    # The lifecycle's State.
    threshold = models.PositiveIntegerField()
    status = models.CharField(max_length=16, choices=Status, default=Status.DEGRADED)
    severity = models.CharField(max_length=16, choices=Severity, default=Severity.WARNING)
    consecutive_failures = models.PositiveIntegerField(default=0)
    notified_at = models.DateTimeField(null=True, blank=True)
    next_message_at = models.DateTimeField(null=True, blank=True)
    reminders_sent = models.PositiveIntegerField(default=0)
    acknowledged_at = models.DateTimeField(null=True, blank=True)
    snoozed_until = models.DateTimeField(null=True, blank=True)
    maintenance_until = models.DateTimeField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    rungs = models.JSONField(default=list, blank=True)
    rung_sent = models.PositiveSmallIntegerField(null=True, blank=True)

    # Derived from the state, for the timers' index and the list's.
    wake_at = models.DateTimeField(null=True, blank=True)
    rank = models.PositiveSmallIntegerField(choices=Rank, default=Rank.DEGRADED)

    # The `notified_at` that is known to have reached someone, which saves looking at its deliveries again.
    heard_at = models.DateTimeField(null=True, blank=True)

    # People are named by a copy of their email address, which outlives their account.
    acknowledged_by = models.CharField(max_length=254, blank=True)
    snoozed_by = models.CharField(max_length=254, blank=True)
    closed_by = models.CharField(max_length=254, blank=True)
    resolved_at = models.DateTimeField(null=True, blank=True)

    objects = AlertQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["source_id", "resolved_at"], name="alert_source"),
            models.Index(fields=["wake_at"], condition=Q(wake_at__isnull=False), name="alert_wake"),
            models.Index(fields=["project", "rank", "failing_since"], condition=OPEN, name="alert_open"),
            models.Index(
                fields=["project", "environment", "rank", "notified_at", "heard_at", "resolved_at"],
                condition=OPEN,
                name="alert_verdict",
            ),
            models.Index(fields=[*LISTED_BY, "project"], condition=PAST_BY_TIME, name="alert_past"),
            models.Index("project", PathKey("path"), *LISTED_BY, condition=PAST_BY_PLACE, name="alert_past_path"),
            models.Index(
                "project", Upper("environment"), *LISTED_BY, condition=PAST_BY_PLACE, name="alert_past_environment"
            ),
            models.Index(fields=["project", "resolved_at"], condition=NOT_FAILING, name="alert_not_failing"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["source_id", "condition"], condition=OPEN, name="one_open_alert"),
            models.CheckConstraint(
                condition=Q(status=Status.RESOLVED, resolved_at__isnull=False) | (~Q(status=Status.RESOLVED) & OPEN),
                name="resolved_with_a_time",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.path} ({self.project.slug}, {self.environment})"

    @property
    def state(self) -> State:
        return State(*(getattr(self, name) for name in STATE_FIELDS))

    def enter(self, state: State, now: datetime) -> None:
        vars(self).update(vars(state))
        self.acknowledged_by = self.acknowledged_by if state.acknowledged_at else ""
        due = lifecycle.upcoming(state)
        self.wake_at = due.at if due else None
        urgency = Rank[state.severity.upper()] if state.notified_at else Rank.DEGRADED
        self.rank = urgency + (Rank.ACKNOWLEDGED_ERROR if state.acknowledged_at else 0)
        if state.status == Status.RESOLVED:
            self.resolved_at = self.resolved_at or now

    @property
    def policy(self) -> Policy:
        project = self.project
        cooldown, interval = (
            timedelta(seconds=self.cooldown_seconds or project.cooldown_seconds),
            timedelta(seconds=project.reminder_seconds),
        )
        return Policy(cooldown, interval, project.reminder_limit)

    @property
    def wording(self) -> Wording:
        return WORDING[self.condition]

    @property
    def icon(self) -> str:
        return f"icons/{'plain' if self.resolved_at else self.severity}.svg"

    @property
    def element_id(self) -> str:
        return f"alert-{self.pk}"

    @property
    def is_snoozed(self) -> bool:
        return self.snoozed_until is not None and self.state.is_snoozed(timezone.now())

    @property
    def next_step(self) -> str:
        """In the viewer's time zone."""
        now, zone = timezone.now(), timezone.get_current_timezone()
        return next_step(self.state, now, lambda moment: clock(moment, zone, now))


class Action(models.Model):
    """Something that a person did to an alert."""

    class Kind(models.TextChoices):
        ACKNOWLEDGED = "acknowledged"
        UNACKNOWLEDGED = "unacknowledged", "Acknowledgement taken back"
        SNOOZED = "snoozed"
        SNOOZE_ENDED = "snooze_ended", "Snooze ended"

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="actions")
    kind = models.CharField(max_length=32, choices=Kind)
    actor = models.CharField(max_length=254)
    until = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.get_kind_display()} by {self.actor}"
