"""Pages of a list that only grows. Each starts from a row's position in the order, so a deep one costs no more.

Such a list is one run of rows, or several that follow each other.
A run is ordered by its id, or by a time and then its id, in one direction.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, NamedTuple

from django.db.models import Q, QuerySet
from django.http import HttpRequest

from pulsvault.paging import PAGE_SIZE, Row, with_ids

Runs = Sequence[QuerySet[Any]]
MOST_COUNTED = 10 * PAGE_SIZE
_EPOCH, _TICK = datetime.min.replace(tzinfo=UTC), timedelta(microseconds=1)
_PAGE = re.compile(r"(after|before)-(\d)-(\d{1,18})(?:-([12]?\d{1,17}))?", re.ASCII)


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
    previous: str
    next: str

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def _times(run: QuerySet[Any]) -> list[str]:
    return [str(name).removeprefix("-") for name in run.query.order_by[:-1]]


def _beyond(run: QuerySet[Row], position: Position, *, forwards: bool) -> QuerySet[Row]:
    lookup = "lt" if (run.query.order_by[-1] == "-pk") == forwards else "gt"
    by_id = Q((f"pk__{lookup}", position.pk))
    if not (position.time and _times(run)):
        return run.filter(by_id)
    [time] = _times(run)
    return run.filter(Q((f"{time}__{lookup}e", position.time)), Q((f"{time}__{lookup}", position.time)) | by_id)


def _walk(runs: Runs, limit: int, start: Position | None = None, *, forwards: bool = True) -> list[Position]:
    """The nearest to the start comes first."""
    found: list[Position] = []
    for number in range(start.run if start else 0, len(runs) if forwards else -1, 1 if forwards else -1):
        run = _beyond(runs[number], start, forwards=forwards) if start and number == start.run else runs[number]
        keys = (run if forwards else run.reverse()).values_list("pk", *_times(run))
        found += [Position(number, *key) for key in keys[: limit - len(found)]]
    return found


def _asked(request: HttpRequest, runs: Runs) -> tuple[list[Position], bool]:
    """The page that the address names and whether rows follow it. Nothing stands for the first page."""
    if not (asked := _PAGE.fullmatch(request.GET.get("page", ""))) or int(asked[2]) >= len(runs):
        return [], False
    start = Position(int(asked[2]), int(asked[3]), _EPOCH + int(asked[4]) * _TICK if asked[4] else None)
    found = _walk(runs, PAGE_SIZE + 1, start, forwards=asked[1] == "after")
    if asked[1] == "after":
        return found[:PAGE_SIZE], len(found) > PAGE_SIZE
    return found[:PAGE_SIZE][::-1] if len(found) > PAGE_SIZE else [], True


def page_of_history(request: HttpRequest, *runs: QuerySet[Row]) -> History[Row]:
    first = _walk(runs, MOST_COUNTED + 1)
    shown, goes_on = _asked(request, runs)
    if not shown:
        shown, goes_on = first[:PAGE_SIZE], len(first) > PAGE_SIZE
    return History(
        rows=with_ids(runs[0], [position.pk for position in shown]),
        total=f"over {MOST_COUNTED}" if len(first) > MOST_COUNTED else str(len(first)),
        previous=shown[0].page("before") if shown and shown[:1] != first[:1] else "",
        next=shown[-1].page("after") if goes_on else "",
    )
