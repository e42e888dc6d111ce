"""Every URL and API operation, as every kind of person.

A new URL needs one row in TABLE. `{name}` in a path or a body is an id from `World._furnish`, and decides who
must not find it: another team always, and someone outside the restricted project if it is in IN_PROJECT.
"""

import re
from itertools import chain

import pytest
from django.urls import reverse

from pulsvault.accounts.models import Project
from tests.support.access import (
    ADMINS_OWN,
    HOLDS,
    IN_PROJECT,
    Needs,
    Rule,
    World,
    api,
    button,
    every_pattern,
    everything_served,
    form,
    page,
    served_by,
)
from tests.support.http import reply

NOTHING, SIGN_IN, READ, UNQUIET, REPORT, RESPOND, MANAGE = Needs

PLACE = {"project": "{project}", "environment": "production", "path": "new"}
CREDENTIAL = {"kind": "credential", "provider": "http", "config": {"url": "{url}", "secret": "s"}}
ENV_FILE = {"project": "{project}", "environment": "e", "text": "A=eyJhIjoxfQ.eyJhIjoxfQ.x", "save": ["A"]}
WEBHOOK = {"name": "New", "kind": "webhook", "config": {"url": "{url}"}}
ROUTE = {"name": "New", "channels": [{"destination": "{spare_destination}"}], "paths": [{"project": "{project}"}]}
PROJECT = {"name": "New", "members": ["{member_email}"]}
WINDOW = {"title": "New", "all": True, "starts_at": "2099-01-01 00:00", "ends_at": "2099-01-01 01:00"}
INSTANT = {"environment": "e", "path": "p", "config.account": "{account}", "config.targets": "a/b"}
INSTANT["config.forward_to"] = "{destination}"
POLICY = {"action": "delivery", "max_failures": 9}

