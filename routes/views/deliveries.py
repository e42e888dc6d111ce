"""The delivery log, and Retry."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from pulsvault.accounts.pages import PageRequest, go_back, member_page
from pulsvault.history_paging import page_of_history
from pulsvault.paging import page_of
from routes.log import LogFilters
from routes.models import Attempt, Channel, Delivery, Notification
from routes.models.outbox import within_reach
from routes.outbox import retrying


@member_page
def delivery_log(request: PageRequest) -> HttpResponse:
    filters = LogFilters(request.GET, Attempt.objects.visible_to(request.actor))
    channels = Channel.objects.filter(route__team=request.actor.team).order_by("route__name", "position")
    names = [
        (pk, f"{route}: {name}") for pk, route, name in channels.values_list("pk", "route__name", "destination__name")
    ]
    filters.form.fields["channel_id"].widget = forms.Select(choices=[("", "Any"), *names])
    return render(request, "routes/log.html", {"filters": filters, "page": page_of_history(request, filters.qs)})


@member_page
def notification_page(request: PageRequest, pk: int) -> HttpResponse:
    notification = get_object_or_404(Notification, within_reach(request.actor), team=request.actor.team, pk=pk)
    deliveries = Delivery.objects.filter(notification=notification).for_display().order_by("pk")
    context = {"notification": notification, "page": page_of(request, deliveries)}
    return render(request, "routes/notification.html", context)


@member_page
@require_POST
def retry(request: PageRequest, pk: int) -> HttpResponse:
    retrying.retry(request.actor, get_object_or_404(Delivery.objects.visible_to(request.actor), pk=pk))
    return go_back(request)
