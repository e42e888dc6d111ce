"""The team's side of the status page: its settings, monitors and subscribers."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from pulsvault.accounts.access import Permission
from pulsvault.accounts.pages import PageRequest, enter_team, member_page
from pulsvault.forms import SchemaForm, confirm_page, fields_of, form_page
from pulsvault.paging import page_of
from routes.models import Delivery
from routes.retry_offers import retry_offers
from statuspage import editing, subscribers


@member_page
def overview(request: PageRequest) -> HttpResponse:
    status_page = editing.page_of_team(request.actor.team)
    news = Delivery.objects.visible_to(request.actor).filter(destination_id=status_page.news_list_id or 0)
    context = {
        "status_page": status_page,
        "page": page_of(request, editing.monitors(request.actor)),
        "subscribers": subscribers.confirmed(request.actor).count(),
        "waiting": news.waiting().count(),
        "offer": status_page.news_list_id and retry_offers(request.actor)[status_page.news_list_id],
    }
    return render(request, "statuspage/overview.html", context)


@member_page
def edit_page(request: PageRequest, team_id: int) -> HttpResponse:
    enter_team(request, team_id)
    request.actor.require(Permission.MANAGE)

    def save(form: SchemaForm) -> HttpResponse:
        editing.change_page(request.actor, form.parsed(editing.PageSettings))
        messages.success(request, "Saved.")
        return redirect("status_page")

    form = SchemaForm(request, fields_of(editing.PageSettings, stored=vars(editing.page_of_team(request.actor.team))))
    return form_page(request, form, save, title="Status page settings", submit="Save")


@member_page
def edit_monitor(request: PageRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(editing.monitors(request.actor), pk=pk)
    request.actor.require(Permission.MANAGE)

    def save(form: SchemaForm) -> HttpResponse:
        editing.change_monitor(request.actor, source, form.parsed(editing.MonitorSettings))
        messages.success(request, "Saved.")
        return redirect("status_page")

    group = f", under its group “{source.group}”" if source.group else ""
    lead = f"Visitors see its display name, state and uptime{group}. They see nothing else."
    form = SchemaForm(request, fields_of(editing.MonitorSettings, stored=vars(editing.shown_as(source))))
    return form_page(request, form, save, title=f"{source} on the status page", lead=lead, submit="Save")


@member_page
def subscriber_list(request: PageRequest) -> HttpResponse:
    request.actor.require(Permission.MANAGE)
    page = page_of(request, subscribers.confirmed(request.actor))
    return render(request, "statuspage/subscribers.html", {"page": page})


@member_page
def remove_subscriber(request: PageRequest, pk: int) -> HttpResponse:
    subscriber = get_object_or_404(subscribers.confirmed(request.actor), pk=pk)
    request.actor.require(Permission.MANAGE)
    if request.method == "POST":
        subscribers.remove(request.actor, subscriber)
        messages.success(request, "Removed.")
        return redirect("subscribers")
    warning = "The address is erased. Only its owner can subscribe it again."
    return confirm_page(request, f"Remove {subscriber.address}?", warning, "Remove")
