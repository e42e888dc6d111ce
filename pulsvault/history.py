"""Pages of a list that only grows. Each starts from a row's position in the order, so a deep one costs no more.

Such a list is one run of rows, or several that follow each other. A run is ordered by `-pk`, or by `-TIME, -pk`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, Generic, NamedTuple

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from pulsvault.paging import PAGE_SIZE, Row, with_ids

MOST_COUNTED = 10 * PAGE_SIZE
_EPOCH, _TICK = datetime.min.replace(tzinfo=UTC), timedelta(microseconds=1)
_PAGE = re.compile(r"(older|newer)-(\d)-(\d{1,18})(?:-([12]?\d{1,17}))?", re.ASCII)


class Position(NamedTuple):
    run: int
    pk: int
    time: datetime | None = None

    def page(self, side: str) -> str:
        return f"{side}-{self.run}-{self.pk}" + (f"-{(self.time - _EPOCH) // _TICK}" if self.time else "")


@dataclass
class History(Generic[Row]):
    rows: list[Row]
    total: str
    # The `page` parameters of its neighbours, where it has them.
    newer: str
    older: str

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def _times(run: QuerySet[Any]) -> list[str]:
    return [str(name).removeprefix("-") for name in run.query.order_by[:-1]]


def _beyond(run: QuerySet[Row], position: Position, lookup: str) -> QuerySet[Row]:
    by_id = Q((f"pk__{lookup}", position.pk))
    if not (position.time and _times(run)):
        return run.filter(by_id)
    [time] = _times(run)
    return run.filter(Q((f"{time}__{lookup}e", position.time)), Q((f"{time}__{lookup}", position.time)) | by_id)


def _positions(
    runs: Sequence[QuerySet[Any]], limit: int, start: Position | None, *, older: bool = True
) -> list[Position]:
    """The nearest to the start comes first."""

    def walk() -> Iterator[Position]:
        numbers = range(start.run if start else 0, len(runs) if older else -1, 1 if older else -1)
        for number in numbers:
            run = runs[number] if older else runs[number].reverse()
            if start and number == start.run:
                run = _beyond(run, start, "lt" if older else "gt")
            yield from (Position(number, *key) for key in run.values_list("pk", *_times(run))[:limit])

    return list(islice(walk(), limit))


def _asked(request: HttpRequest, runs: Sequence[QuerySet[Any]]) -> tuple[list[Position], bool]:
    """The page that the address names and whether older rows follow. Nothing stands for the first page."""
    if not (asked := _PAGE.fullmatch(request.GET.get("page", ""))) or int(asked[2]) >= len(runs):
        return [], False
    start = Position(int(asked[2]), int(asked[3]), _EPOCH + int(asked[4]) * _TICK if asked[4] else None)
    found = _positions(runs, PAGE_SIZE + 1, start, older=asked[1] == "older")
    if asked[1] == "older":
        return found[:PAGE_SIZE], len(found) > PAGE_SIZE
    return found[:PAGE_SIZE][::-1] if len(found) > PAGE_SIZE else [], True


def page_of_history(request: HttpRequest, *runs: QuerySet[Row]) -> History[Row]:
    newest = _positions(runs, MOST_COUNTED + 1, None)
    shown, goes_on = _asked(request, runs)
    if not shown:
        shown, goes_on = newest[:PAGE_SIZE], len(newest) > PAGE_SIZE
    return History(
        rows=with_ids(runs[0], [position.pk for position in shown]),
        total=f"over {MOST_COUNTED}" if len(newest) > MOST_COUNTED else str(len(newest)),
        newer=shown[0].page("newer") if shown[:1] != newest[:1] else "",
        older=shown[-1].page("older") if goes_on else "",
    )
