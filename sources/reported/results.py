"""Results that a script or a job reports, so that its secret never leaves its place."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field

from pulsvault.accounts.access import Actor, Permission
from pulsvault.accounts.models import Project
from pulsvault.db import Together, insert_rows, locked, new_row, prepared
from pulsvault.errors import Conflict
from pulsvault.inputs import Input, Keyword, Name, Paragraph, Seconds, SourcePath, any_case
from sources import history
from sources.check import Outcome
from sources.editing import Threshold
from sources.kinds import KINDS, REPORTED
from sources.models import Result, Source

MAX_RESULTS = 1000
MAX_TRIES = 5
SUCCESSES_TO_A_TRANSACTION = 500  # about 30 ms
REASONS = {
    Outcome.OK: "A success was reported",
    Outcome.FAILED: "A failure was reported",
    Outcome.INCONCLUSIVE: "The check was reported as inconclusive",
}
_NEEDED = [
    *("project", "environment", "path", "kind", "provider", "store", "target", "group", "runbook_url", "episode"),
    *("enabled", "threshold", "interval_seconds", "watched_since", "pruned_through", *history.STATE_FIELDS),
]
Place = tuple[int, str, str]  # project id, path, environment


def _plausible(moment: datetime) -> datetime:
    if not 1970 <= moment.year <= 9000:
        raise ValueError("This is not a plausible time. Leave it out to mean now.")
    return moment.astimezone(UTC)


class Report(Input):
    project: Keyword
    environment: Name
    path: SourcePath
    outcome: Annotated[Outcome, BeforeValidator(any_case)]
    message: Paragraph | None = None
    observed_at: Annotated[AwareDatetime, AfterValidator(_plausible)] | None = None
    threshold: Threshold | None = None
    interval_seconds: Seconds | None = None


class Reports(Input):
    results: Annotated[list[Report], Field(max_length=MAX_RESULTS)]


Request = list[tuple[Project, Report]]


def report(actor: Actor, reports: Sequence[Report]) -> int:
    """Commits all of them or none, and says how many were not repeats."""
    actor.require(Permission.REPORT)
    projects = [actor.named_project(each.project, f"results.{index}.project") for index, each in enumerate(reports)]
    return _commit(list(zip(projects, reports, strict=True)))


def _share(request: Request) -> float:
    """A failure costs several times as much as a success, since it may open an alert."""
    return sum(4 if each.outcome == Outcome.FAILED else 1 for _, each in request) / SUCCESSES_TO_A_TRANSACTION


@partial(Together, share=_share)
def _commit(requests: Sequence[Request]) -> list[int]:
    places = [(project.pk, each.path, each.environment) for request in requests for project, each in request]
    sources = sources_at(places, KINDS[REPORTED].threshold)
    now, results, origins = timezone.now(), [], {}
    for number, request in enumerate(requests):
        for project, each in request:
            source = sources[identity((project.pk, each.path, each.environment))]
            if source.kind != REPORTED:
                raise Conflict(f"{source} is a {source.kind} source, which PulsVault checks itself.")
            source.project = project
            result = new_row(
                Result,
                source=source,
                outcome=each.outcome,
                reason=REASONS[each.outcome],
                error=each.message or "",
                observed_at=min(each.observed_at or now, now),
                reported_at=each.observed_at,
            )
            results.append(result)
            origins[id(result)] = number, each

    def take_settings(result: Result) -> None:
        source, (_, each) = result.source, origins[id(result)]
        source.threshold = each.threshold or source.threshold
        source.interval_seconds = each.interval_seconds or source.interval_seconds

    fresh = history.record(results, ["threshold", "interval_seconds"], take_settings)
    counts = Counter(origins[id(result)][0] for result in fresh)
    return [counts[number] for number in range(len(requests))]


def identity(place: Place) -> Place:
    project_id, path, environment = place
    return project_id, path, environment.casefold()


def _nearby(project_ids: Collection[int], paths: Collection[str]) -> QuerySet[Source]:
    return Source.objects.filter(project__in=project_ids, path__in=paths)


@prepared
def _places_nearby(project_ids: Collection[int], paths: Collection[str]) -> "QuerySet[Source, Place]":
    return _nearby(project_ids, paths).values_list("project", "path", "environment")


@prepared
def _lock_nearby(project_ids: Collection[int], paths: Collection[str]) -> QuerySet[Source]:
    return locked(_nearby(project_ids, paths)).only(*_NEEDED)


def sources_at(places: Sequence[Place], threshold: int) -> dict[Place, Source]:
    """Locked, and made where they are missing. Making comes first, in a fixed order, to rule out a deadlock."""
    first_spelling = {identity(place): place for place in reversed(places)}
    nearby = {place[0] for place in places}, {place[1] for place in places}
    for _ in range(MAX_TRIES):  # one can be deleted between being seen and being locked
        missing = first_spelling.keys() - map(identity, _places_nearby(*nearby))
        new = [
            new_row(
                Source, project_id=project_id, path=path, environment=environment, kind=REPORTED, threshold=threshold
            )
            for project_id, path, environment in map(first_spelling.__getitem__, sorted(missing))
        ]
        insert_rows(new, on_conflict="DO NOTHING")
        sources = {identity((each.project_id, each.path, each.environment)): each for each in _lock_nearby(*nearby)}
        if first_spelling.keys() <= sources.keys():
            return sources
    raise Conflict("One of these sources is being deleted again and again. Nothing was saved.")
