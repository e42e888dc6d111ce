"""The Alert routes pages."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from channels.models import Destination
from channels.registry import KINDS
from pulsvault.accounts.access import Permission
from pulsvault.accounts.pages import PageRequest, follow_link_into, go_back, member_page
from pulsvault.errors import Invalid
from pulsvault.forms import Entry, SchemaForm, confirm_page, fields_of, form_page, project_choice
from routes import editing
from routes.inputs import NewRoute, PathEntry, RouteChange
from routes.models import PathAssignment, Route
from routes.retry_offers import retry_offers
from routes.send_test import send_test
from routes.views.common import after_edit

TYPED_KINDS = {name: kind for name, kind in KINDS.items() if kind.can_be_typed_into_route}


def managed_route(request: PageRequest, pk: int) -> Route:
    route = get_object_or_404(Route.objects.visible_to(request.actor), pk=pk)
    request.actor.require(Permission.MANAGE)
    return route


@member_page
def route_list(request: PageRequest) -> HttpResponse:
    return render(request, "routes/list.html", {"routes": Route.objects.in_detail(request.actor)})


@member_page
def route_page(request: PageRequest, pk: int) -> HttpResponse:
    follow_link_into(request, Route.objects.filter(pk=pk).values_list("team", flat=True))
    route = get_object_or_404(Route.objects.in_detail(request.actor), pk=pk)
    offers = retry_offers(request.actor)
    channels = [(channel, offers[channel.destination_id]) for channel in route.channels.all()]
    return render(request, "routes/route.html", {"route": route, "channels": channels})


def _channel_entries(request: PageRequest) -> dict[str, Entry]:
    """The team's destinations to tick, and the address of each kind that can be typed into a route."""
    entries = {}
    if destinations := Destination.objects.integrations(request.actor).values_list("pk", "name"):
        ticks = forms.MultipleChoiceField(choices=destinations, widget=forms.CheckboxSelectMultiple, required=False)
        ticks.label = "Destinations"
        entries["destinations"] = Entry(ticks)
    for name, kind in TYPED_KINDS.items():
        for key, entry in fields_of(kind, under=f"{name}.config").items():
            if entry.field.required or not entry.advanced:
                entry.field.required = False
                entries[key] = entry
    return entries


def _entered_channels(values: dict[str, Any]) -> list[dict[str, Any]]:
    channels: list[dict[str, Any]] = [{"destination": pk} for pk in values.pop("destinations", [])]
    problems: dict[str, str] = {}
    for name, kind in TYPED_KINDS.items():
        if config := values.pop(f"{name}.config"):
            channels.append({"kind": name, "config": config})
            try:
                kind.entered(config)
            except Invalid as invalid:  # gathered here, so that each stands beside its field
                problems |= invalid.under(name).problems
    if problems:
        raise Invalid(problems)
    if not channels:
        raise Invalid({"channels": "A route needs somewhere to send to. Fill in or tick at least one."})
    return channels


@member_page
def new_route(request: PageRequest) -> HttpResponse:
    request.actor.require(Permission.MANAGE)

    def save(form: SchemaForm) -> HttpResponse:
        values, route = form.values(), Route(team=request.actor.team)
        channels = _entered_channels(values)
        edit = editing.save_route(request.actor, route, NewRoute.model_validate(values | {"channels": channels}))
        return after_edit(request, edit, "route", route.pk)

    general = fields_of(NewRoute, without=["channels", "paths"])
    general["is_default"].field.initial = not Route.objects.filter(team=request.actor.team, is_default=True).exists()
    form = SchemaForm(request, {"name": general.pop("name")} | _channel_entries(request) | general)
    lead = "Fill in one or more places to send to. Other services are added under Integrations."
    return form_page(request, form, save, title="Add a route", lead=lead, submit="Add route")


@member_page
def edit_route(request: PageRequest, pk: int) -> HttpResponse:
    route = managed_route(request, pk)

    def save(form: SchemaForm) -> HttpResponse:
        return after_edit(request, editing.save_route(request.actor, route, form.parsed(RouteChange)), "route", pk)

    form = SchemaForm(request, fields_of(NewRoute, stored=vars(route), without=["channels", "paths"]))
    return form_page(request, form, save, title=f"Edit {route}", submit="Save")


@member_page
def delete_route(request: PageRequest, pk: int) -> HttpResponse:
    route = managed_route(request, pk)
    if request.method == "POST":
        return after_edit(request, editing.delete(request.actor, route), "routes")
    instead = "nobody" if route.is_default else "the default route"
    warning = f"What waits on it is skipped, and its alerts go to {instead} from now on."
    return confirm_page(request, f"Delete the route {route}?", warning, "Delete route")


@member_page
@require_POST
def test_route(request: PageRequest, pk: int) -> HttpResponse:
    send_test(request.actor, managed_route(request, pk))
    messages.success(request, "Each channel shows how its test went.")
    return go_back(request)


@member_page
def add_path(request: PageRequest, pk: int) -> HttpResponse:
    route = managed_route(request, pk)

    def save(form: SchemaForm) -> HttpResponse:
        editing.add_path(request.actor, route, form.parsed(PathEntry))
        return redirect("route", pk)

    form = SchemaForm(request, project_choice(request.actor) | fields_of(PathEntry, without=["project"]))
    return form_page(request, form, save, title=f"Assign a path to {route}", submit="Assign path")


@member_page
@require_POST
def remove_path(request: PageRequest, pk: int) -> HttpResponse:
    assignment = get_object_or_404(PathAssignment, project__in=request.actor.projects, pk=pk)
    editing.remove_path(request.actor, assignment)
    return go_back(request)