TABLE = [
    # Open to anyone
    page("/healthz", NOTHING, answers=503),
    page("/livez", NOTHING),
    page("/metrics", NOTHING, answers=404),
    page("/v1/", NOTHING, answers=404),
    page("/v1/openapi.json", NOTHING),
    page("/v1/nonsense", NOTHING, answers=404),
    page("/setup/guess/", NOTHING, answers=404),
    page("/join/guess/", NOTHING, answers=404),
    page("/accounts/login/", NOTHING),
    page("/accounts/login/code/", NOTHING),
    page("/accounts/logout/", NOTHING),
    page("/accounts/inactive/", NOTHING, post_answers=405),
    page("/accounts/oidc/login/", NOTHING, answers=404),
    page("/accounts/oidc/callback/", NOTHING, answers=404),
    page("/accounts/password/reset/", NOTHING),
    page("/accounts/password/reset/sent/", NOTHING, post_answers=405),
    page("/accounts/password/reset/key/1-guess/", NOTHING),
    page("/accounts/password/reset/done/", NOTHING, post_answers=405),
    # One's own account
    page("/accounts/me/", SIGN_IN, post_answers=405),
    page("/accounts/me/confirm/", SIGN_IN),
    page("/accounts/me/confirm/code/", SIGN_IN),
    page("/accounts/me/password/", SIGN_IN),
    page("/accounts/me/password/set/", SIGN_IN),
    page("/accounts/me/totp/", SIGN_IN),
    page("/accounts/me/totp/off/", SIGN_IN, answers=404),
    page("/accounts/me/recovery-codes/", SIGN_IN, answers=404, post_answers=405),
    page("/accounts/me/recovery-codes/new/", SIGN_IN),
    # Teams and projects
    page("/"),
    page("/members/"),
    form("/members/{member}/", MANAGE, {"role": "viewer"}),
    form("/members/{member}/remove/", MANAGE),
    form("/members/invite/{team}/", MANAGE, {"email": "new@example.com", "role": "admin"}),
    button("/members/invitations/{invitation}/revoke/", MANAGE),
    button("/teams/{team}/switch/", READ, changes=False),
    form("/teams/{team}/settings/", MANAGE, {"name": "New", "time_zone": "Asia/Tokyo"}),
    form("/teams/{team}/leave/", READ),
    page("/tokens/"),
    form("/tokens/new/{team}/", READ, {"name": "New", "scope": "read"}),
    form("/tokens/{token}/revoke/", READ),
    form("/projects/new/", MANAGE, PROJECT | {"slug": "new"}),
    form("/projects/{project}/settings/", MANAGE, PROJECT),
    api("GET /projects"),
    api("POST /projects", MANAGE, PROJECT | {"slug": "new"}),
    api("GET /projects/{project_id}"),
    api("PATCH /projects/{project_id}", MANAGE, PROJECT),
    # Alerts
    page("/alerts/"),
    page("/alerts/?status=all"),
    page("/projects/{project}/alerts/"),
    page("/alerts/{alert}/"),
    button("/alerts/acknowledge/", RESPOND, {"alert": ["{alert}"]}),
    form("/alerts/snooze/", RESPOND, {"alert": ["{alert}"], "hours": 1}, get_needs=READ),
    button("/alerts/{alert}/acknowledge/", RESPOND),
    button("/alerts/{quiet_alert}/take-back/", UNQUIET),
    form("/alerts/{alert}/snooze/", RESPOND, {"hours": 1}),
    button("/alerts/{quiet_alert}/end-snooze/", UNQUIET),
    api("GET /alerts"),
    api("GET /alerts/{alert}"),
    api("POST /alerts/{alert}/acknowledge", RESPOND),
    api("DELETE /alerts/{quiet_alert}/acknowledge", UNQUIET),
    api("POST /alerts/{alert}/snooze", RESPOND, {"hours": 1}),
    api("DELETE /alerts/{quiet_alert}/snooze", UNQUIET),
    # Sources
    page("/sources/"),
    page("/projects/{project}/sources/"),
    page("/sources/{source}/"),
    form("/sources/new/", MANAGE, PLACE | {"config.url": "{url}", "config.secret": "s"}),
    form(
        "/sources/{source}/edit/",
        MANAGE,
        {"environment": "e", "path": "p", "config.url": "{url}", "config.secret": "s"},
    ),
    form("/sources/{source}/secret/", MANAGE, {"config.secret": "new"}),
    page("/sources/import/", MANAGE),
    button("/sources/import/save/", MANAGE, changes=False),
    page("/expiring/"),
    page("/projects/{project}/expiring/"),
    form("/sources/{source}/delete/", MANAGE),
    button("/sources/{source}/check/", RESPOND),
    page("/coverage/"),
    page("/coverage/?project=acme-hidden&prefix=hidden"),
    api("GET /sources"),
    api("GET /sources/expiring"),
    api("POST /sources/import", MANAGE, ENV_FILE),
    api("POST /sources", MANAGE, PLACE | CREDENTIAL),
    api("GET /sources/{source}"),
    api("PATCH /sources/{source}", MANAGE, {"threshold": 9}),
    api("DELETE /sources/{source}", MANAGE),
    api("POST /sources/{source}/check", RESPOND),
    api("GET /sources/{source}/results"),
    api("POST /results", REPORT, {"results": [PLACE | {"outcome": "ok"}]}),
    api("POST /intake/alertmanager?project={project}", REPORT, {"alerts": [{"status": "firing", "labels": {}}]}),
    # Monitors and maintenance
    page("/ping/guess", NOTHING, answers=404),
    page("/ping/guess/fail", NOTHING, answers=404),
    page("/monitors/new/", MANAGE),
    form("/monitors/new/composite/", MANAGE, PLACE | {"config.components": ["{source}"]}),
    form("/sources/{heartbeat}/ping-address/", MANAGE),
    api("POST /sources/{heartbeat}/ping-url", MANAGE),
    page("/maintenance/"),
    form("/maintenance/new/", RESPOND, WINDOW | {"project": "{project}"}),
    form("/maintenance/{window}/", RESPOND, WINDOW),
    form("/maintenance/{window}/delete/", RESPOND),
    api("GET /maintenance"),
    api("POST /maintenance", RESPOND, WINDOW | {"project": "{project}"}),
    api("GET /maintenance/{window}"),
    api("PATCH /maintenance/{window}", RESPOND, WINDOW),
    api("DELETE /maintenance/{window}", RESPOND),
    # Instant sources
    page("/callbacks/guess", NOTHING, answers=405, post_answers=403),
    page("/instant/"),
    page("/instant/charts/"),
    page("/instant/charts/?source={instant}"),
    page("/instant/{instant}/"),
    page("/instant/new/", MANAGE),
    form("/instant/new/github.issues/", MANAGE, INSTANT),
    form("/instant/{instant}/edit/", MANAGE, INSTANT),
    form("/instant/{instant}/delivery/", MANAGE, {"delivery_mode": "polling"}),
    button("/instant/{instant}/retry/", RESPOND),
    button("/instant/bulk/", RESPOND, {"source": ["{instant}"]}),
    form("/instant/policy/?source={instant}", MANAGE, {"max_failures": 9}),
    form("/instant/settings/", MANAGE, {"silence_seconds": 60}),
    api("GET /sources/channels"),
    api("GET /sources/channel-alerts"),
    api("GET /sources/channel-metrics"),
    api("GET /sources/channel-settings"),
    api("PATCH /sources/channel-settings", MANAGE, {"emails": ["ops@example.com"]}),
    api("GET /sources/{instant}/channel-events"),
    api("POST /sources/{instant}/channel-retry", RESPOND),
    api("PATCH /sources/{instant}/delivery", MANAGE, {"max_failures": 9}),
    api("POST /sources/channels/bulk", RESPOND, {"source_ids": ["{instant}"], "action": "retry"}, in_bulk=True),
    api("POST /sources/channels/bulk", MANAGE, {"source_ids": ["{instant}"], **POLICY}, in_bulk=True),
    # Routes
    page("/routes/"),
    page("/routes/{route}/"),
    form("/routes/new/", MANAGE, {"name": "New", "destinations": ["{destination}"]}),
    form("/routes/{route}/edit/", MANAGE, {"name": "New"}),
    form("/routes/{route}/delete/", MANAGE),
    button("/routes/{route}/test/", MANAGE),
    form("/routes/{route}/paths/new/", MANAGE, {"project": "{project}", "prefix": "new"}),
    button("/routes/paths/{assignment}/remove/", MANAGE),
    page("/routes/{route}/channels/new/", MANAGE),
    form("/routes/{route}/channels/new/destination/", MANAGE, {"destination": "{spare_destination}"}),
    form("/routes/channels/{channel}/", MANAGE, {"destination": "{spare_destination}"}),
    form("/routes/channels/{channel}/remove/", MANAGE),
    api("GET /routes"),
    api("POST /routes", MANAGE, ROUTE),
    api("GET /routes/{route}"),
    api("PATCH /routes/{route}", MANAGE, ROUTE),
    api("PATCH /routes/{route}", MANAGE, {"channels": [{"id": "{channel}", "events": ["credential.*"]}]}),
    api("DELETE /routes/{route}", MANAGE),
    api("POST /routes/{route}/test", MANAGE),
    # Destinations and deliveries
    page("/integrations/"),
    page("/notifications/{notification}/"),
    form("/integrations/new/webhook/", MANAGE, {"name": "New", "config.url": "{url}"}),
    form("/integrations/{destination}/", MANAGE, {"name": "New"}),
    form("/integrations/{destination}/delete/", MANAGE),
    button("/integrations/{destination}/retry/", RESPOND),
    page("/deliveries/"),
    button("/deliveries/{delivery}/retry/", RESPOND),
    api("GET /destinations"),
    api("POST /destinations", MANAGE, WEBHOOK),
    api("GET /destinations/{destination}"),
    api("PATCH /destinations/{destination}", MANAGE, {"name": "New"}),
    api("DELETE /destinations/{destination}", MANAGE),
    api("POST /destinations/{destination}/retry", RESPOND),
    api("GET /deliveries"),
    api("POST /deliveries/{delivery}/retry", RESPOND),
    api("GET /notifications/log"),
    api("POST /events", RESPOND, {"type": "custom.deploy", "route": "{route}"}),
    # The status page
    page("/status/acme/", NOTHING),
    page("/status/acme/summary.json", NOTHING),
    page("/status/acme/feed.atom", NOTHING),
    page("/status/acme/announcements/{announcement}/", NOTHING),
    page("/status/acme/subscribe/", NOTHING),
    page("/confirm-subscription/guess/", NOTHING, answers=404),
    page("/unsubscribe/guess/", NOTHING),
    page("/status-page/"),
    page("/status-page/subscribers/", MANAGE),
    form("/status-page/settings/{team}/", MANAGE, {"title": "New"}),
    form("/status-page/monitors/{private_monitor}/", MANAGE, {"public": "on", "display_name": "New"}),
    form("/status-page/subscribers/{subscriber}/remove/", MANAGE),
    page("/announcements/"),
    form("/announcements/new/{team}/", RESPOND, {"title": "New", "message": "New"}),
    form("/announcements/{announcement}/", RESPOND, {"status": "resolved", "message": "New"}, get_needs=READ),
    form("/announcements/{announcement}/edit/", RESPOND, {"title": "New"}),
    form("/announcements/{past_announcement}/delete/", RESPOND),
    api("GET /status-page"),
    api("PATCH /status-page", MANAGE, {"title": "New"}),
    api("GET /status-page/monitors"),
    api("PATCH /status-page/monitors/{private_monitor}", MANAGE, {"public": True, "display_name": "New"}),
    api("GET /status-page/subscribers", MANAGE),
    api("DELETE /status-page/subscribers/{subscriber}", MANAGE),
    api("GET /announcements"),
    api("POST /announcements", RESPOND, {"title": "New", "message": "New"}),
    api("GET /announcements/{announcement}"),
    api("PATCH /announcements/{announcement}", RESPOND, {"title": "New"}),
    api("DELETE /announcements/{past_announcement}", RESPOND),
    api("POST /announcements/{announcement}/updates", RESPOND, {"status": "resolved", "message": "New"}),
]
RULES = list(chain.from_iterable(TABLE))
FOR_STAFF = "admin/"  # one rule for all that is below it


