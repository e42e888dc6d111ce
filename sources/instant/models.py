from dataclasses import fields, replace
from datetime import datetime
from operator import attrgetter

from django.db import models
from django.db.models import Q
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver
from django.utils import timezone

from channels.models import Destination
from pulsvault.accounts.access import Actor
from pulsvault.accounts.models import Project, Team
from pulsvault.db import locked
from pulsvault.encryption import EncryptedJSONField
from pulsvault.errors import Conflict
from sources.instant import health
from sources.instant.health import Mode, State
from sources.instant.problems import NEXT_STEPS, Cause
from sources.instant.providers.definition import Definition, Registration
from sources.instant.providers.registry import DEFINITIONS
from sources.models import Source, leave_history

_LOGIN_FIELDS = ("kind", "provider", "config", "target", "store_id", "store_path", "store_field", "secret_version")
_state_of = attrgetter(*(field.name for field in fields(State)))


class InstantQuerySet(models.QuerySet["Instant"]):
    def visible_to(self, actor: Actor) -> "InstantQuerySet":
        mine = self.filter(source__project__in=actor.projects).select_related("source__project")
        return mine.defer("source__config").order_by("source__project", "source__path", "source__environment")


class Instant(models.Model):
    """The state of an instant source. It outlives the source until its subscriptions have been stopped."""

    source = models.OneToOneField(Source, models.SET_NULL, null=True, blank=True, related_name="instant")
    account = models.ForeignKey(Source, models.SET_NULL, null=True, blank=True, related_name="+")
    provider = models.CharField(max_length=64)
    config = models.JSONField()  # a copy of the source's, which holds no secret

    # The health rules' State.
    enabled = models.BooleanField(default=True)
    can_poll = models.BooleanField(default=True)
    delivery_mode = models.CharField(max_length=16, choices=Mode, default=Mode.INSTANT)
    auto_fallback = models.BooleanField(default=State.auto_fallback)
    max_failures = models.PositiveSmallIntegerField(default=State.max_failures)
    restore_after_minutes = models.PositiveSmallIntegerField(default=State.restore_after_minutes)
    poll_interval_seconds = models.PositiveIntegerField(default=State.poll_interval_seconds)
    expected_targets = models.PositiveSmallIntegerField(default=0)
    active_targets = models.PositiveSmallIntegerField(default=0)
    awaits_baseline = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True, blank=True)
    renew_at = models.DateTimeField(null=True, blank=True)
    push_error = models.TextField(blank=True)
    poll_error = models.TextField(blank=True)
    failure_count = models.PositiveIntegerField(default=0)
    last_healthy_at = models.DateTimeField(null=True, blank=True)
    fallback_started_at = models.DateTimeField(null=True, blank=True)
    stable_since = models.DateTimeField(null=True, blank=True)

    push_cause = models.CharField(max_length=16, choices=Cause, blank=True)
    poll_cause = models.CharField(max_length=16, choices=Cause, blank=True)
    poll_failures = models.PositiveIntegerField(default=0)  # of its worst target
    last_notification_at = models.DateTimeField(null=True, blank=True)
    last_reconciled_at = models.DateTimeField(null=True, blank=True)
    quiet_since = models.DateTimeField(null=True, blank=True)  # its last notification, or its first subscription
    silent = models.BooleanField(default=False)

    next_pass_at = models.DateTimeField(null=True, blank=True)
    # The earliest of that, a stop and the start of silence. While a pass runs, the end of its lease.
    due_at = models.DateTimeField(null=True, blank=True)
    lease = models.CharField(max_length=32, blank=True)
    overtaken = models.BooleanField(default=False)  # another pass was asked for while one ran

    objects = InstantQuerySet.as_manager()

    class Meta:
        verbose_name = "instant source"
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="instant_due")]

    def __str__(self) -> str:
        return str(self.source or f"A deleted {self.provider} source")

    @property
    def definition(self) -> Definition:
        return DEFINITIONS[self.provider].load(self.config)

    @property
    def state(self) -> State:
        """Without a source it is disabled, also when the source went with its project."""
        state = State(*_state_of(self))
        return state if self.source_id else replace(state, enabled=False)

    @property
    def status(self) -> str:
        return health.status(self.state, timezone.now())

    @property
    def last_error(self) -> str:
        return self.push_error or self.poll_error

    @property
    def cause(self) -> Cause | None:
        return Cause(self.push_cause if self.push_error else self.poll_cause) if self.last_error else None

    @property
    def next_step(self) -> str:
        return NEXT_STEPS[self.cause].format(permission=DEFINITIONS[self.provider].permission) if self.cause else ""

    @property
    def next_retry_at(self) -> datetime | None:
        return self.next_pass_at if self.failure_count else None

    def wake(self, now: datetime) -> None:
        if not self.lease:
            self.due_at = now

    def ask_for_pass(self, now: datetime) -> None:
        self.next_pass_at, self.overtaken = now, bool(self.lease)
        self.wake(now)


