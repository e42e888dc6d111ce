from datetime import datetime

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from alerts.maintenance import windows
from alerts.maintenance.models import Window
from alerts.maintenance.occurrences import Occurrence
from pulsvault.api.common import ApiRequest, Listing, Paging

router = Router(tags=["Maintenance"])


class WindowOut(BaseModel):
    id: int
    project: str
    title: str
    paths: list[str]
    all: bool
    environment: str | None
    starts_at: datetime = Field(description="Of the present or next occurrence.")
    ends_at: datetime
    weekly: bool
    time_zone: str
    public: bool
    status: str
    next_occurrences: list[Occurrence]


def _out(window: Window) -> WindowOut:
    derived = {
        "project": window.project.slug,
        "all": not window.paths,
        "environment": window.environment or None,
        "status": window.state,
        "next_occurrences": window.preview,
    }
    return WindowOut.model_validate(vars(window) | derived)


def _window(request: ApiRequest, id: int) -> Window:
    return get_object_or_404(Window.objects.visible_to(request.auth), pk=id)


@router.get("/maintenance", response=Listing[WindowOut])
def list_windows(request: ApiRequest, paging: Query[Paging]) -> Listing[WindowOut]:
    return paging.listing_of_runs(Window.objects.visible_to(request.auth).runs(), _out)


@router.post("/maintenance", response={201: WindowOut})
def declare_window(request: ApiRequest, body: windows.NewWindow) -> Status[WindowOut]:
    """It may have started already. A time without an offset is in `time_zone`, or else in the team's."""
    return Status(201, _out(windows.declare(request.auth, body)))


@router.get("/maintenance/{int:id}", response=WindowOut)
def get_window(request: ApiRequest, id: int) -> WindowOut:
    return _out(_window(request, id))


@router.patch("/maintenance/{int:id}", response=WindowOut)
def change_window(request: ApiRequest, id: int, body: windows.WindowChange) -> WindowOut:
    window = _window(request, id)
    windows.change(request.auth, window, body)
    return _out(window)


@router.delete("/maintenance/{int:id}", response={204: None})
def delete_window(request: ApiRequest, id: int) -> Status[None]:
    """One that is under way ends now."""
    windows.delete(request.auth, _window(request, id))
    return Status(204, None)