@pytest.fixture
def world(member, worker, server):
    return World(member, worker, server(reply(410)))


def hidden_from(name, ids):
    is_admins = name in ("admin", "read token", "report token")
    return bool(
        (ids and name == "rival admin")
        or (ids & IN_PROJECT and name == "outsider")
        or (ids & ADMINS_OWN and not is_admins)
    )


def outcome(response):
    if response.status_code == 302 and response.url.startswith("/accounts/login/"):
        return 401
    return "success" if response.status_code < 400 else response.status_code


def expected(name, rule):
    """The acceptable outcomes, and whether anything changes."""
    if rule.needs is NOTHING:
        return {rule.answers} if rule.answers else {"success", 401}, False  # some lead on to the sign-in page
    if name == "anonymous":
        return {401}, False
    if rule.answers == 405:
        return {405}, False
    if hidden_from(name, rule.ids_in_path):
        return {404}, False
    if rule.needs not in HOLDS[name]:
        return {403}, False
    if hidden_from(name, rule.ids_in_body):
        return {422} if rule.is_api and not rule.in_bulk else {"success", 404}, False  # a form shows itself again
    return {rule.answers or "success"}, rule.changes


def test_every_url_and_operation_declares_a_rule(world):
    served = {(method, route) for method, route in everything_served() if not route.startswith(FOR_STAFF)}
    assert served == {served_by(rule, world.ids) for rule in RULES}


