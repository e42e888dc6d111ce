"""The alert list's filters, which the Alerts page and the API share."""

from typing import cast

from alerts.lifecycle import Status
from alerts.models import AlertQuerySet
from pulsvault.filters import ChoiceFilter, PlaceFilters

OPEN, ALL = "open", "all"


class AlertFilters(PlaceFilters):
    status = ChoiceFilter(choices=[(OPEN, "Open"), *Status.choices, (ALL, "All")], empty_label=None, method="by_status")

    def by_status(self, alerts: AlertQuerySet, _name: str, status: str) -> AlertQuerySet:
        return alerts if status in (OPEN, Status.RESOLVED, ALL) else alerts.filter(status=status)

    @property
    def alerts(self) -> AlertQuerySet:
        """Both the open and the resolved ones that match, unless a status of open alerts is chosen."""
        return cast(AlertQuerySet, self.qs)

    @property
    def with_past(self) -> bool:
        return self.active().get("status") in (Status.RESOLVED, ALL)

    def runs(self) -> list[AlertQuerySet]:
        """What is listed. Open and resolved alerts are read apart, since each have their own indexes."""
        if not self.with_past:
            return [self.alerts.open().order_by("rank", "failing_since", "pk").for_display()]
        in_project = self.filters["project"].filter(cast(AlertQuerySet, self.queryset), self.active().get("project"))
        past = cast(AlertQuerySet, in_project).past(self.place()).order_by("-resolved_at", "-pk").for_display()
        return [self.alerts.open().order_by("-pk").for_display(), past] if self.active()["status"] == ALL else [past]
