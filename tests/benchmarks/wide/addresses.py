"""Every address that can be read, from the URL configuration, filled in with the rows that have the longest past."""

import re
from itertools import chain

from django.db.models import Count

from alerts.maintenance.models import Window
from alerts.models import Alert
from channels.models import Destination
from channels.registry import KINDS as CHANNEL_KINDS
from pulsvault.accounts.models import ApiToken, Membership, Project, Team
from pulsvault.admin_site import site
from pulsvault.history_paging import Position
from routes.models import Attempt, Channel, Delivery, Notification, PathAssignment, Route
from sources.instant.providers.registry import DEFINITIONS
from sources.models import Source
from sources.monitors.models import PingAddress
from sources.monitors.registry import TYPES
from statuspage.models import Announcement
from tests.benchmarks.wide.seeding import MEMBER
from tests.support.access import everything_served

_PLACEHOLDER = re.compile(r"<(?:\w+:)?(\w+)>")
# What a visit would change, what is switched off, and what needs a secret that only a mail holds.
LEFT_OUT = re.compile(
    r"(ping|callbacks|setup|join|unsubscribe|confirm-subscription|accounts/(oidc|password/reset/key))/"
    r"|accounts/me/(totp/off|recovery-codes)/$|members/invitations/|status-page/subscribers/<|v1/$"
    r"|admin/(?!$|\w+/\w+/($|<path:object_id>/change/))"
)
_PLACES = ["environment=staging", "environment=nothing", "project=labs", "path=web", "path=web/search", "path=nothing"]
_ALERTS = [*_PLACES, "status=resolved", "status=all", *(f"status=all&{each}" for each in _PLACES)]
_SOURCES = [*_PLACES, "kind=monitor", "outcome=failed", "state=unverified"]
_LOG = ["status=failed", "channel_id=1", "channel_id=999", "event_type=check.failing", "event_type=route.test"]
_LOG += ["event_type=nothing", "event_type=check.failing,route.test", "status=failed&channel_id=1"]
_LOG += ["channel_id=1&event_type=nothing"]
# A name in braces stands for the page or the offset nine tenths of the way down that list.
QUERIES = {
    "alerts/": [*_ALERTS, "status=all&page={old_alert}", "status=all&path=web&page={old_alert}"],
    "projects/<slug>/alerts/": ["status=resolved"],
    "v1/alerts": [*_ALERTS, "limit=250", "status=all&offset={alerts}"],
    "sources/": [*_SOURCES, "page={sources}"],
    "v1/sources": [*_SOURCES, "limit=250", "offset={sources}"],
    "sources/<int:pk>/": ["page={old_result}"],
    "v1/sources/<int:id>/results": ["offset={results}"],
    "deliveries/": [*_LOG, "page={old_attempt}"],
    "v1/notifications/log": [*_LOG, "offset={attempts}"],
    "v1/deliveries": ["status=not_delivered", "status=queued", "channel_id=1", "offset={deliveries}"],
    "maintenance/": ["page={old_window}"],
    "coverage/": ["project=shop&prefix=payments"],
    "instant/charts/": ["days=90"],
    "v1/sources/channel-metrics": ["days=90"],
    "v1/sources/channel-alerts": ["status=all"],
    "admin/alerts/alert/": ["status__exact=resolved", "q=checkout", "q=nothing"],
    "admin/routes/delivery/": ["status__exact=not_delivered", "q=nothing"],
    "admin/sources/result/": ["outcome__exact=failed", "q=nothing", "p=20"],
}
KINDS = {
    "channels/new/<kind>": [name for name, kind in CHANNEL_KINDS.items() if kind.can_be_typed_into_route],
    "integrations/new/<kind>": CHANNEL_KINDS,
    "instant/new/<provider>": DEFINITIONS,
    "monitors/new/<provider>": TYPES,
}
# What these cost depends on which projects are within reach.
ALSO_AS_MEMBER = re.compile(r"(v1/)?(alerts|sources|deliveries|notifications/log|coverage|integrations|instant)/?")


