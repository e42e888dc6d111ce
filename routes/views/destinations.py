"""The Integrations pages."""

from django.contrib import messages
from django.db.models import Prefetch
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from channels.destinations import NewDestination
from channels.models import Destination
from channels.registry import KINDS, kind_choices
from pulsvault.accounts.access import Permission
from pulsvault.accounts.pages import PageRequest, go_back, member_page
from pulsvault.forms import SchemaForm, confirm_page, fields_of, form_page
from pulsvault.wording import counted
from routes import editing
from routes.models import Channel
from routes.outbox import retrying
from routes.retry_offers import retry_offers
from routes.views.common import after_edit


def _managed_destination(request: PageRequest, pk: int) -> Destination:
    destination = get_object_or_404(Destination.objects.integrations(request.actor), pk=pk)
    request.actor.require(Permission.MANAGE)
    return destination


@member_page
def integrations(request: PageRequest) -> HttpResponse:
    channels = Channel.objects.filter(route__team=request.actor.team).select_related("route")
    offers = retry_offers(request.actor)
    destinations = [
        (destination, offers[destination.pk])
        for destination in Destination.objects.integrations(request.actor).prefetch_related(
            Prefetch("channels", channels)
        )
    ]
    return render(request, "routes/integrations.html", {"destinations": destinations, "kinds": kind_choices()})


def _destination_form(request: PageRequest, destination: Destination, kind: str, title: str) -> HttpResponse:
    def save(form: SchemaForm) -> HttpResponse:
        edit = editing.save_destination(request.actor, destination, form.parsed(NewDestination, kind=kind))
        return after_edit(request, edit, "integrations")

    name = fields_of(NewDestination, stored=vars(destination), without=["kind", "config"])
    form = SchemaForm(request, name | fields_of(KINDS[kind], under="config", stored=destination.config))
    return form_page(request, form, save, title=title, submit="Save destination")


@member_page
def new_destination(request: PageRequest, kind: str) -> HttpResponse:
    request.actor.require(Permission.MANAGE)
    if kind not in KINDS:
        raise Http404
    return _destination_form(request, Destination(team=request.actor.team), kind, f"Add {KINDS[kind].label}")


@member_page
def edit_destination(request: PageRequest, pk: int) -> HttpResponse:
    destination = _managed_destination(request, pk)
    return _destination_form(request, destination, destination.kind, f"Edit {destination}")


@member_page
def delete_destination(request: PageRequest, pk: int) -> HttpResponse:
    destination = _managed_destination(request, pk)
    if request.method == "POST":
        return after_edit(request, editing.delete(request.actor, destination), "integrations")
    routes = counted(destination.channels.values("route").distinct().count(), "route")
    warning = f"It is removed from {routes}. What waits for it stops at Not delivered, and cannot be retried."
    return confirm_page(request, f"Delete {destination}?", warning, "Delete destination")


@member_page
@require_POST
def retry_destination(request: PageRequest, pk: int) -> HttpResponse:
    destination = get_object_or_404(Destination.objects.visible_to(request.actor), pk=pk)
    retried = retrying.retry_all(request.actor, retrying.of_destination(destination))
    messages.success(request, f"Queued {counted(retried, 'delivery', 'deliveries')} again.")
    return go_back(request)
