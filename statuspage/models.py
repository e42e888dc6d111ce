import uuid

from django.db import models
from django.db.models import Q

from channels.models import Destination, Recipient
from pulsvault.accounts.access import Actor
from pulsvault.accounts.models import Team
from pulsvault.links import public_link
from routes.models import Notification
from sources.models import Source


class StatusPage(models.Model):
    team = models.OneToOneField(Team, models.CASCADE, related_name="+")
    enabled = models.BooleanField(default=False)
    title = models.CharField(max_length=100, blank=True)
    subscriptions = models.BooleanField(default=False)
    # Both exist exactly while it sends mail. They are two so that a confirmation never waits behind the news.
    news_list = models.OneToOneField(Destination, models.SET_NULL, null=True, blank=True, related_name="+")
    confirmation_list = models.OneToOneField(Destination, models.SET_NULL, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return self.title or self.team.name

    @property
    def url(self) -> str:
        return public_link("public_status", self.team.slug)

    @property
    def sends_mail(self) -> bool:
        return self.enabled and self.subscriptions


class PublicMonitor(models.Model):
    """How a monitor shows on the status page."""

    source = models.OneToOneField(Source, models.CASCADE, related_name="on_status_page")
    public = models.BooleanField(default=False)
    display_name = models.CharField(max_length=100, blank=True)
    settled_days = models.JSONField(null=True, blank=True)  # see statuspage.history
    drawn_on = models.DateField(null=True, blank=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(public=False) | ~Q(display_name=""), name="named_if_public")]

    def __str__(self) -> str:
        return self.display_name


class Stage(models.TextChoices):
    INVESTIGATING = "investigating"
    IDENTIFIED = "identified"
    MONITORING = "monitoring"
    RESOLVED = "resolved"


class Impact(models.TextChoices):
    MINOR = "minor"
    MAJOR = "major"
    CRITICAL = "critical"


class AnnouncementQuerySet(models.QuerySet["Announcement"]):
    def of(self, team: Team) -> "AnnouncementQuerySet":
        return self.filter(team=team).prefetch_related("updates")

    def runs(self) -> "tuple[AnnouncementQuerySet, AnnouncementQuerySet]":
        """The open ones, and then the last resolved."""
        resolved = self.filter(resolved_at__isnull=False).order_by("-resolved_at", "-pk")
        return self.filter(resolved_at=None).order_by("-pk"), resolved

    def visible_to(self, actor: Actor) -> "AnnouncementQuerySet":
        return self.of(actor.team)


class Announcement(models.Model):
    """A public incident."""

    team = models.ForeignKey(Team, models.CASCADE, db_index=False)
    title = models.CharField(max_length=200)
    impact = models.CharField(max_length=16, choices=Impact)
    status = models.CharField(max_length=16, choices=Stage)  # that of its latest update
    thread = models.UUIDField(default=uuid.uuid4)
    created_at = models.DateTimeField()
    resolved_at = models.DateTimeField(null=True, blank=True)

    objects = AnnouncementQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["team", "resolved_at", "id"], name="announcement_list")]

    def __str__(self) -> str:
        return self.title

    @property
    def tone(self) -> str:
        return "good" if self.resolved_at else "warning" if self.impact == Impact.MINOR else "error"


class Update(models.Model):
    announcement = models.ForeignKey(Announcement, models.CASCADE, related_name="updates")
    status = models.CharField(max_length=16, choices=Stage)
    message = models.TextField()
    author = models.CharField(max_length=254)  # never public
    created_at = models.DateTimeField()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.get_status_display()} at {self.created_at}"


class Subscriber(models.Model):
    page = models.ForeignKey(StatusPage, models.CASCADE, related_name="subscribers")
    recipient = models.OneToOneField(Recipient, models.CASCADE, related_name="+")
    address_digest = models.CharField(max_length=64)
    # Of the token that confirms, and from then on of another, which unsubscribes.
    token_digest = models.CharField(max_length=64, unique=True)
    confirmed_at = models.DateTimeField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True, db_index=True)  # until confirmed

    class Meta:
        constraints = [models.UniqueConstraint(fields=["address_digest", "page"], name="one_subscriber_per_address")]

    def __str__(self) -> str:
        return f"Subscriber {self.pk}"

    @property
    def address(self) -> str:
        return str(self.recipient.contact["address"])


class Broadcast(models.Model):
    """A notification that is not yet queued for every subscriber."""

    page = models.ForeignKey(StatusPage, models.CASCADE, related_name="broadcasts")
    notification = models.OneToOneField(Notification, models.CASCADE, related_name="+")
    last_subscriber_id = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Broadcast {self.pk}"


class MaintenanceNotice(models.Model):
    """What the public has been told of one occurrence of a window, until it is told that it is over."""

    page = models.ForeignKey(StatusPage, models.CASCADE, related_name="notices")
    window_id = models.BigIntegerField(unique=True)  # plain, so that it outlives the window
    title = models.TextField()
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    started = models.BooleanField(default=False)
    changed_at = models.DateTimeField(auto_now=True)
    thread = models.UUIDField(default=uuid.uuid4)

    def __str__(self) -> str:
        return self.title
