from datetime import datetime

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import BaseModel

from pulsvault.accounts.access import Permission
from pulsvault.api.common import ApiRequest, Listing, Paging
from sources.models import Source
from statuspage import announcements, editing, subscribers
from statuspage.models import Announcement, StatusPage

router = Router(tags=["Status page"])


class PageOut(BaseModel):
    enabled: bool
    title: str
    subscriptions: bool
    url: str


class MonitorOut(BaseModel):
    id: int
    project: str
    environment: str
    path: str
    group: str
    public: bool
    display_name: str


class SubscriberOut(BaseModel):
    id: int
    email: str
    confirmed_at: datetime | None


class UpdateOut(BaseModel):
    id: int
    status: str
    message: str
    author: str
    created_at: datetime


class AnnouncementOut(BaseModel):
    id: int
    title: str
    impact: str
    status: str
    created_at: datetime
    resolved_at: datetime | None
    updates: list[UpdateOut]


def _page_out(page: StatusPage) -> PageOut:
    return PageOut.model_validate(page, from_attributes=True)


def _monitor_out(source: Source) -> MonitorOut:
    return MonitorOut.model_validate(vars(editing.shown_as(source)) | vars(source) | {"project": source.project.slug})


def _announcement_out(announcement: Announcement) -> AnnouncementOut:
    updates = [vars(update) for update in announcement.updates.all()]
    return AnnouncementOut.model_validate(vars(announcement) | {"updates": updates})


def _announcement(request: ApiRequest, pk: int) -> Announcement:
    return get_object_or_404(Announcement.objects.visible_to(request.auth), pk=pk)


@router.get("/status-page", response=PageOut)
def get_status_page(request: ApiRequest) -> PageOut:
    return _page_out(editing.page_of_team(request.auth.team))


@router.patch("/status-page", response=PageOut)
def change_status_page(request: ApiRequest, body: editing.PageSettings) -> PageOut:
    return _page_out(editing.change_page(request.auth, body))


@router.get("/status-page/monitors", response=Listing[MonitorOut])
def list_status_page_monitors(request: ApiRequest, paging: Query[Paging]) -> Listing[MonitorOut]:
    """Every monitor, public or not, by the id of its source."""
    return paging.listing(editing.monitors(request.auth), _monitor_out)


@router.patch("/status-page/monitors/{int:id}", response=MonitorOut)
def change_status_page_monitor(request: ApiRequest, id: int, body: editing.MonitorSettings) -> MonitorOut:
    source = get_object_or_404(editing.monitors(request.auth), pk=id)
    editing.change_monitor(request.auth, source, body)
    return _monitor_out(source)


@router.get("/status-page/subscribers", response=Listing[SubscriberOut])
def list_subscribers(request: ApiRequest, paging: Query[Paging]) -> Listing[SubscriberOut]:
    request.auth.require(Permission.MANAGE)
    return paging.listing(
        subscribers.confirmed(request.auth),
        lambda each: SubscriberOut(id=each.pk, email=each.address, confirmed_at=each.confirmed_at),
    )


@router.delete("/status-page/subscribers/{int:id}", response={204: None})
def remove_subscriber(request: ApiRequest, id: int) -> Status[None]:
    subscribers.remove(request.auth, get_object_or_404(subscribers.confirmed(request.auth), pk=id))
    return Status(204, None)


@router.get("/announcements", response=Listing[AnnouncementOut])
def list_announcements(request: ApiRequest, paging: Query[Paging]) -> Listing[AnnouncementOut]:
    """The open ones first. Updates are newest first."""
    return paging.listing_of_runs(Announcement.objects.visible_to(request.auth).runs(), _announcement_out)


@router.post("/announcements", response={201: AnnouncementOut})
def create_announcement(request: ApiRequest, body: announcements.NewAnnouncement) -> Status[AnnouncementOut]:
    return Status(201, _announcement_out(announcements.announce(request.auth, body)))


@router.get("/announcements/{int:id}", response=AnnouncementOut)
def get_announcement(request: ApiRequest, id: int) -> AnnouncementOut:
    return _announcement_out(_announcement(request, id))


@router.patch("/announcements/{int:id}", response=AnnouncementOut)
def correct_announcement(request: ApiRequest, id: int, body: announcements.Correction) -> AnnouncementOut:
    announcement = _announcement(request, id)
    announcements.correct(request.auth, announcement, body)
    return _announcement_out(announcement)


@router.delete("/announcements/{int:id}", response={204: None})
def delete_announcement(request: ApiRequest, id: int) -> Status[None]:
    announcements.delete(request.auth, _announcement(request, id))
    return Status(204, None)


@router.post("/announcements/{int:id}/updates", response={201: AnnouncementOut})
def update_announcement(request: ApiRequest, id: int, body: announcements.NewUpdate) -> Status[AnnouncementOut]:
    announcement = _announcement(request, id)
    announcements.add_update(request.auth, announcement, body)
    return Status(201, _announcement_out(announcement))
