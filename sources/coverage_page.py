from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from pydantic import ValidationError

from pulsvault.accounts.pages import PageRequest, member_page
from pulsvault.errors import Invalid, as_invalid
from pulsvault.paging import PAGE_SIZE
from routes.inputs import PathEntry
from routes.models import Route
from routes.table import RoutingTable
from sources import coverage
from sources.kinds import KINDS
from sources.models import Source


def _look_up(request: PageRequest, table: RoutingTable) -> dict[str, object]:
    try:
        asked = PathEntry.model_validate({name: request.GET.get(name, "") for name in PathEntry.model_fields})
        project = request.actor.named_project(asked.project)
    except (Invalid, ValidationError) as error:
        return {"problem": " ".join(as_invalid(error).problems.values())}
    environment = asked.environment or ""
    source = Source.objects.defer("config").at(project, environment, asked.prefix)
    event_type = KINDS[source.kind].event_type if source else ""  # instant sources have a default route of their own
    route_id = table.route_id_for(project.pk, environment, asked.prefix, event_type)
    return {"route": table.route(route_id), "channels": table.channels[route_id]}


@member_page
def coverage_page(request: PageRequest) -> HttpResponse:
    actor, table = request.actor, RoutingTable(request.actor.team.pk)
    routes = Route.objects.in_detail(actor)
    context = {
        "page": Paginator(coverage.uncovered_sources(actor, table), PAGE_SIZE).get_page(request.GET.get("page")),
        "unproved": [route for route in routes if route.unproved_channels() or not route.channels.all()],
        "failing": coverage.failing_channels(actor),
        "found": _look_up(request, table) if "project" in request.GET else None,
    }
    return render(request, "sources/coverage.html", context)