def test_everyone_gets_what_the_rule_says_and_nothing_else_changes_anything(world):
    faults = []
    for rule in RULES:
        for name in world.clients(rule):
            response, (outcomes, changes) = world.ask(name, rule), expected(name, rule)
            if outcome(response) not in outcomes or response.changed != changes:
                faults.append(f"{rule} as {name}: {outcome(response)}, {response.changed=}; not {outcomes}, {changes}")
    assert not faults, "\n".join(faults)


def wording(response):
    """What a response says, without the tokens that differ each time."""
    return response.status_code, re.sub(r'name="csrfmiddlewaretoken" value="\w+"', "", response.text)


def test_an_id_in_a_body_that_is_out_of_reach_reads_like_one_that_does_not_exist(world):
    cases = [(rule, "admin", key, world.rival_ids[key]) for rule in RULES for key in rule.ids_in_body]
    cases += [(rule, "outsider", key, world.ids[key]) for rule in RULES for key in rule.ids_in_body & IN_PROJECT]
    for rule, name, key, real in cases:
        made_up = 987654 if isinstance(real, int) else "made-up"
        response, (status, text) = (
            world.ask(name, rule, **{key: real}),
            wording(world.ask(name, rule, **{key: made_up})),
        )
        assert not response.changed, f"{rule} as {name}: {key}"
        assert wording(response) == (status, text.replace(str(made_up), str(real))), f"{rule} as {name}: {key}"


