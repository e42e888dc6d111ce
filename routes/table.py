"""A team's routing, read once and then asked many times: who would hear this?"""

from collections import defaultdict
from functools import cached_property

from django.db.models import QuerySet

from pulsvault.db import prepared
from routes.models import Channel, Notification, PathAssignment, Route
from routes.models.routing import PURPOSES


@prepared
def _channels(team_id: int) -> QuerySet[Channel]:
    channels = Channel.objects.filter(route__team=team_id).select_related("route", "destination")
    return channels.defer("destination__config")


@prepared
def _assignments(team_id: int) -> "QuerySet[PathAssignment, tuple[int, str, str, int]]":
    return PathAssignment.objects.filter(route__team=team_id).values_list("project", "environment", "prefix", "route")


class RoutingTable:
    def __init__(self, team_id: int) -> None:
        self.team_id = team_id
        self.channels: dict[int | None, list[Channel]] = defaultdict(list)
        self.default_id: int | None = None
        self._by_purpose: dict[str | None, int] = {}
        for channel in _channels(team_id):
            self.channels[channel.route_id].append(channel)
            if channel.route.is_default:
                self.default_id = channel.route_id
            self._by_purpose[channel.route.purpose] = channel.route_id

    @cached_property
    def _assigned(self) -> dict[int, dict[str, dict[str, int]]]:
        """Routes by project, prefix and environment."""
        assigned: dict[int, dict[str, dict[str, int]]] = {}
        for project_id, environment, prefix, route_id in _assignments(self.team_id):
            assigned.setdefault(project_id, {}).setdefault(prefix, {})[environment.casefold()] = route_id
        return assigned

    @cached_property
    def _routes(self) -> dict[int, Route]:
        return Route.objects.filter(team=self.team_id).in_bulk()

    def route_id_for(self, project_id: int | None, environment: str, path: str, event_type: str = "") -> int | None:
        """The longest prefix in whole segments wins, and at equal length one that names the environment."""
        by_prefix = project_id and self._assigned.get(project_id)
        while by_prefix:
            if (routes := by_prefix.get(path)) and (route_id := routes.get(environment.casefold()) or routes.get("")):
                return route_id
            if not path:
                break
            path = path.rpartition("/")[0]
        return self._by_purpose.get(PURPOSES.get(event_type.partition(".")[0]), self.default_id)

    def route(self, route_id: int | None) -> Route | None:
        return self._routes.get(route_id) if route_id else None

    def listeners(self, route_id: int | None, event_type: str, severity: str, subject_kind: str = "") -> list[Channel]:
        """The route's channels that take this event, fallbacks included."""
        return [
            channel
            for channel in self.channels[route_id]
            if channel.route.admits(severity) and channel.selects(event_type, subject_kind)
        ]

    def listeners_to(self, notification: Notification) -> list[Channel]:
        return self.listeners(
            notification.route_id, notification.event_type, notification.severity, notification.subject_kind
        )
