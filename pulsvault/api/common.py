"""What every app's API operations share."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django_filters import FilterSet
from pydantic import BaseModel, Field

from pulsvault.accounts.access import Actor
from pulsvault.errors import Invalid
from pulsvault.paging import part_of

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Model)


class ApiRequest(HttpRequest):
    auth: Actor


class Listing(BaseModel, Generic[Item]):
    items: list[Item]
    count: int


class Accepted(BaseModel):
    status: str = "queued"


class Paging(BaseModel):
    limit: int = Field(default=50, ge=1, le=250)
    offset: int = Field(default=0, ge=0, lt=2**31)

    def rows(self, rows: QuerySet[Row]) -> list[Row]:
        return part_of(rows, self.offset, self.limit)

    def listing(self, rows: QuerySet[Row], describe: Callable[[Row], Item]) -> Listing[Item]:
        return self.listing_of_runs([rows], describe)

    def listing_of_runs(self, runs: Sequence[QuerySet[Row]], describe: Callable[[Row], Item]) -> Listing[Item]:
        """Lists that follow each other, as one."""
        rows, count = list[Row](), 0
        for run in runs:
            rows += part_of(run, max(self.offset - count, 0), self.limit - len(rows))
            count += run.count()
        return Listing(items=[describe(row) for row in rows], count=count)


def refuse_bad_filters(filter_set: FilterSet) -> None:
    if not filter_set.is_valid():
        raise Invalid({field: " ".join(messages) for field, messages in filter_set.errors.items()})


def filtered(filters: type[FilterSet], request: HttpRequest, rows: QuerySet[Row]) -> QuerySet[Row]:
    """Applies the filters that the matching page uses."""
    refuse_bad_filters(filter_set := filters(request.GET, rows))
    matching: QuerySet[Row] = filter_set.qs
    return matching


def documented(filters: type[FilterSet]) -> dict[str, Any]:
    """Those filters as OpenAPI parameters."""
    return {
        "parameters": [{"in": "query", "name": name, "schema": {"type": "string"}} for name in filters.base_filters]
    }
