"""Where every result ends up, whoever took it: in its source's history, and in the lifecycle."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from django.db.models import QuerySet

from alerts.watching import Observation, observe
from pulsvault.db import insert_rows, prepared, update_rows
from sources import days, schedule
from sources.check import Outcome
from sources.models import Result

STATE_FIELDS = [
    "last_outcome",
    "last_reason",
    "last_error",
    "last_observed_at",
    "conclusive_at",
    "failing",
    "consecutive_failures",
    "has_worked",
    "unverified_at",
    "excused_until",
]


def record(
    results: Sequence[Result], also_save: Sequence[str] = (), prepare: Callable[[Result], None] = lambda result: None
) -> list[Result]:
    """Saves results in time order, ties in list order, and gives those that were new.

    Call inside `writing()`, with each result's source locked. `also_save` names source fields that the
    caller has changed, or that `prepare` changes just before a result that is neither repeated nor overtaken.
    """
    fresh = sorted(_without_repeats(results), key=lambda result: result.observed_at)
    observations = [observation for result in fresh if (observation := _apply(result, prepare))]
    sources = {result.source for result in fresh}
    for source in sources:
        source.unverified_at = schedule.unverified_at(source)
    insert_rows(fresh)
    days.roll_up(fresh)
    update_rows(sources, [*STATE_FIELDS, *also_save])
    observe(observations)
    return fresh


@prepared
def _reported(
    source_ids: Collection[int], first: datetime, last: datetime
) -> "QuerySet[Result, tuple[int, datetime | None, str]]":
    stored = Result.objects.filter(source__in=source_ids, reported_at__gte=first, reported_at__lte=last)
    return stored.values_list("source", "reported_at", "outcome")


def _without_repeats(results: Sequence[Result]) -> list[Result]:
    times = [result.reported_at for result in results if result.reported_at]
    if not times:
        return list(results)
    seen = set(_reported({result.source_id for result in results}, min(times), max(times)))
    fresh = []
    for result in results:
        identity = result.source_id, result.reported_at, result.outcome
        if result.reported_at is None or not (identity in seen or result.may_repeat_a_pruned_one):
            seen.add(identity)
            fresh.append(result)
    return fresh


def _apply(result: Result, prepare: Callable[[Result], None]) -> Observation | None:
    source, at, dated_by_client = result.source, result.observed_at, result.reported_at is not None
    if not (dated_by_client and source.last_observed_at and at < source.last_observed_at):
        source.last_outcome, source.last_reason, source.last_error = (
            result.outcome,
            result.reason,
            result.error,
        )
        source.last_observed_at = at
    if dated_by_client and source.conclusive_at and at < source.conclusive_at:
        return None
    prepare(result)
    if result.outcome == Outcome.INCONCLUSIVE or not source.enabled:
        return None
    was_failing, source.failing, source.conclusive_at = source.failing, result.outcome == Outcome.FAILED, at
    source.consecutive_failures = source.consecutive_failures + 1 if source.failing else 0
    source.excused_until = None
    source.has_worked |= not source.failing
    if not (was_failing or source.failing):
        return None  # it has no alert and needs none
    return Observation(source.watched(), source.failing, at, result.reason, result.error, result.latency_ms)
