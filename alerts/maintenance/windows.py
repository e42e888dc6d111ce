"""Declaring, changing and ending maintenance."""

from datetime import datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import AfterValidator, BeforeValidator, Field

from alerts.maintenance import clock
from alerts.maintenance.models import Window
from alerts.maintenance.occurrences import WEEK, Occurrence, on_the_wall
from pulsvault.accounts.access import Actor, Permission
from pulsvault.config import Mark
from pulsvault.db import relock, writing
from pulsvault.errors import Invalid
from pulsvault.inputs import Input, Keyword, Name, OptionalName, PathPrefix, TimeZone, all_optional, in_utc
from pulsvault.worker.wake import wake_worker

LONGEST = timedelta(days=90)  # a mistyped year must not mute a project for good


def _written_out(value: object) -> object:
    if not isinstance(value, datetime) and not (isinstance(value, str) and ":" in value):
        raise ValueError("Give the date and the time, as 2027-03-04 22:00.")
    return value.strip() if isinstance(value, str) else value


def _plausible(moment: datetime) -> datetime:
    if not 2000 <= moment.year <= 2200:
        raise ValueError("This is not a plausible year.")
    return in_utc(moment)


def _named(prefix: str) -> str:
    if not prefix:
        raise ValueError("Name a path, or choose the whole project instead.")
    return prefix


def _typed_paths(typed: object) -> object:
    return [path for path in typed.replace(",", "\n").splitlines() if path.strip()] if isinstance(typed, str) else typed


Moment = Annotated[datetime, BeforeValidator(_written_out), AfterValidator(_plausible)]


class WindowSettings(Input):
    title: Name
    paths: Annotated[
        list[Annotated[PathPrefix, AfterValidator(_named)]],
        Field(max_length=200, description="One to a line. payments covers payments/stripe too."),
        BeforeValidator(_typed_paths),
        Mark.MULTILINE,
    ] = []
    all: Annotated[bool, Field(title="Or the whole project")] = False
    environment: Annotated[OptionalName | None, Field(description="Blank covers every environment.")] = None
    starts_at: Annotated[Moment, Field(title="Start")]
    ends_at: Annotated[Moment, Field(title="End")]
    time_zone: Annotated[TimeZone | None, Field(description="Of these two times, and of the repeats.")] = None
    weekly: Annotated[bool, Field(title="Repeat every week")] = False
    public: Annotated[bool, Field(title="Show on the status page", description="With its title and times only.")] = (
        False
    )


class NewWindow(WindowSettings):
    project: Keyword


@all_optional
class WindowChange(WindowSettings):
    pass


def settings_of(window: Window) -> dict[str, Any]:
    """What would declare it again as it is."""
    starts_at, ends_at = window.starts_at, window.ends_at
    if window.weekly:  # its present or next occurrence, on the wall clock
        start, end = map(datetime.fromisoformat, (window.first_start, window.first_end))
        weeks = round((window.preview[0].starts_at.replace(tzinfo=None) - start) / WEEK)
        starts_at, ends_at = start + weeks * WEEK, end + weeks * WEEK
    own = {name: getattr(window, name) for name in ("title", "paths", "environment", "time_zone", "weekly", "public")}
    return own | {"all": not window.paths, "starts_at": starts_at, "ends_at": ends_at}


def draft(actor: Actor, window: Window, settings: WindowSettings) -> Window:
    """Checks the settings and puts them on the window, without saving."""
    if bool(settings.paths) == settings.all:
        raise Invalid({"paths": "Either name the paths or choose the whole project."})
    window.title, window.paths, window.public = settings.title, settings.paths, settings.public
    window.environment, window.weekly = settings.environment or "", settings.weekly
    window.time_zone = settings.time_zone or actor.team.time_zone
    zone, given = ZoneInfo(window.time_zone), (settings.starts_at, settings.ends_at)
    start, end = (moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment for moment in given)
    exact = not window.weekly and all(moment.tzinfo for moment in given)
    first = Occurrence(*given) if exact else on_the_wall(start, end, zone)
    if first.ends_at <= first.starts_at or (window.weekly and end <= start):
        raise Invalid({"ends_at": "It must end after it starts. For a night's work, give the next day's date."})
    if first.ends_at - first.starts_at > LONGEST or (window.weekly and end - start >= WEEK):
        raise Invalid({"ends_at": "A window lasts at most 90 days, and a weekly one less than a week."})
    window.starts_at, window.ends_at = first.starts_at, first.ends_at
    window.first_start, window.first_end = (start.isoformat(), end.isoformat()) if window.weekly else ("", "")
    return window


def declare(actor: Actor, new: NewWindow) -> Window:
    actor.require(Permission.RESPOND)
    window = draft(actor, Window(project=actor.named_project(new.project), created_by=actor.email), new)
    if window.state == "completed":
        raise Invalid({"ends_at": "This time has passed already."})
    with writing():
        window.save()
        clock.catch_up(window, timezone.now(), announce="scheduled")
        wake_worker()
    return window


def change(actor: Actor, window: Window, changes: WindowSettings) -> None:
    actor.require(Permission.RESPOND)
    with writing():
        relock(window)
        given, planned = changes.given(), window.preview[:1]
        # Naming paths stops it covering everything, and the other way round, unless both are said.
        implied: dict[str, Any] = {"all": False} if given.get("paths") else {"paths": []} if given.get("all") else {}
        draft(actor, window, WindowSettings.model_construct(**settings_of(window) | implied | given))
        moved = window.preview[:1] != planned
        clock.catch_up(
            window, timezone.now(), announce=("scheduled" if window.preview else "cancelled") if moved else ""
        )
        wake_worker()


def delete(actor: Actor, window: Window) -> None:
    """One that is under way ends now."""
    actor.require(Permission.RESPOND)
    with writing():
        relock(window)
        clock.call_off(window)
