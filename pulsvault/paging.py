"""Parts of lists. On a page, a nonsense filter or page number still gives something usable."""

from typing import Any, TypeVar

from django.core.paginator import Page, Paginator
from django.db.models import F, Model, OrderBy, QuerySet
from django.http import HttpRequest

Row = TypeVar("Row", bound=Model)
PAGE_SIZE = 50
COUNTED_AHEAD = 10 * PAGE_SIZE


def _runs(rows: QuerySet[Row]) -> list[QuerySet[Row]]:
    """A list that puts its nulls first is read as two, since each can then have a partial index."""
    match rows.query.order_by:
        case (OrderBy(expression=F(name=name), nulls_first=True, descending=descending), *rest):  # type: ignore[misc]
            nulls, others = (rows.filter(**{f"{name}__isnull": is_null}) for is_null in (True, False))
            return [nulls.order_by(*rest), others.order_by(OrderBy(F(name), descending), *rest)]
    return [rows]


def total(rows: QuerySet[Any]) -> int:
    return sum(run.count() for run in _runs(rows))


def _ids(rows: QuerySet[Any], offset: int, limit: int) -> list[int]:
    """Asked for alone, so that what is skipped costs no joins and annotations, and often only an index."""
    ids: list[int] = []
    for run in (runs := _runs(rows)):
        ids += run.values_list("pk", flat=True)[offset : offset + limit - len(ids)]
        if run is not runs[-1]:
            offset = 0 if ids or not offset else offset - run.count()
    return ids


def _with_ids(rows: QuerySet[Row], ids: list[int]) -> list[Row]:
    unfiltered = rows.order_by()
    unfiltered.query.clear_where()  # or SQLite may search by the filters again, and not by id
    by_id = unfiltered.in_bulk(ids)
    return [by_id[pk] for pk in ids if pk in by_id]


def part_of(rows: QuerySet[Row], offset: int, limit: int) -> list[Row]:
    if offset or len(_runs(rows)) > 1:
        return _with_ids(rows, _ids(rows, offset, limit))
    return list(rows[:limit])


def page_of(request: HttpRequest, rows: QuerySet[Row], count: int | None = None) -> "Page[Row]":
    """`count` saves a query where it is known already."""
    paginator = Paginator(rows, PAGE_SIZE)
    paginator.count = total(rows) if count is None else count
    number = paginator.get_page(request.GET.get("page")).number if paginator.count > PAGE_SIZE else 1
    return Page(part_of(rows, (number - 1) * PAGE_SIZE, PAGE_SIZE), number, paginator)


def page_of_history(request: HttpRequest, rows: QuerySet[Row]) -> "Page[Row]":
    """For a list that only grows, and so is counted no further than ten pages. `has_more` says that it goes on."""
    asked = request.GET.get("page", "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 10 else 1
    offset = (number - 1) * PAGE_SIZE
    ids = _ids(rows, offset, COUNTED_AHEAD + 1)
    if offset and not ids:
        return page_of(request, rows)
    paginator = Paginator(rows, PAGE_SIZE)
    vars(paginator).update(count=offset + len(ids[:COUNTED_AHEAD]), has_more=len(ids) > COUNTED_AHEAD)
    return Page(_with_ids(rows, ids[:PAGE_SIZE]), number, paginator)
