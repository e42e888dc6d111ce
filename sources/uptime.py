"""The two charts that are drawn from history: uptime and latency."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from sources.models import Day

DAYS = 90
CHART_WIDTH, CHART_HEIGHT = 600, 100


def percentage(ok: int, failed: int) -> str:
    """Rounded down, so that 100% means no failure at all."""
    return f"{ok * 10_000 // (ok + failed) / 100:g}%" if ok or failed else ""


@dataclass(frozen=True)
class Bar:
    day: date
    ok: int = 0
    failed: int = 0

    @property
    def tone(self) -> str:
        if not self.failed:
            return "good" if self.ok else "quiet"
        return "warning" if self.ok >= self.failed * 99 else "error"

    @property
    def uptime(self) -> str:
        return percentage(self.ok, self.failed)


def bars(days_by_date: Mapping[date, Day], today: date) -> list[Bar]:
    """One for each of the last 90 days, oldest first."""
    dates = [today - timedelta(ago) for ago in reversed(range(DAYS))]
    return [Bar(each, day.ok, day.failed) if (day := days_by_date.get(each)) else Bar(each) for each in dates]


@dataclass(frozen=True)
class Line:
    points: str  # for an SVG polyline
    first: datetime | date
    median_ms: int
    highest_ms: int


def line(samples: Sequence[tuple[datetime | date, int]]) -> Line | None:
    """Of latencies, oldest first. The scale starts at zero."""
    if len(samples) < 2:
        return None
    values = [milliseconds for _, milliseconds in samples]
    step, scale = CHART_WIDTH / (len(values) - 1), CHART_HEIGHT / (max(values) or 1)
    points = " ".join(f"{index * step:.0f},{CHART_HEIGHT - value * scale:.0f}" for index, value in enumerate(values))
    return Line(points, samples[0][0], sorted(values)[len(values) // 2], max(values))
