"""The limits in docs/limits.md that tests of their own feature do not reach."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from pulsvault.accounts import invitations, tokens
from pulsvault.errors import TooMany
from pulsvault.monitoring.models import add_to_tally
from pulsvault.rates import Ceiling
from routes import send_test
from sources.instant import callbacks
from sources.monitors import pings
from statuspage import announcements
from tests.support.api import result, webhook
from tests.support.database import all_rows
from tests.support.rates import lower

PLACE = {"project": "shop", "environment": "production", "path": "a"}
HOOK = {"kind": "webhook", "config": {"url": "https://example.com/hook"}}
WINDOW = {"project": "shop", "title": "T", "starts_at": "2099-01-01 00:00", "ends_at": "2099-01-01 01:00"}
TWICE_AS_LONG = "\u0958" * 100  # once it is composed
LONG_NAME = {
    "project": "shop",
    "environment": "e",
    "text": f"{TWICE_AS_LONG}=eyJhIjoxfQ.eyJhIjoxfQ.x",
    "save": [TWICE_AS_LONG],
}


def monitor(provider, **config):
    return PLACE | {"kind": "monitor", "provider": provider, "config": config}


def credential(**config):
    return PLACE | {"kind": "credential", "provider": "http", "config": {**HOOK["config"], "secret": "s", **config}}


def mail(addresses):
    return {"name": "D", "kind": "email", "config": {"addresses": addresses}}


def instant(targets):
    config = {"account": 1, "forward_to": 1, "targets": targets}
    return PLACE | {"kind": "instant", "provider": "github.issues", "config": config}


SIZES = [
    (1000, "/results", lambda n: {"results": [result("ok")] * n}),
    (50_000, "/intake/alertmanager?project=shop", lambda n: {"alerts": [{"status": "firing", "labels": {}}] * n}),
    (100, "/routes", lambda n: {"name": "R", "channels": [HOOK] * n}),
    (1000, "/routes", lambda n: {"name": "R", "channels": [HOOK], "paths": [{"project": "shop"}] * n}),
    (100, "/routes", lambda n: {"name": "R", "channels": [HOOK | {"events": ["custom.a"] * n}]}),
    (50, "/destinations", lambda n: mail([f"{each}@example.com" for each in range(n)])),
    (1000, "/projects", lambda n: {"slug": "a", "name": "A", "members": ["a@example.com"] * n}),
    (50, "/projects", lambda n: dict.fromkeys(map(str, range(n)))),
    (50, "/projects", lambda n: {"slug": "a" * n, "name": "A"}),
    (200, "/maintenance", lambda n: WINDOW | {"paths": ["a"] * n}),
    (100, "/sources/channels/bulk", lambda n: {"action": "retry", "source_ids": [*range(1, n + 1)]}),
    (50, "/sources", lambda n: instant([f"a/b{each}" for each in range(n)])),
    (50, "/sources", lambda n: monitor("composite", components=[*range(1, n + 1)])),
    (20, "/sources", lambda n: monitor("http", **HOOK["config"], headers=[f"A{each}: b" for each in range(n)])),
    (500, "/sources/import", lambda n: {"project": "shop", "environment": "e", "text": "", "save": ["A"] * n}),
    (10_000, "/sources/import", lambda n: {"project": "shop", "environment": "e", "text": "#\n" * n}),
    (255, "/sources/import", lambda n: LONG_NAME | {"prefix": "p" * (n - 201)}),
    (100, "/sources", lambda n: credential() | {"environment": "x" * n}),
    (2000, "/sources", lambda n: credential(url="https://example.com/".ljust(n, "x"))),
    (8000, "/sources", lambda n: credential(secret="x" * n)),
    (20_000, "/sources", lambda n: credential(ca_certificate="x" * n)),
    (50_000, "/sources", lambda n: credential() | {"provider": "certificate", "config": {"secret": "x" * n}}),
    (200, "/announcements", lambda n: {"title": "x" * n, "message": "M"}),
    (2000, "/announcements", lambda n: {"title": "T", "message": "x" * n}),
    (200, "/events", lambda n: {"type": "custom.a", "title": "x" * n}),
]


def test_one_more_than_a_limit_is_refused_with_its_number(admin):
    before = all_rows()
    for limit, path, body in SIZES:
        assert f" {limit} " in admin.post(path, body(limit + 1), 422)["detail"].replace(",", "") + " ", (path, limit)
    assert all_rows() == before


def test_a_refusal_does_not_repeat_a_huge_field_name(admin):
    assert len(str(admin.post("/projects", {"slug": "a", "name": "A", "x" * 100_000: 1}, 422))) < 500


def test_an_upload_over_the_limit_is_refused_but_a_ping_with_a_long_log_is_not(admin):
    large = b"x" * 10_000_001
    refusal = admin.browser.post(
        "/sources/import/", {"file": SimpleUploadedFile(".env", large)}, HTTP_ACCEPT="text/html"
    )
    assert refusal.status_code == 413
    assert '<p id="problem">The body is over the limit of 10,000,000 bytes.' in refusal.text
    url = admin.post("/sources", monitor("heartbeat", period_seconds=60))["ping_url"]
    assert Client().post(url, large, "text/plain").status_code == 200


def test_a_form_with_too_many_fields_is_refused(admin):
    refusal = admin.browser.post("/projects/new/", {"members": ["a"] * 1001})
    assert (refusal.status_code, "1,000 fields" in refusal.text) == (400, True)


def stops_after(most, request, clock):
    """Lets that many through, then refuses and changes nothing, until the time that it names."""
    assert [request().status_code < 400 for _ in range(most)] == [True] * most
    request()
    before, refusal = all_rows(), request()
    assert (refusal.status_code, f"The limit is {most} " in refusal.text, all_rows()) == (429, True, before)
    clock.shift(int(refusal["Retry-After"]) - 1)
    assert request().status_code == 429
    clock.shift(1)
    assert request().status_code < 400


def test_the_rates_are_those_in_the_manual():
    ceilings = {(each.most, each.per) for each in (tokens.REQUESTS, pings.PINGS, callbacks.CALLBACKS)}
    assert ceilings == {(300_000, "a minute")}
    hourly = [(each.most, each.per) for each in (send_test.TESTS, announcements.UPDATES, invitations.INVITATIONS)]
    assert hourly == [(60, "an hour"), (120, "an hour"), (200, "an hour")]


def test_requests_are_limited_for_each_token(admin, member, clock, monkeypatch):
    lower(monkeypatch, tokens, "REQUESTS", 3)
    other = member("other@example.com", "viewer")
    assert [other.request("GET", "/v1/alerts").status_code for _ in range(4)] == [200, 200, 200, 429]
    stops_after(3, lambda: admin.request("POST", "/v1/results", {"results": [result("ok")]}), clock)


def test_pings_are_limited(admin, clock, monkeypatch):
    lower(monkeypatch, pings, "PINGS", 3)
    url = admin.post("/sources", monitor("heartbeat", period_seconds=60))["ping_url"]
    stops_after(3, lambda: Client().get(url), clock)


def test_what_mails_or_pages_people_is_limited(admin, clock, receiver, monkeypatch):
    lower(monkeypatch, send_test, "TESTS", 3)
    route = admin.route(webhook(receiver))
    stops_after(3, lambda: admin.request("POST", f"/v1/routes/{route['id']}/test"), clock)
    lower(monkeypatch, announcements, "UPDATES", 3)
    stops_after(3, lambda: admin.request("POST", "/v1/announcements", {"title": "T", "message": "M"}), clock)
    lower(monkeypatch, invitations, "INVITATIONS", 3)
    page, guest = f"/members/invite/{admin.membership.team_id}/", {"email": "guest@example.com", "role": "viewer"}
    stops_after(3, lambda: admin.browser.post(page, guest), clock)


def test_processes_share_a_ceiling_and_seldom_write(db, clock):
    processes, taken = [Ceiling("requests"), Ceiling("requests")], 0
    with CaptureQueriesContext(connection) as queries:
        for _ in range(2999):
            processes[0].take(2)
    assert not queries

    def take_in_turn():
        nonlocal taken
        for taken in range(400_000):
            processes[taken % 2].take(1)

    with pytest.raises(TooMany):
        take_in_turn()
    assert 300_000 <= taken <= 306_000


def test_a_machine_with_a_slow_clock_does_not_start_the_count_again(db):
    assert [add_to_tally("requests", 1, period) for period in (7, 7, 8, 7, 8, 2, 2)] == [1, 2, 1, 2, 3, 1, 2]
