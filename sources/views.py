from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from alerts.models import Alert
from pulsvault.accounts.access import Permission
from pulsvault.accounts.pages import PageRequest, go_back, member_page
from pulsvault.filters import PlaceFilters
from pulsvault.forms import SchemaForm, confirm_page, fields_of, form_page
from pulsvault.history_paging import page_of_history
from pulsvault.paging import page_of
from sources import editing
from sources.behaviour import behaviour_of
from sources.credential_forms import NOT_ON_FORMS, shown_settings, store_login
from sources.filters import SourceFilters
from sources.kinds import KINDS, MONITOR
from sources.models import Source, SourceQuerySet
from sources.monitors.registry import COMPOSITE
from sources.monitors.views import component_ticks, unused_settings


def _source(request: PageRequest, pk: int) -> Source:
    return get_object_or_404(Source.objects.visible_to(request.actor), pk=pk)


def _filtered(request: PageRequest, slug: str, sources: SourceQuerySet, by: type[PlaceFilters]) -> dict[str, object]:
    project = request.actor.project(slug) if slug else None
    filters = by(request.GET, (sources.filter(project=project) if project else sources).defer("config"))
    return {"project": project, "filters": filters, "page": page_of(request, filters.qs)}


@member_page
def source_list(request: PageRequest, slug: str = "") -> HttpResponse:
    sources = Source.objects.visible_to(request.actor)
    return render(request, "sources/list.html", _filtered(request, slug, sources, SourceFilters))


@member_page
def source_page(request: PageRequest, pk: int) -> HttpResponse:
    source = _source(request, pk)
    if own_page := behaviour_of(source).page:
        return redirect(own_page, pk)
    context = {
        "source": source,
        "project": source.project,
        "alerts": Alert.objects.open().filter(source_id=source.pk),
        "page": page_of_history(request, source.results.order_by("-observed_at", "-pk")),
    }
    return render(request, "sources/source.html", context)


@member_page
def expiring(request: PageRequest, slug: str = "") -> HttpResponse:
    sources = Source.objects.visible_to(request.actor).expiring()
    return render(request, "sources/expiring.html", _filtered(request, slug, sources, PlaceFilters))


@member_page
def edit_source(request: PageRequest, pk: int) -> HttpResponse:
    source = _source(request, pk)
    request.actor.require(Permission.MANAGE)
    if own_page := behaviour_of(source).edit_page:
        return redirect(own_page, pk)

    def save(form: SchemaForm) -> HttpResponse:
        editing.change_source(request.actor, source, form.parsed(editing.SourceChange))
        return redirect("source", pk)

    unused = [] if KINDS[source.kind].expiry_event_type else ["expires_at", "expiry_warning_days"]
    if source.kind == MONITOR:
        unused = unused_settings(source.provider)
    entries = fields_of(editing.SourceSettings, stored=shown_settings(source), without=[*NOT_ON_FORMS, *unused])
    if source.check_class:
        in_its_store = ["secret"] if source.store_id else []
        entries |= fields_of(source.check_class, under="config", stored=source.config, without=in_its_store)
    if source.store_id:
        entries |= store_login()
    if source.provider == COMPOSITE:
        entries |= component_ticks(Source.objects.filter(project=source.project), source.config["components"])
    title = f"Edit {source.path}"
    return form_page(request, SchemaForm(request, entries), save, title=title, submit="Save", project=source.project)


@member_page
def delete_source(request: PageRequest, pk: int) -> HttpResponse:
    source = _source(request, pk)
    request.actor.require(Permission.MANAGE)
    if request.method == "POST":
        editing.delete_source(request.actor, source)
        messages.success(request, f"Deleted {source}.")
        return redirect("project_sources", source.project.slug)
    warning = "Its secret and its results are deleted. An open alert closes as no longer checked."
    return confirm_page(request, f"Delete {source}?", warning, "Delete source")


@member_page
@require_POST
def check_now(request: PageRequest, pk: int) -> HttpResponse:
    editing.check_now(request.actor, _source(request, pk))
    messages.success(request, "Checking now.")
    return go_back(request)
