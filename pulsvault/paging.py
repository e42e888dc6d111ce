"""Parts of lists, by offset. On a page, a nonsense filter or page number still gives something usable."""

from typing import TypeVar

from django.core.paginator import Page, Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest

Row = TypeVar("Row", bound=Model)
PAGE_SIZE = 50


def with_ids(rows: QuerySet[Row], ids: list[int]) -> list[Row]:
    """Ids are found first and alone, so that what is skipped costs no joins or annotations, and often no row."""
    unfiltered = rows.order_by()
    unfiltered.query.clear_where()  # or SQLite may search by the filters again, and not by id
    by_id = unfiltered.in_bulk(ids)
    return [by_id[pk] for pk in ids if pk in by_id]


def part_of(rows: QuerySet[Row], offset: int, limit: int) -> list[Row]:
    if not offset:
        return list(rows[:limit])
    return with_ids(rows, list(rows.values_list("pk", flat=True)[offset : offset + limit]))


def page_of(request: HttpRequest, rows: QuerySet[Row], count: int | None = None) -> "Page[Row]":
    """`count` saves a query where it is known already."""
    paginator = Paginator(rows, PAGE_SIZE)
    paginator.count = rows.count() if count is None else count
    number = paginator.get_page(request.GET.get("page")).number if paginator.count > PAGE_SIZE else 1
    return Page(part_of(rows, (number - 1) * PAGE_SIZE, PAGE_SIZE), number, paginator)
