"""What was to be said, and what became of it.

This is history, so it names routes, channels and destinations by plain id and by a copy of the name. It
still reads right after they have been renamed or deleted.
"""

from datetime import datetime

from django.db import models
from django.db.models import Exists, OuterRef, Q, Subquery
from django.utils import timezone

from channels.message import Message, Phase
from channels.models import Destination, Recipient
from channels.registry import KINDS, kind_choices
from pulsvault.accounts.access import Actor
from pulsvault.accounts.models import Project, Team
from routes.models.routing import Channel, Severity


def within_reach(actor: Actor) -> Q:
    """Among the rows of the actor's team."""
    if actor.is_admin:
        return Q()
    return Q(project_id__isnull=True) | Q(project_id__in=[project.pk for project in actor.projects])


class Notification(models.Model):
    """One thing to say. It is saved in the transaction that caused it."""

    team = models.ForeignKey(Team, models.CASCADE, db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, db_index=False)
    environment = models.CharField(max_length=100, blank=True)
    path = models.CharField(max_length=255, blank=True)
    event_type = models.CharField(max_length=100)
    severity = models.CharField(max_length=16, choices=Severity, blank=True)
    # What it is about, such as "alert" and 7. Only the app that raised it knows what that means.
    subject_kind = models.CharField(max_length=32, blank=True)
    subject_id = models.BigIntegerField(null=True, blank=True)
    # A destination hears notifications with the same key oldest first.
    order_key = models.CharField(max_length=100, db_index=True)
    phase = models.CharField(max_length=16, choices=Phase, default=Phase.ALONE)
    wording = models.JSONField()  # headline, subject, facts, url, tone and thread of its Message
    data = models.JSONField(default=dict)  # the webhook's `data`
    route_id = models.BigIntegerField(null=True, blank=True)
    fallback_at = models.DateTimeField(null=True, blank=True)
    forget_at = models.DateTimeField(null=True, blank=True)  # when its body is dropped, once delivered
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["subject_id", "subject_kind", "created_at"], name="notification_subject"),
            models.Index(fields=["fallback_at"], condition=Q(fallback_at__isnull=False), name="notification_fallback"),
            models.Index(fields=["forget_at"], condition=Q(forget_at__isnull=False), name="notification_forget"),
        ]

    def __str__(self) -> str:
        return f"{self.wording['headline']}: {self.wording['subject']}"


class Status(models.TextChoices):
    QUEUED = "queued"
    DELIVERED = "delivered"
    RETRYING = "retrying"
    NOT_DELIVERED = "not_delivered", "Not delivered"
    SKIPPED = "skipped"


