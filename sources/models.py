from datetime import datetime
from typing import cast

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from alerts.conditions import EXPIRING, FAILING, UNVERIFIED
from alerts.ladder import FIRST_RUNG
from alerts.watching import Watched
from pulsvault.accounts.access import Actor
from pulsvault.accounts.models import Project
from pulsvault.encryption import EncryptedJSONField
from sources.check import Check, Finding, Outcome, without_secret
from sources.kinds import KINDS, kind_choices


class SourceQuerySet(models.QuerySet["Source"]):
    def visible_to(self, actor: Actor) -> "SourceQuerySet":
        return (
            self.filter(project__in=actor.projects).select_related("project").order_by("project", "path", "environment")
        )

    def at(self, project: Project, environment: str, path: str) -> "Source | None":
        """Compared here, since SQLite knows the case of ASCII letters only."""
        namesakes = self.filter(project=project, path=path)
        return next((each for each in namesakes if each.environment.casefold() == environment.casefold()), None)

    def unverified(self) -> "SourceQuerySet":
        return self.filter(unverified_at__lte=timezone.now())

    def expiring(self) -> "SourceQuerySet":
        return self.filter(expires_at__isnull=False, enabled=True).order_by("expires_at", "pk")


class Source(models.Model):
    """Something watched."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="sources", db_index=False)
    environment = models.CharField(max_length=100)
    path = models.CharField(max_length=255)
    kind = models.CharField(max_length=32, choices=kind_choices)
    provider = models.CharField(max_length=64, blank=True)
    config = EncryptedJSONField(null=True, blank=True)
    target = models.CharField(max_length=2000, blank=True)  # see Check.target
    cap_key = models.CharField(max_length=2000, blank=True)  # see Check.cap_key
    episode = models.DateTimeField(null=True, blank=True)  # for an outside alert, when it began to fire
    enabled = models.BooleanField(default=True)
    interval_seconds = models.PositiveIntegerField(null=True, blank=True)
    threshold = models.PositiveIntegerField()
    group = models.CharField(max_length=100, blank=True)
    runbook_url = models.CharField(max_length=2000, blank=True)

    # Where its secret is read at check time, when `config` does not hold it.
    store = models.ForeignKey("self", models.RESTRICT, null=True, blank=True, related_name="dependents")
    store_path = models.CharField(max_length=2000, blank=True)
    store_field = models.CharField(max_length=2000, blank=True)
    secret_version = models.TextField(blank=True)  # the one last tried

    # See sources.expiry. The date that holds is the one found by a check, or else the typed one.
    expires_at = models.DateTimeField(null=True, blank=True)
    typed_expires_at = models.DateTimeField(null=True, blank=True)
    found_expires_at = models.DateTimeField(null=True, blank=True)
    lifetime = models.DurationField(null=True, blank=True)
    secret_is_new = models.BooleanField(default=False)  # so the date that was found is its predecessor's
    expiry_warning_days = models.PositiveSmallIntegerField(default=FIRST_RUNG)
    expiry_due_at = models.DateTimeField(null=True, blank=True)

    watched_since = models.DateTimeField(default=timezone.now)  # when it was added, or last enabled
    unverified_at = models.DateTimeField(null=True, blank=True)  # unless a conclusive result comes first
    excused_until = models.DateTimeField(null=True, blank=True)  # see sources.unverified

    # Null when PulsVault does not check it, and the end of the lease while a check runs.
    next_check_at = models.DateTimeField(null=True, blank=True)
    lease = models.CharField(max_length=32, blank=True)
    check_again = models.BooleanField(default=False)  # Check now was pressed while a check ran
    held_until = models.DateTimeField(null=True, blank=True)  # its provider is left alone until then

    # The latest result, copied here so that lists never read the history.
    last_outcome = models.CharField(max_length=16, choices=Outcome, blank=True)
    last_reason = models.TextField(blank=True)
    last_error = models.TextField(blank=True)
    last_observed_at = models.DateTimeField(null=True, blank=True)
    # The latest conclusive one.
    conclusive_at = models.DateTimeField(null=True, blank=True)
    failing = models.BooleanField(default=False)
    consecutive_failures = models.PositiveIntegerField(default=0)
    has_worked = models.BooleanField(default=False)  # with the present settings
    # The latest `reported_at` among its pruned results. What is dated no later is taken for a repeat.
    pruned_through = models.DateTimeField(null=True, blank=True)

    objects = SourceQuerySet.as_manager()

    finding: Finding | None = None  # for a check that is settled when it is claimed

    class Meta:
        indexes = [
            models.Index(fields=["project", "path", "environment"], name="source_list"),
            models.Index(fields=["kind", "project", "path", "environment"], name="source_kind"),
            models.Index(fields=["next_check_at"], condition=Q(next_check_at__isnull=False), name="source_due"),
            models.Index(fields=["expiry_due_at"], condition=Q(expiry_due_at__isnull=False), name="source_expiry_due"),
            models.Index(fields=["project", "expires_at"], condition=Q(expires_at__isnull=False), name="source_expiry"),
            models.Index(
                fields=["project", "unverified_at"], condition=Q(unverified_at__isnull=False), name="source_unverified"
            ),
        ]
        constraints = [models.UniqueConstraint("project", "path", Lower("environment"), name="one_source_per_path")]

    def __str__(self) -> str:
        return f"{self.path} ({self.environment})"

    @property
    def check_class(self) -> type[Check] | None:
        check = KINDS[self.kind].providers.get(self.provider)
        return without_secret(check) if check and self.store_id else check

    @property
    def settings(self) -> Check:
        return cast(type[Check], self.check_class).load(self.config)

    @property
    def readable_config(self) -> dict[str, object] | None:
        schema = self.check_class or KINDS[self.kind].definitions.get(self.provider)
        return schema.load(self.config).readable() if schema else None

    @property
    def provider_label(self) -> str:
        return self.check_class.label if self.check_class else ""

    @property
    def awaits_verdict(self) -> bool:
        """A check is running or due."""
        return self.next_check_at is not None and bool(self.lease or self.next_check_at <= timezone.now())

    @property
    def verified_at(self) -> datetime:
        return max(self.conclusive_at or self.watched_since, self.watched_since)

    @property
    def unverified_since(self) -> datetime | None:
        return self.verified_at if self.unverified_at and self.unverified_at <= timezone.now() else None

    def watched(self, condition: str = FAILING) -> Watched:
        kind = KINDS[self.kind]
        event_types = {FAILING: kind.event_type, EXPIRING: kind.expiry_event_type, UNVERIFIED: "source.unverified"}
        return Watched(
            source_id=self.pk,
            project=self.project,
            environment=self.environment,
            path=self.path,
            condition=condition,
            threshold=self.threshold if condition == FAILING else 1,
            event_type=event_types[condition],
            facts={name: getattr(self, name) or None for name in ("kind", "provider", "target", "group")},
            runbook_url=self.runbook_url,
        )


class Leftover(models.Model):
    """History whose owner has been deleted, for the worker to erase. Ids are never reused, so nobody inherits it."""

    model = models.CharField(max_length=100)
    field = models.CharField(max_length=100)
    owner_id = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.model} of {self.field} {self.owner_id}"


@receiver(post_delete, sender=Source)
def leave_history(instance: models.Model, **kwargs: object) -> None:
    """A signal, as owners also go by cascade.

    History that can be long points to its owner with DO_NOTHING and no constraint, and has an index on its
    owner and its `get_latest_by`.
    """
    Leftover.objects.bulk_create(
        Leftover(model=each.field.model._meta.label, field=each.field.name, owner_id=instance.pk)
        for each in instance._meta.related_objects
        if each.on_delete is models.DO_NOTHING
    )


class Result(models.Model):
    """One observation of a source."""

    source = models.ForeignKey(Source, models.DO_NOTHING, related_name="results", db_index=False, db_constraint=False)
    outcome = models.CharField(max_length=16, choices=Outcome)
    reason = models.TextField(blank=True)
    error = models.TextField(blank=True)
    latency_ms = models.PositiveIntegerField(null=True, blank=True)
    observed_at = models.DateTimeField()
    # The time as a client gave it, even if that was in the future. It tells a repeat from a new result.
    reported_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        get_latest_by = "observed_at"
        # With the id, PostgreSQL can skip to a deep page within the index.
        indexes = [models.Index(fields=["source", "observed_at", "id"], name="result_history")]
        constraints = [
            models.UniqueConstraint(
                fields=["source", "reported_at", "outcome"],
                condition=Q(reported_at__isnull=False),
                name="no_repeats",
            )
        ]

    def __str__(self) -> str:
        return f"{self.outcome} at {self.observed_at}"

    @property
    def may_repeat_a_pruned_one(self) -> bool:
        return bool(self.reported_at and self.source.pruned_through and self.reported_at <= self.source.pruned_through)


class Day(models.Model):
    """A source's conclusive results on one UTC day."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="days", db_index=False)
    day = models.DateField()
    ok = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    latency_total_ms = models.PositiveBigIntegerField(default=0)  # of the successes that were timed
    latency_count = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "day"], name="one_row_per_day")]

    def __str__(self) -> str:
        return f"{self.day} of source {self.source_id}"
