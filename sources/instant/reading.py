"""What the pages and the API show of instant sources."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, QuerySet, When

from alerts.models import SUBJECT, Alert
from pulsvault.accounts.access import Actor
from routes.models import Delivery, Notification
from sources.instant.health import Mode, Status
from sources.instant.models import OPEN_STAGES, Happening, Instant, Subscription
from sources.models import Source

MOST_SHOWN = 100
WORST_FIRST = [Status.ERROR, Status.FALLBACK, *(each for each in Status if each not in (Status.ERROR, Status.FALLBACK))]


@dataclass(frozen=True)
class Period:
    mode: Mode
    start: datetime
    end: datetime | None


def by_status(actor: Actor) -> dict[str, list[Instant]]:
    """The worst first. A status depends on the time, so the health rules decide it and not the database."""
    groups: dict[str, list[Instant]] = {status: [] for status in WORST_FIRST}
    for instant in Instant.objects.visible_to(actor):
        groups[instant.status].append(instant)
    return groups


def with_status(groups: dict[str, list[Instant]], status: str | None) -> list[Instant]:
    return [instant for name, group in groups.items() if status in (None, name) for instant in group]


def history(source: Source) -> QuerySet[Happening]:
    return source.happenings.order_by("-at", "-pk")


def periods(source: Source) -> list[Period]:
    """Which mode covered which time, newest first."""
    found: list[Period] = []
    for mode, at in history(source).exclude(mode="").values_list("mode", "at")[:MOST_SHOWN]:
        found.append(Period(Mode(mode), at, found[-1].start if found else None))
    return found


def subscriptions(instant: Instant) -> QuerySet[Subscription]:
    is_over = Case(When(stage__in=OPEN_STAGES, then=0), default=1)
    return instant.subscriptions.defer("secrets").order_by(is_over, "-pk")[: 2 * MOST_SHOWN]


def _newest(deliveries: QuerySet[Delivery], most: int) -> QuerySet[Delivery]:
    return deliveries.select_related("notification").defer("notification__data").order_by("-pk")[:most]


def alert_deliveries(source: Source, most: int = MOST_SHOWN) -> QuerySet[Delivery]:
    alerts = Alert.objects.filter(source_id=source.pk).values("pk")
    about = Delivery.objects.filter(notification__subject_kind=SUBJECT, notification__subject_id__in=alerts)
    return _newest(about.for_display(), most)


def event_deliveries(source: Source, most: int = MOST_SHOWN) -> QuerySet[Delivery]:
    events = Notification.objects.filter(subject_kind="source", subject_id=source.pk).order_by("-created_at", "-pk")
    return _newest(Delivery.objects.filter(notification__in=events[:most]).for_display(), most)
