"""Daily roll-ups of results, which outlive them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date

from pulsvault.db import insert_rows, new_row
from sources.check import Outcome
from sources.models import Day, Result

_COUNTERS = ("ok", "failed", "latency_total_ms", "latency_count")
_ADD = "(source_id, day) DO UPDATE SET " + ", ".join(
    f"{name} = {Day._meta.db_table}.{name} + excluded.{name}" for name in _COUNTERS
)


def roll_up(results: Sequence[Result]) -> None:
    """Adds them to their days."""
    sums: dict[tuple[int, date], list[int]] = defaultdict(lambda: [0] * len(_COUNTERS))
    for result in results:
        if result.outcome != Outcome.INCONCLUSIVE:
            timed = result.outcome == Outcome.OK and result.latency_ms is not None
            gains = (result.outcome == Outcome.OK, result.outcome == Outcome.FAILED, timed and result.latency_ms, timed)
            counters = sums[result.source_id, result.observed_at.astimezone(UTC).date()]
            counters[:] = [count + int(gain or 0) for count, gain in zip(counters, gains, strict=True)]
    days = [
        new_row(Day, source_id=source_id, day=day, **dict(zip(_COUNTERS, counters, strict=True)))
        for (source_id, day), counters in sums.items()
    ]
    insert_rows(days, on_conflict=_ADD)
