"""Adding a monitor."""

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from pulsvault.accounts.access import Permission
from pulsvault.accounts.pages import PageRequest, member_page
from pulsvault.forms import Entry, SchemaForm, fields_of, form_page, project_choice
from sources import editing
from sources.kinds import MONITOR
from sources.models import Source, SourceQuerySet
from sources.monitors import components
from sources.monitors.registry import COMPOSITE, DESCRIPTIONS, TYPES

MOST_TICKS = 1000


class Ticks(forms.CheckboxSelectMultiple):
    template_name = "sources/component_ticks.html"  # Django's renders three more templates for each tick


def component_ticks(sources: SourceQuerySet, initial: list[int] | None = None) -> dict[str, Entry]:
    """In place of the field for typed ids, unless there are too many to look through."""
    rows = components.candidates(sources).values_list("pk", "path", "environment", "project__name")[: MOST_TICKS + 1]
    if len(rows) > MOST_TICKS:
        return {}
    choices = [(str(pk), f"{path} ({project}, {environment})") for pk, path, environment, project in rows]
    ticks = forms.MultipleChoiceField(choices=choices, widget=Ticks, initial=initial)
    ticks.label = "Components, from the same project"
    return {"config.components": Entry(ticks)}


def unused_settings(provider: str) -> list[str]:
    """The general settings that mean nothing to this type."""
    return [
        *("expires_at", "config", "secret_from", "store_secret"),
        *([] if provider == "ssl" else ["expiry_warning_days"]),
        *([] if TYPES[provider].scheduled else ["interval_seconds"]),
    ]


@member_page
def choose_type(request: PageRequest) -> HttpResponse:
    request.actor.require(Permission.MANAGE)
    types = [(name, check.label, DESCRIPTIONS[name]) for name, check in TYPES.items()]
    return render(request, "sources/choose_monitor.html", {"types": types})


@member_page
def new_monitor(request: PageRequest, provider: str) -> HttpResponse:
    request.actor.require(Permission.MANAGE)
    if provider not in TYPES:
        raise Http404
    if not request.actor.projects:
        return redirect("new_project")

    def save(form: SchemaForm) -> HttpResponse:
        new = form.parsed(editing.NewSource, kind=MONITOR, provider=provider)
        return redirect("source", editing.create_source(request.actor, new).pk)

    general = fields_of(editing.SourceSettings, without=["enabled", *unused_settings(provider)])
    general["environment"].field.initial = "production"
    place = {name: general.pop(name) for name in ("environment", "path")}
    check = fields_of(TYPES[provider], under="config")
    if provider == COMPOSITE:
        check |= component_ticks(Source.objects.visible_to(request.actor))
    form = SchemaForm(request, project_choice(request.actor, request.GET.get("project")) | place | check | general)
    title = f"Add a monitor: {TYPES[provider].label}"
    return form_page(request, form, save, title=title, lead=DESCRIPTIONS[provider], submit="Add monitor")
