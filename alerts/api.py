from datetime import datetime

from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Query, Router
from pydantic import BaseModel

from alerts import incident, quieting
from alerts.filters import AlertFilters
from alerts.models import Alert
from pulsvault.accounts.access import Actor
from pulsvault.api.common import ApiRequest, Listing, Paging, documented, refuse_bad_filters
from pulsvault.links import public_link
from routes.api.deliveries import DeliveryOut, delivery_out

router = Router(tags=["Alerts"])


class AlertOut(BaseModel):
    id: int
    url: str
    source_id: int
    project: str
    environment: str
    path: str
    condition: str
    status: str
    severity: str
    reason: str
    error: str
    consecutive_failures: int
    failing_since: datetime
    expires_at: datetime | None
    resolved_at: datetime | None
    acknowledged: bool
    acknowledged_by: str | None
    snoozed_until: datetime | None
    reached_nobody: bool
    next_step: str


class EntryOut(BaseModel):
    at: datetime
    kind: str
    text: str
    actor: str | None


class IncidentOut(AlertOut):
    timeline: list[EntryOut]
    deliveries: list[DeliveryOut]


def alert_out(actor: Actor, alert: Alert) -> AlertOut:
    with timezone.override(actor.team.zone):
        derived = {
            "url": public_link("alert", alert.pk),
            "project": alert.project.slug,
            "acknowledged": alert.acknowledged_at is not None,
            "acknowledged_by": alert.acknowledged_by or None,
            "snoozed_until": alert.snoozed_until if alert.is_snoozed else None,
            "next_step": alert.next_step,
        }
    return AlertOut.model_validate(vars(alert) | derived)


def _alert(request: ApiRequest, id: int) -> Alert:
    return get_object_or_404(Alert.objects.visible_to(request.auth).for_display(), pk=id)


@router.get("/alerts", response=Listing[AlertOut], openapi_extra=documented(AlertFilters))
def list_alerts(request: ApiRequest, paging: Query[Paging]) -> Listing[AlertOut]:
    """Open alerts, the most urgent first, unless `status` says otherwise."""
    refuse_bad_filters(filters := AlertFilters(request.GET, Alert.objects.visible_to(request.auth)))
    return paging.listing_of_runs(filters.runs(), lambda alert: alert_out(request.auth, alert))


@router.get("/alerts/{int:id}", response=IncidentOut)
def get_alert(request: ApiRequest, id: int) -> IncidentOut:
    alert = _alert(request, id)
    entries = incident.timeline(alert)
    return IncidentOut(
        **dict(alert_out(request.auth, alert)),
        timeline=[EntryOut.model_validate(vars(entry)) for entry in entries],
        deliveries=[delivery_out(delivery) for entry in entries for delivery in entry.deliveries],
    )


@router.post("/alerts/{int:id}/acknowledge", response=AlertOut)
def acknowledge(request: ApiRequest, id: int) -> AlertOut:
    quieting.acknowledge(request.auth, [_alert(request, id).pk])
    return alert_out(request.auth, _alert(request, id))


@router.delete("/alerts/{int:id}/acknowledge", response=AlertOut)
def take_back(request: ApiRequest, id: int) -> AlertOut:
    quieting.take_back(request.auth, [_alert(request, id).pk])
    return alert_out(request.auth, _alert(request, id))


@router.post("/alerts/{int:id}/snooze", response=AlertOut)
def snooze(request: ApiRequest, id: int, body: quieting.SnoozeLength) -> AlertOut:
    quieting.snooze(request.auth, [_alert(request, id).pk], body.hours)
    return alert_out(request.auth, _alert(request, id))


@router.delete("/alerts/{int:id}/snooze", response=AlertOut)
def end_snooze(request: ApiRequest, id: int) -> AlertOut:
    quieting.end_snooze(request.auth, [_alert(request, id).pk])
    return alert_out(request.auth, _alert(request, id))
