"""Changing routes and destinations. Every change stops the waiting deliveries that it has overtaken."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.conf import settings
from django.utils.module_loading import import_string

from channels import destinations
from channels.models import Destination
from channels.registry import KINDS, named_kind
from pulsvault.accounts.access import Actor, Permission
from pulsvault.config import Mark
from pulsvault.db import assign, relock, writing
from pulsvault.errors import Invalid
from pulsvault.inputs import nested
from routes.inputs import MAX_CHANNELS, ChannelEntry, NewRoute, PathEntry
from routes.models import Channel, Delivery, PathAssignment, Route
from routes.outbox.lanes import lock_outbox
from routes.outbox.stopping import stop_obstructed


@dataclass
class Edit:
    """What the user should be told afterwards."""

    stopped: int = 0
    new_secrets: dict[int, str] = field(default_factory=dict)  # by destination id; shown once

    def configure(self, destination: Destination, kind: str, config: dict[str, object]) -> None:
        destinations.configure(destination, kind, config)
        if destination.new_secret:
            self.new_secrets[destination.pk] = destination.new_secret


@contextmanager
def _editing(actor: Actor, subject: Route | Destination) -> Iterator[Edit]:
    actor.require(Permission.MANAGE)
    edit = Edit()
    with writing():
        lock_outbox([actor.team.pk])
        affected = Delivery.objects.none()
        if subject.pk:
            relock(subject)
            affected = Delivery.objects.filter(**{f"{subject._meta.model_name}_id": subject.pk})
        yield edit
        Destination.objects.filter(team=actor.team, shared=False, is_list=False, channels=None).delete()
        edit.stopped = stop_obstructed(actor.team.pk, affected)


def save_destination(actor: Actor, destination: Destination, change: destinations.NewDestination) -> Edit:
    with _editing(actor, destination) as edit:
        destination.name = change.name or destination.name
        edit.configure(destination, change.kind or destination.kind, change.config or {})
    return edit


def delete(actor: Actor, subject: Route | Destination) -> Edit:
    with _editing(actor, subject) as edit:
        for name in settings.DESTINATION_GUARDS if isinstance(subject, Destination) else ():
            import_string(name)(subject)
        subject.delete()
    return edit


def save_route(actor: Actor, route: Route, change: NewRoute) -> Edit:
    with _editing(actor, route) as edit:
        assign(route, change.given(without=("channels", "paths")))
        if route.is_default:
            Route.objects.filter(team=actor.team, is_default=True).update(is_default=False)
        route.save()
        if "channels" in change.model_fields_set:
            _replace_channels(actor, route, change.channels, edit)
        if "paths" in change.model_fields_set:
            route.paths.all().delete()
            for index, entry in enumerate(change.paths):
                with nested(f"paths.{index}"):
                    _assign_path(actor, route, entry)
    return edit


def save_channel(actor: Actor, route: Route, entry: ChannelEntry) -> Edit:
    with _editing(actor, route) as edit:
        channels = list(route.channels.select_related("destination"))
        if not entry.id and len(channels) >= MAX_CHANNELS:
            raise Invalid({"channels": f"A route has at most {MAX_CHANNELS} channels."})
        last = Channel(route=route, position=channels[-1].position + 1 if channels else 0)
        _apply(actor, _with_id(channels, entry.id) if entry.id else last, entry, edit)
    return edit


def remove_channel(actor: Actor, channel: Channel) -> Edit:
    with _editing(actor, channel.route) as edit:
        channel.delete()
    return edit


def add_path(actor: Actor, route: Route, entry: PathEntry) -> None:
    with _editing(actor, route):
        _assign_path(actor, route, entry)


def remove_path(actor: Actor, assignment: PathAssignment) -> None:
    with _editing(actor, assignment.route):
        assignment.delete()


def _assign_path(actor: Actor, route: Route, entry: PathEntry) -> None:
    project, environment = actor.named_project(entry.project), entry.environment or ""
    for taken in PathAssignment.objects.filter(project=project, prefix=entry.prefix):
        if taken.environment.casefold() == environment.casefold():
            if taken.route != route:
                raise Invalid({"prefix": f"This path is assigned to the route {taken.route.name!r} already."})
            return
    route.paths.create(project=project, environment=environment, prefix=entry.prefix)


def _with_id(channels: Sequence[Channel], channel_id: int) -> Channel:
    for channel in channels:
        if channel.pk == channel_id:
            return channel
    raise Invalid({"id": f"This route has no channel {channel_id}, or it is listed twice."})


def _same_kind(channel: Channel, entry: ChannelEntry) -> bool:
    return not channel.destination.shared and channel.destination.kind == entry.kind


def _same_address(channel: Channel, entry: ChannelEntry) -> bool:
    if entry.destination or not _same_kind(channel, entry):
        return channel.destination_id == entry.destination
    try:
        entered = channel.destination.kind_class.entered(entry.config or {}, channel.destination.config)
    except Invalid:
        return False
    return not entered.differs(channel.destination.config, Mark.ENDPOINT, Mark.RECIPIENT)


def _replace_channels(actor: Actor, route: Route, entries: Sequence[ChannelEntry], edit: Edit) -> None:
    """An entry keeps the channel that it names, or else the one with its address, or else one of its kind."""
    unclaimed = list(route.channels.select_related("destination"))
    kept: dict[int, Channel] = {}
    for index, entry in enumerate(entries):
        if entry.id:
            with nested(f"channels.{index}"):
                kept[index] = _with_id(unclaimed, entry.id)
            unclaimed.remove(kept[index])
    for matches in (_same_address, _same_kind):
        for index, entry in enumerate(entries):
            if index not in kept and (match := next((c for c in unclaimed if matches(c, entry)), None)):
                kept[index] = match
                unclaimed.remove(match)
    route.channels.filter(pk__in=[channel.pk for channel in unclaimed]).delete()
    for index, entry in enumerate(entries):
        channel = kept.get(index) or Channel(route=route)
        channel.position = index
        with nested(f"channels.{index}"):
            _apply(actor, channel, entry, edit)


def _apply(actor: Actor, channel: Channel, entry: ChannelEntry, edit: Edit) -> None:
    typed = entry.kind is not None or entry.config is not None
    if entry.destination and typed:
        raise Invalid({"destination": "Give either a destination, or a kind and its config."})
    if entry.destination:
        if not (destination := Destination.objects.integrations(actor).filter(pk=entry.destination).first()):
            raise Invalid({"destination": f"There is no destination {entry.destination} in this team."})
        channel.destination = destination
    elif typed:
        channel.destination = _typed_destination(actor, channel, entry, edit)
    elif not channel.pk:
        raise Invalid({"destination": "Give a destination, or a kind and its config."})
    for name in ("events", "fallback"):
        if name in entry.model_fields_set or not entry.id:
            setattr(channel, name, getattr(entry, name))
    channel.save()


def _typed_destination(actor: Actor, channel: Channel, entry: ChannelEntry, edit: Edit) -> Destination:
    has_own = channel.pk and not channel.destination.shared
    destination = channel.destination if has_own else Destination(team=actor.team, shared=False)
    kind = entry.kind or destination.kind
    if not named_kind(kind).can_be_typed_into_route:
        typeable = ", ".join(name for name, each in KINDS.items() if each.can_be_typed_into_route)
        raise Invalid({"kind": f"Only {typeable} can be typed into a route. Add this one as a destination."})
    edit.configure(destination, kind, entry.config or {})
    return destination