DELIVERED_OR_WAITING = [Status.DELIVERED, Status.QUEUED, Status.RETRYING]
PARTLY_HEARD = Q(reached__isnull=False)
HEARD = Q(status=Status.DELIVERED) | PARTLY_HEARD
# An index has this condition. SQLite could not match an IN with it, and would scan it for any status that it names.
HEARD_OR_WAITING = (~Q(status=Status.NOT_DELIVERED) & ~Q(status=Status.SKIPPED)) | PARTLY_HEARD


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def visible_to(self, actor: Actor) -> "DeliveryQuerySet":
        return self.filter(within_reach(actor), team=actor.team)

    def waiting(self) -> "DeliveryQuerySet":
        return self.filter(finished_at__isnull=True)

    def about(self, subject_kind: str, subject_id: object) -> "DeliveryQuerySet":
        return self.filter(notification__subject_kind=subject_kind, notification__subject_id=subject_id)

    def with_can_retry(self) -> "DeliveryQuerySet":
        """Retry needs a channel to use, and must not bring old news after newer."""
        # A recipient on a list has one order key for every subject.
        same_subject = Q(recipient_id__isnull=True) | Q(
            notification__subject_kind=OuterRef("notification__subject_kind"),
            notification__subject_id=OuterRef("notification__subject_id"),
        )
        since = Delivery.objects.exclude(pk=OuterRef("pk")).filter(
            HEARD_OR_WAITING,
            same_subject,
            order_key=OuterRef("order_key"),
            destination_id=OuterRef("present_destination_id"),
            notification__gte=OuterRef("notification"),
        )
        newer = Notification.objects.filter(order_key=OuterRef("order_key"), pk__gt=OuterRef("notification"))
        replaced = Q(Exists(since)) | (Q(fallback=True) & Q(Exists(newer)))  # the cheap test first
        trackers = [name for name, kind in KINDS.items() if kind.tracks_incidents]
        irreplaceable = Q(kind__in=trackers, notification__phase=Phase.CLOSES) | Q(notification__phase=Phase.FORWARDED)
        possible = Q(status=Status.NOT_DELIVERED, present_destination_id__isnull=False)
        possible &= Q(recipient_id__isnull=True) | Q(Exists(Recipient.objects.filter(pk=OuterRef("recipient_id"))))
        of_channel = Channel.objects.filter(pk=OuterRef("channel_id")).order_by().values("destination")
        own = Destination.objects.filter(pk=OuterRef("destination_id"), team=OuterRef("team")).values("pk")
        present = models.Case(
            models.When(channel_id__isnull=True, then=Subquery(own)),
            default=Subquery(of_channel),
            output_field=models.BigIntegerField(),
        )
        return self.annotate(present_destination_id=present).annotate(
            can_retry=models.Case(models.When(possible & (irreplaceable | ~replaced), then=True), default=False)
        )

    def for_display(self) -> "DeliveryQuerySet":
        ready_at = Destination.objects.filter(pk=OuterRef("destination_id")).values("ready_at")
        return self.with_can_retry().annotate(destination_ready_at=Subquery(ready_at))

    def retryable(self) -> "DeliveryQuerySet":
        return self.filter(status=Status.NOT_DELIVERED).with_can_retry().filter(Q(can_retry=True))


class Delivery(models.Model):
    """One notification on one channel."""

    notification = models.ForeignKey(Notification, models.CASCADE, related_name="deliveries", db_index=False)
    team = models.ForeignKey(Team, models.CASCADE, db_index=False)
    project_id = models.BigIntegerField(null=True, blank=True)  # its notification's, so that lists need no join
    order_key = models.CharField(max_length=100)
    route_id = models.BigIntegerField(null=True, blank=True)
    route_name = models.CharField(max_length=100, blank=True)
    channel_id = models.BigIntegerField(null=True, blank=True)
    channel_name = models.CharField(max_length=400)
    fallback = models.BooleanField(default=False)
    kind = models.CharField(max_length=32, choices=kind_choices)
    destination_id = models.BigIntegerField()
    destination_revision = models.PositiveIntegerField()
    recipient_id = models.BigIntegerField(null=True, blank=True)  # when the destination is a mailing list

    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    error = models.TextField(blank=True)
    attempts = models.PositiveIntegerField(default=0)  # every request
    failures = models.PositiveIntegerField(default=0)  # the attempts that used up a place in the schedule
    reached = models.JSONField(null=True, blank=True)  # see Outcome.reached; null once all are reached
    in_digest = models.BooleanField(default=False)

    queued_at = models.DateTimeField()
    next_attempt_at = models.DateTimeField()
    # When the sender next looks at it: null behind an older one, early for an early try, and the end of
    # the lease while it is being sent.
    due_at = models.DateTimeField(null=True, blank=True)
    may_try_early = models.BooleanField(default=False)
    lease = models.CharField(max_length=32, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(fields=["notification", "status"], name="delivery_outcome"),
            models.Index(fields=["channel_id", "id", "team"], name="delivery_channel"),
            models.Index(
                fields=["team", "destination_id", "due_at"],
                condition=Q(due_at__isnull=False),
                name="delivery_due",
            ),
            models.Index(
                fields=["destination_id", "order_key", "notification"],
                condition=Q(finished_at__isnull=True),
                name="delivery_waiting",
            ),
            models.Index(
                fields=["order_key", "destination_id", "notification"],
                condition=HEARD_OR_WAITING,
                name="delivery_since",
            ),
            models.Index(
                fields=["team", "id", "status"],
                condition=Q(status=Status.NOT_DELIVERED),
                name="delivery_failed",
            ),
            models.Index(
                fields=["team", "channel_id", "id", "destination_id", "project_id", "status"],
                condition=Q(status=Status.NOT_DELIVERED),
                name="delivery_failed_on",
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(status__in=[Status.QUEUED, Status.RETRYING], finished_at__isnull=True)
                | (~Q(status__in=[Status.QUEUED, Status.RETRYING]) & Q(finished_at__isnull=False, due_at__isnull=True)),
                name="waiting_until_finished",
            )
        ]

    def __str__(self) -> str:
        return f"{self.channel_name}: {self.get_status_display()}"

    @property
    def lane(self) -> tuple[int, str]:
        return self.destination_id, self.order_key

    @property
    def expected_at(self) -> datetime | None:
        """For a row from `for_display()`: its next attempt, unless it is finished, on its way or behind another."""
        if self.due_at is None or self.lease:
            return None
        return max(self.due_at, vars(self)["destination_ready_at"] or self.due_at)

    def message(self) -> Message:
        notification = self.notification
        return Message(
            # The time keeps ids apart between installations that share a receiver.
            id=f"msg_{notification.created_at:%Y%m%d%H%M%S%f}_{self.pk}",
            event_type=notification.event_type,
            created_at=notification.created_at,
            phase=notification.phase,
            data=notification.data,
            already_reached=self.reached or (),
            **notification.wording,
        )


