"""What the table of access rules is written in, and the installation that it is tried on."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from urllib.parse import urlsplit

from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve

from alerts.models import Alert
from pulsvault.accounts.models import ApiToken, Invitation
from pulsvault.api.root import api as ninja_api
from routes.models import Delivery, PathAssignment
from tests.support import statuspage
from tests.support.accounts import invite
from tests.support.api import webhook
from tests.support.database import Writes, all_rows


class Needs(Enum):
    NOTHING = auto()  # open to anyone
    SIGN_IN = auto()  # about the user's own account
    READ = auto()
    UNQUIET = auto()
    REPORT = auto()
    RESPOND = auto()
    MANAGE = auto()


# Written out here, so that a slip in the product's own table shows.
_VIEWER = {Needs.NOTHING, Needs.SIGN_IN, Needs.READ, Needs.UNQUIET}
_RESPONDER = _VIEWER | {Needs.REPORT, Needs.RESPOND}
HOLDS = {
    "anonymous": {Needs.NOTHING},
    "rival admin": set(Needs),
    "outsider": _RESPONDER,  # in the team, and outside the restricted project
    "viewer": _VIEWER,
    "responder": _RESPONDER,
    "admin": set(Needs),
    "read token": {Needs.NOTHING, Needs.READ},
    "report token": {Needs.NOTHING, Needs.REPORT},
}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
IN_PROJECT = {
    "project",
    "project_id",
    "source",
    "alert",
    "quiet_alert",
    "heartbeat",
    "instant",
    "account",
    "window",
    "delivery",
    "notification",
    "assignment",
}
IN_PROJECT |= {"private_monitor"}
ADMINS_OWN = {"token"}
NOT_IDS = {"url"}


@dataclass(frozen=True)
class Rule:
    method: str
    path: str
    needs: Needs
    body: dict = field(default_factory=dict)
    changes: bool = False  # when it is allowed; this proves that the row's request is a valid one
    answers: int | None = None  # when it is allowed, if that is not a success
    in_bulk: bool = False  # it succeeds, and reports an id that is out of reach as not found

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def is_api(self):
        return self.path.startswith("/v1/")

    @property
    def ids_in_path(self):
        return set(_PLACEHOLDER.findall(self.path.partition("?")[0]))

    @property
    def ids_in_body(self):
        """Or in the query, which is input like the body."""
        return set(_PLACEHOLDER.findall(self.path.partition("?")[2] + json.dumps(self.body))) - NOT_IDS

    def filled(self, ids, body_ids=None):
        """The path and the body. A value that is nothing but a placeholder takes the id's own type."""
        body_ids = ids | (body_ids or {})
        body = re.sub(r'"\{(\w+)\}"', lambda found: json.dumps(body_ids[found[1]]), json.dumps(self.body))
        path, mark, query = self.path.partition("?")
        return path.format(**ids) + mark + query.format(**body_ids), json.loads(body)


def page(path, needs=Needs.READ, answers=None, post_answers=None):
    """A page that changes nothing, even when it is posted to."""
    return [Rule("GET", path, needs, answers=answers), Rule("POST", path, needs, answers=post_answers or answers)]


def form(path, needs, body=None, get_needs=None):
    """A page that asks, and saves when it is posted to."""
    return [Rule("GET", path, get_needs or needs), Rule("POST", path, needs, body or {}, changes=True)]


def button(path, needs, body=None, changes=True):
    """An action that takes only a POST."""
    return [Rule("GET", path, needs, answers=405), Rule("POST", path, needs, body or {}, changes)]


def api(request, needs=Needs.READ, body=None, in_bulk=False):
    method, path = request.split()
    return [Rule(method, f"/v1{path}", needs, body or {}, changes=method != "GET", in_bulk=in_bulk)]


def _patterns(resolver, prefix=""):
    for entry in resolver.url_patterns:
        route = prefix + str(entry.pattern).removeprefix("^")
        yield from _patterns(entry, route) if isinstance(entry, URLResolver) else [(route, entry)]


def every_pattern():
    return list(_patterns(get_resolver()))


def everything_served():
    """(method, route) for each API operation, and for GET and POST on each other URL."""
    operations = {
        (method, "v1" + re.sub(r"\{(.*?)\}", r"<\1>", router.prefix + path))
        for router in ninja_api._get_bound_routers()
        for path, view in router.path_operations.items()
        for operation in view.operations
        for method in operation.methods
    }
    others = {route for route, _ in every_pattern()} - {route for _, route in operations}
    return operations | {(method, route) for route in others for method in ("GET", "POST")}


def served_by(rule, ids):
    return rule.method, resolve(urlsplit(rule.filled(ids)[0]).path).route.removeprefix("^")


