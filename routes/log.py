"""The delivery log's filters, which its page and the API share."""

import django_filters
from django import forms

from pulsvault.filters import ChoiceFilter, IdFilter, ListFilter
from routes.models import Attempt, Delivery, Status
from routes.models.outbox import DeliveryQuerySet


class LogFilters(django_filters.FilterSet):
    channel_id = IdFilter(label="Channel")
    event_type = ListFilter(
        label="Event types",
        widget=forms.TextInput({"placeholder": "credential.failing, route.test", "autocapitalize": "off"}),
    )
    status = ChoiceFilter(choices=Attempt.Result.choices, label="Status", empty_label="Any")


class DeliveryFilters(django_filters.FilterSet):
    channel_id = IdFilter()
    status = ChoiceFilter(choices=Status.choices, method="by_status")

    def by_status(self, deliveries: DeliveryQuerySet, _name: str, status: str) -> DeliveryQuerySet:
        if status in (Status.QUEUED, Status.RETRYING):  # which have an index of their own
            return deliveries.filter(pk__in=Delivery.objects.waiting().filter(status=status).values("pk"))
        return deliveries.filter(status=status)
