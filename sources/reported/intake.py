"""Alerts that Alertmanager or Grafana post. They drop what gets a 4xx, so text is cut to fit and never refused."""

import hashlib
import json
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Literal

from django.utils import timezone
from pydantic import BaseModel, BeforeValidator, Field

from pulsvault.accounts.access import Actor, Permission
from pulsvault.accounts.models import Project
from pulsvault.db import writing
from pulsvault.errors import Overloaded
from pulsvault.inputs import clean_path
from sources import history
from sources.check import Outcome
from sources.kinds import REPORTED
from sources.models import Result
from sources.reported.results import identity, sources_at

MAX_ALERTS = 50_000  # more than a body can hold of real ones
CHUNK = 200  # alerts to a transaction, so that a large group leaves the database to others in between
WAIT_SECONDS = 2
# The rest of the web server's threads stay free for pages and other results.
_turns = threading.Semaphore(3)


def _as_text(labels: object) -> dict[str, str]:
    return {name: str(value) for name, value in labels.items() if value is not None} if isinstance(labels, dict) else {}


def _moment(text: object) -> datetime | None:
    """To the millisecond, since one sender may write the same time with more digits than another."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(str(text))
        if moment.tzinfo and moment.year >= 1970:  # year 1 stands for "not set"
            return moment.astimezone(UTC).replace(microsecond=moment.microsecond // 1000 * 1000)
    return None


Labels = Annotated[dict[str, str], BeforeValidator(_as_text)]
Moment = Annotated[datetime | None, BeforeValidator(_moment)]


def _fitted(text: str, limit: int) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text[: limit * 2]).split())[:limit].strip()


class OutsideAlert(BaseModel):
    status: Literal["firing", "resolved"]
    labels: Labels
    annotations: Labels = {}
    starts_at: Annotated[Moment, Field(alias="startsAt")] = None
    ends_at: Annotated[Moment, Field(alias="endsAt")] = None

    @property
    def environment(self) -> str:
        named = self.labels.get("environment") or self.labels.get("env") or ""
        return clean_path(_fitted(named, 100))[:100] or "default"

    @property
    def path(self) -> str:
        """Readable, and ending in a digest of all its labels, which are its identity."""
        names = [_fitted(self.labels.get(label, ""), 110) for label in ("alertname", "instance")]
        digest = hashlib.sha256(json.dumps(sorted(self.labels.items())).encode()).hexdigest()[:12]
        return clean_path(f"{clean_path('/'.join(names))[:240] or 'alert'}/{digest}")

    def resolves_one_before(self, episode: datetime | None) -> bool:
        """An earlier start is not enough: Alertmanager merges overlapping alerts and keeps the earliest."""
        if self.status == "firing" or not (episode and self.starts_at):
            return False
        return self.starts_at < episode and (self.ends_at is None or self.ends_at <= episode)

    def wording(self) -> tuple[str, str]:
        name = _fitted(self.labels.get("alertname", ""), 100) or "The alert"
        if self.status == "resolved":
            return f"{name} is resolved", ""
        said = dict.fromkeys(self.annotations.get(key, "") for key in ("summary", "description", "message"))
        others = [f"{key}={value}" for key, value in sorted(self.labels.items()) if key != "alertname"]
        return f"{name} is firing", _fitted(" · ".join(filter(None, [*said, ", ".join(others)])), 2000)


class Group(BaseModel):
    """Unknown fields are ignored."""

    alerts: Annotated[list[OutsideAlert], Field(max_length=MAX_ALERTS, fail_fast=True)]


def take_in(actor: Actor, project_slug: str, alerts: Sequence[OutsideAlert]) -> None:
    """Safe to repeat, which the sender does when this fails halfway."""
    actor.require(Permission.REPORT)
    project = actor.named_project(project_slug.strip())
    if not _turns.acquire(timeout=WAIT_SECONDS):
        raise Overloaded
    try:
        for start in range(0, len(alerts), CHUNK):
            _apply(project, alerts[start : start + CHUNK])
    finally:
        _turns.release()


def _apply(project: Project, alerts: Sequence[OutsideAlert]) -> None:
    places = [(project.pk, alert.path, alert.environment) for alert in alerts]
    with writing():
        sources, now, results = sources_at(places, threshold=1), timezone.now(), []
        for alert, place in zip(alerts, places, strict=True):
            source = sources[identity(place)]
            if source.kind != REPORTED or alert.resolves_one_before(source.episode):
                continue
            outcome = Outcome.FAILED if alert.status == "firing" else Outcome.OK
            starts = filter(None, [source.episode, alert.starts_at]) if outcome == Outcome.FAILED else []
            source.project, source.episode = project, max(starts, default=None)
            reason, error = alert.wording()
            results.append(Result(source=source, outcome=outcome, reason=reason, error=error, observed_at=now))
        history.record(results, ["episode"])