class World:
    """Two teams with the same things in them. Each has an open project and a restricted one, which ids point into."""

    def __init__(self, member, worker, refusing_server):
        self.server, self.worker = refusing_server, worker
        people = {role: member(f"{role}@example.com", role) for role in ("admin", "responder", "viewer")}
        people["outsider"] = member("outsider@example.com", "responder")
        people["rival admin"] = member("rival@example.com", "admin", "rival")
        self.ids = self._furnish(member, people["admin"], [people["responder"].email, people["viewer"].email])
        self.rival_ids = self._furnish(member, people["rival admin"], [])
        self.browsers = {name: person.browser for name, person in people.items()} | {"anonymous": Client()}
        self.api_clients = {name: person.client for name, person in people.items()} | {"anonymous": Client()}
        for scope in ("read", "report"):
            self.api_clients[f"{scope} token"] = member(people["admin"].email, "admin", scope=scope).client
        for person in people.values():  # setting the password again has ended the admin's session
            person.membership.user.refresh_from_db()
            person.browser.force_login(person.membership.user)
        self.rows = all_rows()

    def _furnish(self, member, admin, insiders):
        team, hook = admin.membership.team, webhook(self.server)
        slug = f"{team.slug}-hidden"
        admin.post("/projects", {"slug": "shop", "name": "Shop"})
        project = admin.post("/projects", {"slug": slug, "name": "Hidden", "restricted": True, "members": insiders})
        destination, spare = (admin.destination(**hook, name=name) for name in ("Shared", "Spare"))
        route = admin.route({"destination": destination["id"]}, hook, paths=[{"project": slug, "prefix": "hidden"}])
        source = admin.credential(self.server.url, path="hidden/key", project=slug, environment="hidden-env")
        job = {"kind": "monitor", "provider": "heartbeat", "config": {"period_seconds": 60}}
        heartbeat = admin.post("/sources", {"project": slug, "environment": "hidden-env", "path": "hidden/job", **job})
        times = {"starts_at": "2098-01-01 00:00", "ends_at": "2098-01-01 01:00"}
        window = admin.post("/maintenance", {"project": slug, "title": "hidden work", "all": True, **times})
        place = {"project": slug, "environment": "hidden-env"}
        login = {"kind": "credential", "provider": "github", "config": {"secret": "s", "base_url": self.server.url}}
        account = admin.post("/sources", place | login | {"path": "hidden/account"})
        config = {"account": account["id"], "targets": ["hidden/repository"], "forward_to": spare["id"]}
        trigger = {"path": "hidden/issues", "kind": "instant", "provider": "github.issues", "config": config}
        instant = admin.post("/sources", place | trigger)
        admin.fire("open")
        admin.fire("hidden/loud", "hidden/quiet", project=slug, environment="hidden-env")
        self.worker.settle()
        loud, quiet = (Alert.objects.get(project__slug=slug, path=f"hidden/{name}").pk for name in ("loud", "quiet"))
        admin.post(f"/alerts/{quiet}/acknowledge")
        admin.post(f"/alerts/{quiet}/snooze", {"hours": 1})
        invite(admin, "guest@example.com")
        colleague = member(f"second@{team.slug}.example.com", "admin", team.slug)
        return {
            "url": f"{self.server.url}/new",
            **statuspage.furnish(admin, slug, self.server.url),
            "team": team.pk,
            "member": colleague.membership.pk,
            "member_email": colleague.email,
            "invitation": Invitation.objects.get(team=team).pk,
            "token": ApiToken.objects.get(membership=admin.membership).pk,
            "destination": destination["id"],
            "spare_destination": spare["id"],
            "route": route["id"],
            "channel": route["channels"][0]["id"],
            "project": slug,
            "project_id": project["id"],
            "source": source["id"],
            "heartbeat": heartbeat["id"],
            "window": window["id"],
            "account": account["id"],
            "instant": instant["id"],
            "alert": loud,
            "quiet_alert": quiet,
            "delivery": Delivery.objects.about("alert", loud).retryable().first().pk,
            "notification": Delivery.objects.about("alert", loud).first().notification_id,
            "assignment": PathAssignment.objects.get(route=route["id"]).pk,
        }

    def clients(self, rule):
        return self.api_clients if rule.is_api else self.browsers

    @contextmanager
    def undone(self, client):
        cookies = {name: cookie.value for name, cookie in client.cookies.items()}
        with transaction.atomic():
            yield
            transaction.set_rollback(True)
        client.cookies.clear()
        client.cookies.load(cookies)

    def ask(self, name, rule, **body_ids):
        """Makes the request and undoes it. The response's `changed` says whether it changed one of our tables."""
        client, (path, body) = self.clients(rule)[name], rule.filled(self.ids, body_ids)
        with self.undone(client):
            with connection.execute_wrapper(writes := Writes()):
                if rule.is_api:
                    response = client.generic(rule.method, path, json.dumps(body), "application/json")
                else:
                    response = client.get(path) if rule.method == "GET" else client.post(path, body)
            response.changed = writes.count > 0 and all_rows() != self.rows
        return response
