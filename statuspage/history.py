"""90 days of uptime for many monitors at once.

Reading thousands of days is too slow for a request. So the worker draws the days that can no longer change,
once a day, and a request adds the rest.
"""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Any

from django.utils.safestring import SafeString, mark_safe

from pulsvault.db import update_rows, writing
from pulsvault.wording import counted
from pulsvault.worker.jobs import UnhurriedJob
from sources.models import Day
from sources.uptime import DAYS, Bar, percentage
from statuspage.models import PublicMonitor

# Places in the bar. Yesterday can still get the result of a check that ran over midnight.
SETTLED, RECENT = range(DAYS - 2), range(DAYS - 2, DAYS)
BATCH = 20


@dataclass
class History:
    ok: int = 0
    failed: int = 0
    days: int = 0
    days_with_failures: int = 0
    shapes: str = ""  # SVG, of numbers, dates and our own words alone

    def add(self, bars: Mapping[int, Bar]) -> None:
        """By place, oldest first. Good days in a row make one line, and each of the others has a tooltip."""
        good = [place for place, bar in bars.items() if not bar.failed]
        for _, in_a_row in groupby(enumerate(good), key=lambda pair: pair[1] - pair[0]):
            places = [place for _, place in in_a_row]
            self._draw("good", places[0], len(places))
        for place, bar in bars.items():
            self.ok, self.failed, self.days = self.ok + bar.ok, self.failed + bar.failed, self.days + 1
            if bar.failed:
                self.days_with_failures += 1
                self._draw(bar.tone, place, 1, f"<title>{bar.day}: {bar.uptime}</title>")

    def _draw(self, tone: str, place: int, width: int, tooltip: str = "") -> None:
        self.shapes += f'<path class="{tone}" d="M{place} 10h{width}">{tooltip}</path>'

    @property
    def uptime(self) -> str:
        return percentage(self.ok, self.failed)

    @property
    def percent(self) -> float | None:
        return float(self.uptime.removesuffix("%")) if self.uptime else None

    @property
    def label(self) -> str:
        return self.uptime and f"{self.uptime} uptime"

    @property
    def svg(self) -> SafeString:
        return mark_safe(
            f'<svg class="days" viewBox="0 0 {DAYS} 10" preserveAspectRatio="none" role="img" '
            f'aria-label="Failures on {self.days_with_failures} of {counted(self.days, "day")} with results">'
            f'<path class="quiet" d="M0 10h{DAYS}"/>{self.shapes}</svg>'
        )


def _add_days(to: Mapping[int, History], places: range, today: date) -> None:
    dates = {today - timedelta(DAYS - 1 - place): place for place in places}
    days = Day.objects.filter(source__in=to, day__range=(min(dates), max(dates))).order_by("source_id", "day")
    for source_id, rows in groupby(days.values_list("source", "day", "ok", "failed"), key=lambda row: row[0]):
        to[source_id].add({dates[day]: Bar(day, ok, failed) for _, day, ok, failed in rows})


def _settled(source_ids: Collection[int], today: date) -> dict[int, History]:
    found = {pk: History() for pk in source_ids}
    _add_days(found, SETTLED, today)
    return found


def histories(drawn: Mapping[int, dict[str, Any] | None], today: date) -> dict[int, History]:
    """`drawn` has each source's settled days, or None if the worker has not drawn them today."""
    found = {pk: History(**stored) for pk, stored in drawn.items() if stored}
    found |= _settled(drawn.keys() - found.keys(), today)
    _add_days(found, RECENT, today)
    return found


class HistoryDrawer(UnhurriedJob):
    every = timedelta(seconds=2)

    def look(self, now: datetime) -> bool:
        today = now.date()
        if batch := list(PublicMonitor.objects.filter(public=True).exclude(drawn_on=today).order_by("pk")[:BATCH]):
            settled = _settled([each.source_id for each in batch], today)
            for each in batch:
                each.settled_days, each.drawn_on = asdict(settled[each.source_id]), today
            with writing():
                update_rows(batch, ["settled_days", "drawn_on"])
        return bool(batch)