def _samples():
    """The source with the most results, and by how a route starts, what its id stands for. The first match holds."""
    busiest = Source.objects.annotate(n=Count("results")).latest("n")
    monitor = Source.objects.filter(kind="monitor", provider="http").earliest("interval_seconds")
    instant = Source.objects.filter(kind="instant").earliest("pk").pk
    alert = Alert.objects.filter(actions__isnull=False, resolved_at__isnull=False).latest("pk")
    return busiest, {
        r".*<int:team_id>": Team.objects.get().pk,
        r"(v1/sources/<int:id>/channel|instant/<int:pk>)": instant,
        r"sources/<int:pk>/ping-address": PingAddress.objects.earliest("pk").source_id,
        r"sources/<int:pk>/(edit|secret)": Source.objects.filter(kind="credential").earliest("pk").pk,
        r"(v1/)?sources/": busiest.pk,
        r"alerts/<int:pk>/snooze": Alert.objects.open().latest("pk").pk,
        r"(v1/)?alerts/": alert.pk,
        r"status-page/monitors/": monitor.pk,
        r"(v1/|status/.*)?announcements/": Announcement.objects.latest("pk").pk,
        r"(v1/)?maintenance/": Window.objects.latest("pk").pk,
        r"v1/destinations/|integrations/": Destination.objects.filter(shared=True).earliest("pk").pk,
        r"routes/channels/": Channel.objects.earliest("pk").pk,
        r"routes/paths/": PathAssignment.objects.earliest("pk").pk,
        r"(v1/)?routes/": Route.objects.get(is_default=True).pk,
        r"notifications/": Notification.objects.filter(subject_kind="alert", subject_id=alert.pk).latest("pk").pk,
        r"deliveries/": Delivery.objects.latest("pk").pk,
        r"members/": Membership.objects.get(user__email=MEMBER).pk,
        r"tokens/": ApiToken.objects.earliest("pk").pk,
        r"v1/projects/": Project.objects.earliest("pk").pk,
    }


def _filled(route, samples):
    """Nothing for an admin page of a table that is empty."""
    words = {"slug": "acme" if route.startswith("status/") else "shop"}
    if "<path:object_id>" in route:
        [model] = (each for each in site._registry if route.startswith("admin/{}/{}/".format(*_names(each))))
        if not (words.setdefault("object_id", model.objects.order_by("pk").values_list("pk", flat=True).last())):
            return None

    def value(found):
        known = [words[found[1]]] if found[1] in words else [pk for at, pk in samples.items() if re.match(at, route)]
        assert known, f"Say in {__name__} what {found[0]} stands for in {route}"
        return str(known[0])

    return _PLACEHOLDER.sub(value, route)


def _names(model):
    return model._meta.app_label, model._meta.model_name


def _for_each_kind(route):
    for placeholder, names in KINDS.items():
        if placeholder in route:
            return [re.sub("<kind>|<provider>", name, route) for name in names]
    return [route]


def _deep_page(run, rows, *time):
    found = rows.order_by(*time, "pk").values_list("pk", *time)[rows.count() // 10]
    return Position(run, *found).page("after")


def every_read():
    """(label, path, whether a member asks instead of the admin)."""
    busiest, samples = _samples()
    lists = {"alerts": Alert, "sources": Source, "deliveries": Delivery, "attempts": Attempt}
    lengths = {name: model.objects.count() for name, model in lists.items()} | {"results": busiest.n}
    pages = {
        "old_alert": _deep_page(1, Alert.objects.exclude(resolved_at=None), "resolved_at"),
        "old_result": _deep_page(0, busiest.results.all(), "observed_at"),
        "old_window": _deep_page(1, Window.objects.filter(wake_at=None), "ends_at"),
        "old_attempt": _deep_page(0, Attempt.objects.all()),
    }
    routes, reads = sorted(route for method, route in everything_served() if method == "GET"), []
    assert QUERIES.keys() <= set(routes)
    for route in chain.from_iterable(map(_for_each_kind, routes)):
        if LEFT_OUT.match(route) or (path := _filled(route, samples)) is None:
            continue
        for query in ["", *(f"?{each}" for each in QUERIES.get(route, []))]:
            deep = {name: length * 9 // 10 // (50 if "page=" in query else 1) for name, length in lengths.items()}
            label = "/" + _PLACEHOLDER.sub(r"<\1>", route) + re.sub(r"\{\w+\}", "deep", query)
            reads.append((label, f"/{path}{query.format(**deep, **pages)}", False))
            if ALSO_AS_MEMBER.fullmatch(route) and query in ("", "?status=all", "?status=failed"):
                reads.append((f"{label} (member)", f"/{path}{query}", True))
    return reads
