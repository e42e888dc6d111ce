"""Who would hear? The gaps between a team's sources and its routes."""

from dataclasses import dataclass
from functools import cache

from django.db.models import OuterRef, Subquery

from pulsvault.accounts.access import Actor
from routes.models import Channel, Delivery, Route, Severity, Status
from routes.table import RoutingTable
from sources.kinds import KINDS
from sources.models import Source


@dataclass
class Uncovered:
    pk: int
    project: str
    environment: str
    path: str
    route: Route | None


def uncovered_sources(actor: Actor, table: RoutingTable) -> list[Uncovered]:
    """Those whose alert would reach no channel, even once it had escalated."""
    names = {project.pk: project.name for project in actor.projects}
    sources = Source.objects.visible_to(actor).filter(enabled=True)
    uncovered, listeners = [], cache(table.listeners)
    for pk, project_id, environment, path, kind in sources.values_list("pk", "project", "environment", "path", "kind"):
        route_id = table.route_id_for(project_id, environment, path, KINDS[kind].event_type)
        if not listeners(route_id, KINDS[kind].event_type, Severity.ERROR):
            uncovered.append(Uncovered(pk, names[project_id], environment, path, table.route(route_id)))
    return uncovered


def failing_channels(actor: Actor) -> list[Delivery]:
    """The last delivery that was tried on each channel, where that went wrong."""
    tried = Delivery.objects.visible_to(actor).exclude(status__in=[Status.QUEUED, Status.SKIPPED])
    # As a range, or PostgreSQL looks for a quiet channel's last delivery among all the newer ones.
    its_own = tried.filter(channel_id__gte=OuterRef("pk"), channel_id__lte=OuterRef("pk"))
    last = its_own.order_by("-channel_id", "-pk").values("pk")[:1]
    of_each = Channel.objects.filter(route__team=actor.team).annotate(last=Subquery(last)).values("last")
    failed = Delivery.objects.filter(pk__in=of_each).exclude(status=Status.DELIVERED)
    return list(failed.for_display().order_by("route_name", "channel_id"))