class Target(models.Model):
    """A calendar, drive, mailbox or repository of a source, and how far it has been read."""

    instant = models.ForeignKey(Instant, models.CASCADE, related_name="targets", db_index=False)
    name = models.CharField(max_length=255)
    condition = models.CharField(max_length=32, blank=True)  # the alert that its subscription holds open

    cursor = EncryptedJSONField(default=dict)
    has_baseline = models.BooleanField(default=False)
    listing = models.PositiveIntegerField(default=0)  # how often its cursor has expired
    relisting = models.BooleanField(default=False)
    # Null when it is not read, and the end of the lease while it is being read.
    read_at = models.DateTimeField(null=True, blank=True)
    lease = models.CharField(max_length=32, blank=True)
    read_again = models.BooleanField(default=False)
    notified_at = models.DateTimeField(null=True, blank=True)  # the oldest push that no read has answered yet
    unannounced = models.PositiveIntegerField(default=0)  # reads in a row that found changes without a push
    failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    cause = models.CharField(max_length=16, choices=Cause, blank=True)

    class Meta:
        indexes = [models.Index(fields=["read_at"], condition=Q(read_at__isnull=False), name="target_due")]
        constraints = [models.UniqueConstraint(fields=["instant", "name"], name="one_target_per_name")]

    def __str__(self) -> str:
        return self.name

    def ask_for_read(self, at: datetime) -> None:
        if self.lease:
            self.read_again = True
        elif self.read_at:
            self.read_at = min(self.read_at, at)


post_delete.connect(leave_history, sender=Target)


class Subscription(models.Model):
    """A push registration. It is saved before the provider hears of it, so a crash cannot orphan one."""

    class Stage(models.TextChoices):
        PENDING = "pending"
        ACTIVE = "active"
        STOPPING = "stopping"
        STOPPED = "stopped"
        ABANDONED = "abandoned", "Could not be stopped"

    instant = models.ForeignKey(Instant, models.CASCADE, related_name="subscriptions")
    account = models.ForeignKey(Source, models.SET_NULL, null=True, blank=True, related_name="+")
    target = models.CharField(max_length=255)
    name = models.CharField(max_length=64, unique=True)  # the digest of the key in its callback address
    secrets = EncryptedJSONField()  # until it is over: callback_url, secret and perhaps former_login
    config = models.JSONField()  # the source's, when this was made
    setup = models.CharField(max_length=64)  # the digest of what a change of which calls for a new one
    stage = models.CharField(max_length=16, choices=Stage, default=Stage.PENDING)
    may_exist = models.BooleanField(default=False)  # at the provider
    remote_id = models.CharField(max_length=255, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    renew_at = models.DateTimeField(null=True, blank=True)
    stop_at = models.DateTimeField(null=True, blank=True)
    stop_failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)  # when it was no longer wanted

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["instant", "target", "stage"],
                condition=Q(stage__in=["pending", "active"]),
                name="one_subscription_per_target",
            )
        ]

    def __str__(self) -> str:
        return f"{self.target}: {self.stage}"

    @property
    def registration(self) -> Registration:
        url, secret = self.secrets["callback_url"], self.secrets["secret"]
        return Registration(self.target, self.name, url, secret, self.remote_id)

    def is_live(self, now: datetime) -> bool:
        return self.stage == self.Stage.ACTIVE and (self.expires_at is None or now < self.expires_at)

    def is_due(self, now: datetime) -> bool:
        return self.renew_at is not None and self.renew_at <= now

    def retire(self, now: datetime) -> None:
        self.stage, self.stop_at, self.ended_at, self.error = self.Stage.STOPPING, now, now, ""
        if not self.may_exist:
            self.finish(self.Stage.STOPPED)

    def finish(self, stage: Stage) -> None:
        self.stage, self.stop_at, self.secrets = stage, None, {}

    def keep_login(self, account: Source) -> None:
        """Only the account that made it can stop it, and only at the address where it was made."""
        self.secrets = {"former_login": {name: getattr(account, name) for name in _LOGIN_FIELDS}} | self.secrets

    def former_account(self) -> Source | None:
        """The account that made it, as it was before it was deleted or moved, in a row that is never saved."""
        if not (kept := self.secrets.get("former_login")):
            return None
        account = Source(**kept)
        account.store = Source.objects.filter(pk=kept["store_id"] or 0).first()
        return account if account.store_id == kept["store_id"] else None


