from datetime import timedelta

from django.db import models
from django.db.models.functions import Now

GONE_AFTER = timedelta(seconds=30)


class Installation(models.Model):
    """The one row about this installation as a whole."""

    signing_fingerprint = models.CharField(max_length=64, blank=True)
    # Of every key that something may be stored with. A start adds to them, and a rotation leaves one.
    encryption_fingerprints = models.JSONField(default=list)
    setup_token_hash = models.CharField(max_length=64, blank=True)

    def __str__(self) -> str:
        return "Installation"


class ProcessQuerySet(models.QuerySet["Process"]):
    def running(self) -> "ProcessQuerySet":
        return self.filter(seen_at__gte=Now() - GONE_AFTER).order_by("name")


class Process(models.Model):
    """A `serve`, `web` or `worker` command, with the settings that the others have to agree with."""

    name = models.CharField(max_length=300, unique=True)
    public_url = models.TextField()
    encryption_fingerprints = models.JSONField()  # it writes with the first
    seen_at = models.DateTimeField()  # by the database's clock

    objects = ProcessQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "processes"

    def __str__(self) -> str:
        return self.name
