"""Times, spans and counts in words, for pages and messages alike."""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import pairwise

_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def span(length: timedelta) -> str:
    """The two largest units, as in "2 h 5 min". Seconds are left out from a minute on."""
    seconds = max(int(length.total_seconds()), 0)
    if seconds < 60:
        return f"{seconds} s"
    for (unit, size), (smaller_unit, smaller_size) in pairwise(_UNITS):
        if seconds >= size:
            rest = seconds % size // smaller_size
            return f"{seconds // size} {unit}" + (f" {rest} {smaller_unit}" if rest else "")
    return f"{seconds // 60} min"


def clock(moment: datetime, zone: tzinfo, now: datetime) -> str:
    """As in "15:42 CET", with the date when that is not today."""
    local, today = moment.astimezone(zone), now.astimezone(zone).date()
    if local.date() == today:
        return f"{local:%H:%M %Z}"
    return dated(moment, zone) if local.year == today.year else f"{local.day} {local:%b %Y %H:%M %Z}"


@lru_cache(maxsize=256)  # the messages of a batch repeat the same few times
def dated(moment: datetime, zone: tzinfo) -> str:
    """As in "4 Mar 15:42 CET", for a message that may be read on another day."""
    local = moment.astimezone(zone)
    return f"{local.day} {local:%b %H:%M %Z}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
