"""Send test: proves a route through the real outbox and worker."""

from django.utils import timezone

from channels.message import Phase
from pulsvault.accounts.access import Actor, Permission
from pulsvault.db import writing
from pulsvault.errors import Conflict
from pulsvault.links import public_link
from pulsvault.rates import Rate
from pulsvault.wording import dated
from routes.events import ROUTE_TEST
from routes.models import ChannelTest, Delivery, Notification, Route
from routes.models.outbox import DELIVERED_OR_WAITING
from routes.outbox import lanes
from routes.outbox.publish import enqueue
from routes.standalone import standalone

TESTS = Rate(60, "tests of one route", "an hour")


def _notification(actor: Actor, route: Route) -> Notification:
    wording = {
        "headline": "Test",
        "subject": f"route {route.name}",
        "facts": [
            ("What", "Nothing is broken. This shows that alerts on this route reach you."),
            ("Sent", f"{dated(timezone.now(), actor.team.zone)} by {actor.email}"),
        ],
        "url": public_link("route", route.pk),
    }
    notification = standalone(actor.team, ROUTE_TEST, wording, {"route": {"id": route.pk, "name": route.name}})
    notification.phase, notification.route_id = Phase.TEST, route.pk
    notification.subject_kind, notification.subject_id = "route", route.pk
    return notification


def send_test(actor: Actor, route: Route) -> None:
    """Every channel gets it, whatever its selectors, unless a test with its identity is waiting or has passed."""
    actor.require(Permission.MANAGE)
    with writing():
        lanes.lock_outbox([route.team_id])
        now = timezone.now()
        channels = list(route.channels.select_related("route", "destination"))
        if not channels:
            raise Conflict("This route has no channels to test.")
        standing = ChannelTest.objects.filter(delivery__team=route.team_id, delivery__status__in=DELIVERED_OR_WAITING)
        earlier = {test.identity: test.delivery for test in standing.exclude(identity="").select_related("delivery")}
        notification = _notification(actor, route)
        notification.save()

        new: dict[object, Delivery] = {}
        tests = []
        for channel in channels:
            destination = channel.destination
            identity = destination.settings.test_identity() or ""
            delivery = earlier.get(identity) or new.setdefault(
                identity or destination.pk, lanes.new_delivery(notification, channel, now)
            )
            tests.append(
                ChannelTest(
                    channel=channel,
                    delivery=delivery,
                    destination_id=destination.pk,
                    destination_revision=destination.revision,
                    identity=identity,
                    reused=delivery.finished_at is not None,
                    actor=actor.email,
                    created_at=now,
                )
            )
        enqueue(list(new.values()), now)
        ChannelTest.objects.filter(channel__in=channels).delete()
        ChannelTest.objects.bulk_create(tests)
        TESTS.take(route.pk)