class AttemptQuerySet(models.QuerySet["Attempt"]):
    def visible_to(self, actor: Actor) -> "AttemptQuerySet":
        mine = self.filter(within_reach(actor), team=actor.team)
        deliveries = Delivery.objects.select_related("notification")
        brief = deliveries.defer("notification__data", "notification__wording")
        return mine.prefetch_related(models.Prefetch("delivery", brief)).order_by("-pk")


# The log in its order, whole and by each filter. What else narrows it follows the id, so that no row is read.
_LOG_INDEXES = {
    "log": ["team", "id", "project_id", "event_type", "status"],
    "channel": ["team", "channel_id", "id", "project_id", "event_type", "status"],
    "event": ["team", "event_type", "id", "project_id", "status"],
}


class Attempt(models.Model):
    """A row of the delivery log. It holds no payload, URL, credential or recipient."""

    class Result(models.TextChoices):
        SENT = "sent"
        FAILED = "failed"

    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="log")
    team = models.ForeignKey(Team, models.CASCADE, db_index=False)
    # Copies of what the log is narrowed by, so that it is searched and counted without a join.
    project_id = models.BigIntegerField(null=True, blank=True)
    channel_id = models.BigIntegerField(null=True, blank=True)
    event_type = models.CharField(max_length=100, default="")
    kind = models.CharField(max_length=32, choices=kind_choices)
    number = models.PositiveIntegerField()
    status = models.CharField(max_length=8, choices=Result)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField()

    objects = AttemptQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=fields, condition=condition, name=f"{which}_{name}")
            for name, fields in _LOG_INDEXES.items()
            for which, condition in {"attempt": None, "failed_attempt": Q(status="failed")}.items()
        ]

    def __str__(self) -> str:
        return f"Attempt {self.number}: {self.status}"


class ManualRetry(models.Model):
    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="retries")
    actor = models.CharField(max_length=254)
    created_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "manual retries"

    def __str__(self) -> str:
        return f"Retry by {self.actor}"


class ChannelTest(models.Model):
    """The latest Send test of a channel."""

    channel = models.OneToOneField(Channel, models.CASCADE, related_name="test")
    delivery = models.ForeignKey(Delivery, models.CASCADE, related_name="+")
    # What was tested, to tell when the channel has changed since.
    destination_id = models.BigIntegerField()
    destination_revision = models.PositiveIntegerField()
    identity = models.CharField(max_length=64, blank=True)  # see Kind.test_identity
    reused = models.BooleanField(default=False)
    actor = models.CharField(max_length=254)
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Test by {self.actor}"

    @property
    def already_verified(self) -> bool:
        return self.reused and self.delivery.status == Status.DELIVERED

    @property
    def changed_since(self) -> bool:
        destination = self.channel.destination
        if self.identity:
            return self.identity != destination.settings.test_identity()
        return (self.destination_id, self.destination_revision) != (destination.pk, destination.revision)

    @property
    def proves(self) -> bool:
        return self.delivery.status == Status.DELIVERED and not self.changed_since
