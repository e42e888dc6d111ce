from datetime import datetime

from django.db.models import QuerySet

from alerts.maintenance.models import Window
from alerts.models import Alert
from pulsvault.db import prepared


@prepared
def _live(project_id: int, now: datetime) -> QuerySet[Window]:
    return Window.objects.current().filter(project=project_id, starts_at__lte=now)


class Cover:
    """Says until when an alert is under maintenance. It reads each project's windows once."""

    def __init__(self) -> None:
        self._windows: dict[int, list[Window]] = {}

    def until(self, alert: Alert, now: datetime) -> datetime | None:
        if alert.project_id not in self._windows:
            self._windows[alert.project_id] = _live(alert.project_id, now)
        covering = [each for each in self._windows[alert.project_id] if each.covers(alert.environment, alert.path)]
        return max(filter(None, (window.open_until(now) for window in covering)), default=None)
