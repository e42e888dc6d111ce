"""The alert list's filters, which the Alerts page and the API share."""

from typing import Any, cast

import django_filters
from django.db.models import F

from alerts.lifecycle import Status
from alerts.models import AlertQuerySet
from pulsvault.filters import PlaceFilters

OPEN, ALL = "open", "all"


class AlertFilters(PlaceFilters):
    status = django_filters.ChoiceFilter(
        choices=[(OPEN, "Open"), *Status.choices, (ALL, "All")], empty_label=None, method="by_status"
    )

    def by_status(self, alerts: AlertQuerySet, _name: str, status: str) -> AlertQuerySet:
        if status == Status.RESOLVED:
            return alerts.filter(resolved_at__isnull=False)
        return alerts if status in (OPEN, ALL) else alerts.filter(status=status)

    def filter_queryset(self, queryset: Any) -> Any:
        alerts = super().filter_queryset(queryset)
        if (status := self.form.cleaned_data.get("status")) == Status.RESOLVED:
            return alerts.order_by("-resolved_at", "-pk")
        if status == ALL:
            return alerts.order_by(F("resolved_at").desc(nulls_first=True), "-pk")
        return alerts.filter(resolved_at__isnull=True).order_by("rank", "failing_since", "pk")

    @property
    def alerts(self) -> AlertQuerySet:
        return cast(AlertQuerySet, self.qs)
