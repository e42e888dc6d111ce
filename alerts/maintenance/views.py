from collections.abc import Callable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from alerts.maintenance import windows
from alerts.maintenance.models import Window
from pulsvault.accounts.access import Permission
from pulsvault.accounts.pages import PageRequest, member_page
from pulsvault.forms import Entry, SchemaForm, confirm_page, fields_of, form_page, project_choice
from pulsvault.history_paging import page_of_history


def _window(request: PageRequest, pk: int) -> Window:
    window = get_object_or_404(Window.objects.visible_to(request.actor), pk=pk)
    request.actor.require(Permission.RESPOND)
    return window


@member_page
def window_list(request: PageRequest) -> HttpResponse:
    page = page_of_history(request, *Window.objects.visible_to(request.actor).runs())
    return render(request, "alerts/maintenance.html", {"page": page})


def _entries(stored: dict[str, Any]) -> dict[str, Entry]:
    entries = fields_of(windows.WindowSettings, stored=stored)
    for name in ("starts_at", "ends_at"):
        moment: datetime | None = stored.get(name)
        if moment and moment.tzinfo:
            moment = moment.astimezone(ZoneInfo(stored["time_zone"]))
        entries[name].field.initial = moment and f"{moment:%Y-%m-%dT%H:%M}"
        entries[name].field.widget = forms.TextInput({"type": "datetime-local"})
    return entries


def _form(
    request: PageRequest, entries: dict[str, Entry], keep: Callable[[SchemaForm], object], title: str
) -> HttpResponse:
    def save(form: SchemaForm) -> HttpResponse:
        if "preview" not in request.POST:
            keep(form)
            return redirect("maintenance")
        values = {name: value for name, value in form.values().items() if name != "project"}
        previewed = windows.draft(request.actor, Window(), windows.WindowSettings.model_validate(values))
        return render(request, "alerts/window_form.html", {"form": form, "title": title, "previewed": previewed})

    return form_page(request, SchemaForm(request, entries), save, "alerts/window_form.html", title=title)


@member_page
def new_window(request: PageRequest) -> HttpResponse:
    request.actor.require(Permission.RESPOND)
    suggested = {"starts_at": timezone.now(), "time_zone": timezone.get_current_timezone_name()}
    entries = project_choice(request.actor, request.GET.get("project")) | _entries(suggested)
    return _form(
        request,
        entries,
        lambda form: windows.declare(request.actor, form.parsed(windows.NewWindow)),
        "Plan maintenance",
    )


@member_page
def edit_window(request: PageRequest, pk: int) -> HttpResponse:
    window = _window(request, pk)

    def keep(form: SchemaForm) -> None:
        windows.change(request.actor, window, form.parsed(windows.WindowChange))

    return _form(request, _entries(windows.settings_of(window)), keep, f"Edit {window}")


@member_page
def delete_window(request: PageRequest, pk: int) -> HttpResponse:
    window = _window(request, pk)
    if request.method == "POST":
        windows.delete(request.actor, window)
        return redirect("maintenance")
    warning = (
        "If it is under way it ends now, and what is still broken notifies." + " It does not repeat." * window.weekly
    )
    return confirm_page(request, f"Delete {window}?", warning, "Delete window")
