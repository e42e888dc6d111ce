"""Telling subscribers of public maintenance, by comparing the windows with what they have been told."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto

from django.db.models import F, Q
from django.utils import timezone

from alerts.maintenance.models import Window
from channels.message import Phase
from pulsvault.db import writing
from pulsvault.wording import dated
from pulsvault.worker.jobs import UnhurriedJob
from routes.outbox.lanes import lock_outbox
from statuspage.broadcasts import broadcast
from statuspage.models import MaintenanceNotice, StatusPage


class Change(Enum):
    SCHEDULED = auto()
    MOVED = auto()
    STARTED = auto()
    EDITED = auto()  # not worth a mail
    COMPLETED = auto()
    CANCELLED = auto()


SAID = {
    Change.SCHEDULED: ("maintenance.scheduled", "Maintenance scheduled"),
    Change.MOVED: ("maintenance.scheduled", "Maintenance rescheduled"),
    Change.STARTED: ("maintenance.starting", "Maintenance started"),
    Change.COMPLETED: ("maintenance.completed", "Maintenance completed"),
    Change.CANCELLED: ("maintenance.completed", "Maintenance cancelled"),
}


@dataclass
class Owed:
    change: Change
    notice: MaintenanceNotice
    window: Window | None


def _change(window: Window | None, told: MaintenanceNotice, now: datetime) -> Change | None:
    """`window` is None once it has ended or been deleted."""
    if window is None:
        return Change.COMPLETED if told.starts_at <= now else Change.CANCELLED
    running = window.starts_at <= now
    is_next_occurrence = told.ends_at <= min(now, window.starts_at)
    if is_next_occurrence or (told.started and not running):
        return Change.COMPLETED
    if not window.public:
        return None if told.started else Change.CANCELLED
    if running and not told.started:
        return Change.STARTED
    if (window.starts_at, window.ends_at) != (told.starts_at, told.ends_at):
        return Change.EDITED if running else Change.MOVED
    return Change.EDITED if window.title != told.title else None


def _owed(pages: dict[int, int], now: datetime) -> Iterator[Owed]:
    """`pages` maps the ids of teams to those of their pages."""
    notices = MaintenanceNotice.objects.filter(page__in=pages.values()).in_bulk(field_name="window_id")
    # One that is made private is followed to its end, unless the page is off and nobody may have seen it.
    followed = MaintenanceNotice.objects.filter(page__enabled=True).values("window_id")
    current = Window.objects.current().filter(project__team__in=pages, ends_at__gt=now)
    current = current.filter(Q(public=True) | Q(pk__in=followed))
    windows = current.annotate(team_id=F("project__team")).order_by("starts_at", "pk").in_bulk()
    for window_id, notice in notices.items():
        if change := _change(windows.get(window_id), notice, now):
            yield Owed(change, notice, windows.get(window_id))
    for window in windows.values():
        if window.pk not in notices:
            notice = MaintenanceNotice(page_id=pages[window.team_id], window_id=window.pk)
            yield Owed(Change.STARTED if window.starts_at <= now else Change.SCHEDULED, notice, window)


def _settle(page: StatusPage, owed: Owed) -> None:
    notice, window = owed.notice, owed.window
    if window is None or owed.change in (Change.COMPLETED, Change.CANCELLED):
        phase = Phase.CLOSES
        notice.delete()
    else:
        phase = Phase.CONTINUES if notice.pk else Phase.OPENS
        notice.title, notice.starts_at, notice.ends_at = window.title, window.starts_at, window.ends_at
        notice.started |= owed.change is Change.STARTED
        notice.save()
    if owed.change in SAID:
        event_type, headline = SAID[owed.change]
        zone = page.team.zone
        wording = {
            "headline": headline,
            "subject": notice.title,
            "facts": [("Planned for", f"{dated(notice.starts_at, zone)} to {dated(notice.ends_at, zone)}")],
            "tone": "good" if owed.change is Change.COMPLETED else "info",
            "thread": f"pulsvault-maintenance-{notice.thread.hex}",
            "url": page.url,
        }
        broadcast(page, event_type, phase, ("maintenance", notice.window_id), wording)


class MaintenanceMail(UnhurriedJob):
    every = timedelta(seconds=1)

    def look(self, now: datetime) -> bool:
        # A page that is off keeps up in silence, so that switching it on repeats nothing.
        pages = dict(StatusPage.objects.values_list("team", "pk"))
        if not pages or not (behind := {owed.notice.page_id for owed in _owed(pages, now)}):
            return False
        with writing():
            lock_outbox(team_id for team_id, page_id in pages.items() if page_id in behind)
            for page in StatusPage.objects.filter(pk__in=behind).select_related("team"):
                for owed in _owed({page.team_id: page.pk}, timezone.now()):
                    _settle(page, owed)
        return True
