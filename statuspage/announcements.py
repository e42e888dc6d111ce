"""Announcements: what responders tell the public, the team's default route and the subscribers."""

from typing import Annotated, Any

from django.utils import timezone
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from channels.message import Phase
from pulsvault.accounts.access import Actor, Permission
from pulsvault.db import assign, relock, writing
from pulsvault.errors import Conflict, Invalid
from pulsvault.inputs import Input, all_optional, any_case, on_one_line, without_nul
from pulsvault.links import public_link
from pulsvault.rates import Rate
from pulsvault.wording import dated
from routes.outbox.lanes import lock_outbox
from routes.outbox.publish import publish
from routes.standalone import standalone
from statuspage.broadcasts import broadcast
from statuspage.editing import page_of_team
from statuspage.models import Announcement, Impact, Stage, Update

SUBJECT = "announcement"
UPDATES = Rate(120, "announcements and updates by one team", "an hour")
EVENTS = {Phase.OPENS: "incident.created", Phase.CONTINUES: "incident.updated", Phase.CLOSES: "incident.resolved"}


def _plain_line_ends(value: object) -> object:
    """A browser sends CRLF, which must not count twice towards the limit."""
    return value.replace("\r\n", "\n") if isinstance(value, str) else value


Title = Annotated[str, StringConstraints(min_length=1, max_length=200), AfterValidator(on_one_line)]
Text = Annotated[
    str,
    StringConstraints(min_length=1, max_length=2000),
    BeforeValidator(_plain_line_ends),
    AfterValidator(without_nul),
    Field(description="Plain text, which anyone can read once the status page is on."),
]
AnyCase = BeforeValidator(any_case)


class NewAnnouncement(Input):
    title: Title
    impact: Annotated[Impact, AnyCase] = Impact.MINOR
    status: Annotated[Stage, AnyCase] = Stage.INVESTIGATING
    message: Text


class NewUpdate(Input):
    status: Annotated[Stage, AnyCase]
    message: Text


@all_optional
class Correction(Input):
    title: Title
    impact: Annotated[Impact, AnyCase]


def announce(actor: Actor, new: NewAnnouncement) -> Announcement:
    actor.require(Permission.RESPOND)
    if new.status == Stage.RESOLVED:
        raise Invalid({"status": "An announcement starts as investigating, identified or monitoring."})
    with writing():
        lock_outbox([actor.team.pk])
        announcement = Announcement(team=actor.team, title=new.title, impact=new.impact, created_at=timezone.now())
        _say(actor, announcement, new.status, new.message, Phase.OPENS)
    return announcement


def add_update(actor: Actor, announcement: Announcement, new: NewUpdate) -> None:
    actor.require(Permission.RESPOND)
    with writing():
        lock_outbox([actor.team.pk])
        relock(announcement)
        if announcement.resolved_at:
            raise Conflict("This announcement is resolved. If the trouble is back, write a new one.")
        phase = Phase.CLOSES if new.status == Stage.RESOLVED else Phase.CONTINUES
        _say(actor, announcement, new.status, new.message, phase)


def correct(actor: Actor, announcement: Announcement, correction: Correction) -> None:
    """Nobody is told. The next update carries it."""
    actor.require(Permission.RESPOND)
    with writing():
        relock(announcement)
        assign(announcement, correction.given())
        announcement.save()


def delete(actor: Actor, announcement: Announcement) -> None:
    actor.require(Permission.RESPOND)
    with writing():
        relock(announcement)
        if not announcement.resolved_at:
            raise Conflict("Resolve it first, so that those who were told hear that it is over.")
        announcement.delete()


def _say(actor: Actor, announcement: Announcement, status: Stage, message: str, phase: Phase) -> None:
    team, now = actor.team, timezone.now()
    announcement.status, announcement.resolved_at = status, now if phase == Phase.CLOSES else None
    announcement.save()
    Update.objects.create(announcement=announcement, status=status, message=message, author=actor.email, created_at=now)

    thread = f"pulsvault-announcement-{announcement.thread.hex}"
    wording: dict[str, Any] = {
        "headline": status.label,
        "subject": announcement.title,
        "facts": [
            ("Update", message),
            ("Impact", Impact(announcement.impact).label),
            ("Since", dated(announcement.created_at, team.zone)),
        ],
        "tone": announcement.tone,
        "thread": thread,
        "url": public_link("announcement", announcement.pk),
    }
    details = {"id": announcement.pk, "status": status, "impact": announcement.impact, "url": wording["url"]}
    data = {"title": announcement.title, "message": message, "announcement": details}
    notification = standalone(team, EVENTS[phase], wording, data)
    notification.subject_kind, notification.subject_id = SUBJECT, announcement.pk
    notification.order_key, notification.phase = thread, phase
    publish([notification])

    public = {"url": public_link("public_announcement", team.slug, announcement.pk), "thread": f"{thread}-public"}
    broadcast(page_of_team(team), EVENTS[phase], phase, (SUBJECT, announcement.pk), wording | public)
    UPDATES.take(team.pk)
