from datetime import datetime

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import BaseModel

from pulsvault.accounts.access import Permission
from pulsvault.api.common import Accepted, ApiRequest, Listing, Paging, documented, filtered
from routes.dispatch import ChannelResult, Event, dispatch
from routes.log import DeliveryFilters, LogFilters
from routes.models import Attempt, Delivery
from routes.outbox import retrying

router = Router(tags=["Deliveries"])


class DeliveryOut(BaseModel):
    id: int
    notification_id: int
    event_type: str
    route_name: str
    channel_id: int | None
    channel_name: str
    channel_type: str
    fallback: bool
    status: str
    attempts: int
    error: str
    in_digest: bool
    next_attempt_at: datetime | None
    finished_at: datetime | None
    can_retry: bool


class LogRow(BaseModel):
    id: int
    delivery_id: int
    channel_id: int | None
    channel_type: str
    event_type: str
    status: str
    attempts: int
    error: str
    path: str
    alert_id: int | None = None
    announcement_id: int | None = None
    maintenance_id: int | None = None
    created_at: datetime


class Dispatched(BaseModel):
    results: list[ChannelResult]


def delivery_out(delivery: Delivery) -> DeliveryOut:
    """For a delivery from `for_display()`."""
    differently_named = {
        "event_type": delivery.notification.event_type,
        "channel_type": delivery.kind,
        "next_attempt_at": delivery.expected_at,
    }
    return DeliveryOut.model_validate(vars(delivery) | differently_named)


def _log_row(attempt: Attempt) -> LogRow:
    notification = attempt.delivery.notification
    return LogRow.model_validate(
        vars(attempt)
        | {
            "channel_type": attempt.kind,
            "attempts": attempt.number,
            "path": notification.path,
            f"{notification.subject_kind}_id": notification.subject_id,
        }
    )


@router.get("/deliveries", response=Listing[DeliveryOut], openapi_extra=documented(DeliveryFilters))
def list_deliveries(request: ApiRequest, paging: Query[Paging]) -> Listing[DeliveryOut]:
    matching = filtered(DeliveryFilters, request, Delivery.objects.visible_to(request.auth).order_by("-pk"))
    # Apart, or counting and skipping would pay for the joins that display needs.
    shown = Delivery.objects.filter(pk__in=[each.pk for each in paging.rows(matching.only("pk"))]).for_display()
    items = map(delivery_out, shown.select_related("notification").order_by("-pk"))
    return Listing(items=list(items), count=matching.count())


@router.post("/deliveries/{int:id}/retry", response={202: Accepted})
def retry_delivery(request: ApiRequest, id: int) -> Status[Accepted]:
    retrying.retry(request.auth, get_object_or_404(Delivery.objects.visible_to(request.auth), pk=id))
    return Status(202, Accepted())


@router.get("/notifications/log", response=Listing[LogRow], openapi_extra=documented(LogFilters))
def delivery_log(request: ApiRequest, paging: Query[Paging]) -> Listing[LogRow]:
    """One row per attempt, newest first."""
    return paging.listing(filtered(LogFilters, request, Attempt.objects.visible_to(request.auth)), _log_row)


@router.post("/events", response={202: Dispatched})
def dispatch_event(request: ApiRequest, body: Event) -> Status[Dispatched]:
    request.auth.require(Permission.RESPOND)
    return Status(202, Dispatched(results=dispatch(request.auth.team, body)))