OPEN_STAGES = [Subscription.Stage.PENDING, Subscription.Stage.ACTIVE, Subscription.Stage.STOPPING]


@receiver(pre_delete, sender=Source)
def _keep_login_for_stopping(instance: Source, **kwargs: object) -> None:
    """A signal, as accounts also go with their project."""
    for subscription in locked(Subscription.objects.filter(account=instance, stage__in=OPEN_STAGES)):
        subscription.keep_login(instance)
        subscription.save(update_fields=["secrets"])


@receiver(pre_delete, sender=Destination)
def _keep_destination_in_use(instance: Destination, origin: object, **kwargs: object) -> None:
    """Events for a deleted destination would reach nobody. It may still go with its team."""
    if origin is instance and (source := Source.objects.filter(instant__config__forward_to=instance.pk).first()):
        raise Conflict(f"{source} forwards its events to {instance}. Change or delete that source first.")


class Push(models.Model):
    """A verified push that the worker has yet to take. Plain ids, so that storing one waits for no row."""

    instant_id = models.BigIntegerField()
    subscription_id = models.BigIntegerField()
    content = EncryptedJSONField()
    received_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "pushes"

    def __str__(self) -> str:
        return f"Push at {self.received_at}"


class Seen(models.Model):
    """The version in which an item was last forwarded, or found by the baseline."""

    target = models.ForeignKey(Target, models.DO_NOTHING, related_name="seen", db_index=False, db_constraint=False)
    item = models.TextField()
    version = models.TextField(blank=True)
    listing = models.PositiveIntegerField()
    seen_at = models.DateTimeField()

    class Meta:
        verbose_name = "seen item"
        get_latest_by = "seen_at"
        indexes = [models.Index(fields=["target", "seen_at"], name="seen_age")]
        constraints = [models.UniqueConstraint(fields=["target", "item"], name="one_version_per_item")]

    def __str__(self) -> str:
        return f"Item seen at {self.seen_at}"


class Happening(models.Model):
    """A line of a source's history."""

    class Kind(models.TextChoices):
        PROVISIONED = "provisioned"
        PROVISION_FAILED = "provision_failed", "Provisioning failed"
        RENEWED = "renewed"
        RENEW_FAILED = "renew_failed", "Renewal failed"
        STOPPED = "stopped"
        STOP_FAILED = "stop_failed", "Stopping failed"
        CURSOR_EXPIRED = "cursor_expired", "Cursor expired"
        SILENCE = "silence"
        FALLBACK = "fallback", "Fell back to polling"
        RESTORED = "instant_restored", "Push restored"
        MODE_CHANGED = "mode_changed", "Mode changed"
        RETRIED = "retried", "Retry asked for"

    source = models.ForeignKey(
        Source, models.DO_NOTHING, related_name="happenings", db_index=False, db_constraint=False
    )
    kind = models.CharField(max_length=32, choices=Kind)
    target = models.CharField(max_length=255, blank=True)
    detail = models.TextField(blank=True)
    mode = models.CharField(max_length=32, choices=Mode, blank=True)  # the mode that began here
    actor = models.CharField(max_length=254, blank=True)
    at = models.DateTimeField()

    class Meta:
        get_latest_by = "at"
        indexes = [models.Index(fields=["source", "at"], name="happening_history")]

    def __str__(self) -> str:
        return self.get_kind_display()


class DailyCount(models.Model):
    """A source's counters for one UTC day. They stay in the team's series when the source is deleted."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    source_id = models.BigIntegerField()
    day = models.DateField()
    subscriptions_created = models.PositiveIntegerField(default=0)
    subscriptions_renewed = models.PositiveIntegerField(default=0)
    creation_failures = models.PositiveIntegerField(default=0)
    stop_failures = models.PositiveIntegerField(default=0)
    notifications_received = models.PositiveIntegerField(default=0)
    notifications_queued = models.PositiveIntegerField(default=0)
    notifications_duplicate = models.PositiveIntegerField(default=0)
    silences = models.PositiveIntegerField(default=0)
    fallback_starts = models.PositiveIntegerField(default=0)
    restorations = models.PositiveIntegerField(default=0)
    latency_total_ms = models.PositiveBigIntegerField(default=0)
    latency_samples = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["project", "day"], name="count_series")]
        constraints = [models.UniqueConstraint(fields=["source_id", "day"], name="one_count_per_day")]

    def __str__(self) -> str:
        return f"Counts of {self.day}"


class TeamSettings(models.Model):
    team = models.OneToOneField(Team, models.CASCADE, related_name="+")
    cooldown_seconds = models.PositiveIntegerField(null=True, blank=True)
    silence_seconds = models.PositiveIntegerField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "team settings"

    def __str__(self) -> str:
        return f"Instant settings of {self.team}"