def test_to_an_outsider_every_page_is_as_if_the_restricted_project_did_not_exist(world):
    reads = [rule for rule in RULES if rule.method == "GET"]
    before = [wording(world.ask("outsider", rule)) for rule in reads]
    assert "hidden/loud" in world.ask("viewer", Rule("GET", "/deliveries/", READ)).text
    Project.objects.filter(pk=world.ids["project_id"]).delete()
    for rule, said in zip(reads, before, strict=True):
        assert wording(world.ask("outsider", rule)) == said, str(rule)


def test_every_signed_in_page_says_once_that_the_worker_has_stopped(world, member):
    reads = [rule for rule in RULES if rule.method == "GET" and rule.needs is not NOTHING and not rule.is_api]
    pages = {str(rule): text for rule in reads if "<html" in (text := world.ask("admin", rule).text)}
    pages["/admin/"] = member("staff@example.com", "admin", staff=True).page("/admin/")
    assert len(pages) > 60
    assert [name for name, text in pages.items() if text.count("The worker has stopped") != 1] == []
    assert "The worker has stopped" not in world.ask("anonymous", Rule("GET", "/accounts/login/", NOTHING)).text


def test_django_admin_lets_in_nobody_but_staff(world):
    arguments = {"object_id": 1, "content_type_id": 1, "app_label": "accounts"}
    named = [each for route, each in every_pattern() if route.startswith(FOR_STAFF) and each.name]
    paths = [
        reverse(f"admin:{each.name}", kwargs={key: arguments[key] for key in each.pattern.regex.groupindex})
        for each in named
    ]
    for name in ("anonymous", "admin"):
        for rule in chain.from_iterable(page(path) for path in [*paths, "/admin/accounts/user/1/", "/admin/nonsense"]):
            response = world.ask(name, rule)
            sent_to = response.get("Location", "").partition("?")[0]
            assert response.status_code == 403 or sent_to in ("/admin/login/", "/accounts/login/", "/admin/"), str(rule)
            assert not response.changed


def test_a_session_opens_no_api_and_a_token_opens_no_page(world):
    assert world.browsers["admin"].get("/v1/alerts").status_code == 401
    assert outcome(world.api_clients["admin"].get("/alerts/")) == 401
