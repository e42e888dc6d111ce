"""Every list, on a page or in the API."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from pulsvault.worker.models import Heartbeat
from tests.support.api import webhook
from tests.support.http import reply

PAGES = [
    "/alerts/",
    "/projects/shop/alerts/",
    "/sources/",
    "/routes/",
    "/integrations/",
    "/coverage/",
    "/maintenance/",
    "/deliveries/",
]
COLLECTIONS = [
    "alerts",
    "sources",
    "routes",
    "destinations",
    "projects",
    "maintenance",
    "deliveries",
    "notifications/log",
]
NONSENSE = [
    *("page=0", "page=-1", "page=99999999999999999999999", "page=x", "page=1e9", "page=%00", "page=%C2%B2"),
    *("page=after-0-0", "page=before-9-1", "page=after-0-1-0", f"status=all&page=before-1-{'9' * 18}-2{'9' * 17}"),
    *("status=resolved&page=after-0-1", "status=all&page=after-0-1-5", f"page=after-0-1-{'9' * 18}"),
    *("status=bad", "status=%00", "path=%00", "path=%0A", f"path={'x' * 3000}", "environment=%00", "environment=%ff"),
    *("project=%00", "project=nope", "prefix=%00&project=shop", "channel_id=x", f"channel_id={10**30}"),
    *("event_type=,,,", "event_type=%00", "outcome=bad", "kind=bad", "self=1&context=1&name=1"),
]


def add_rows(api, worker, receiver, numbers):
    for number in numbers:
        api.post("/projects", {"slug": f"p{number}", "name": "P", "members": [api.email]})
        shared = {"destination": api.destination(**webhook(receiver))["id"]}
        route = api.route(shared, is_default=False, paths=[{"project": "shop", "prefix": f"job/{number}"}])
        api.post(f"/routes/{route['id']}/test")
        api.fire(f"job/{number}", f"uncovered/{number}")
        api.credential(receiver.url, path=f"key/{number}")
        place = {"project": "shop", "environment": "production", "path": f"cron/{number}"}
        api.post("/sources", place | {"kind": "monitor", "provider": "heartbeat", "config": {"period_seconds": 60}})
        times = {"starts_at": "2099-01-01 00:00", "ends_at": "2099-01-01 01:00"}
        api.post("/maintenance", {"project": "shop", "title": "T", "all": True, **times})
    worker.settle()


def test_fifty_rows_cost_no_more_queries_than_one(admin, worker, server):
    def costs():
        counts = {}
        for path in PAGES + COLLECTIONS:
            with CaptureQueriesContext(connection) as queries:
                admin.page(path) if path in PAGES else admin.get(f"/{path}")
            counts[path] = len(queries)
        return counts

    receiver = server(reply(410))
    add_rows(admin, worker, receiver, range(1))
    one = costs()
    add_rows(admin, worker, receiver, range(1, 50))
    assert [path for path, count in costs().items() if count > one[path]] == []


def test_a_long_timeline_costs_as_many_queries_as_a_short_one(admin, worker, server):
    def cost():
        path = f"/alerts/{admin.incident()['id']}/"
        with CaptureQueriesContext(connection) as queries:
            admin.page(path)
        return len(queries)

    admin.route(*(webhook(server(reply(410))) for _ in range(3)))
    admin.fire()
    worker.settle()
    short = cost()
    worker.through(*[6 * 3600] * 9)
    assert cost() == short


@pytest.mark.parametrize("path", PAGES)
def test_a_nonsense_filter_or_page_number_gives_a_usable_page(admin, path):
    admin.fire("payments/stripe")
    for query in NONSENSE:
        assert "Alert routes" in admin.page(f"{path}?{query}")
    assert "payments/stripe" in admin.page("/alerts/?status=bad&page=7")


def test_paging_keeps_the_filters(admin):
    admin.fire(*(f"job/{number:02}" for number in range(60)))
    assert 'href="/alerts/?path=job&amp;page=2"' in admin.page("/alerts/?path=job")
    second = admin.page("/alerts/?path=job&page=2")
    assert ("job/50" in second, "job/49" in second) == (True, False)
    assert "No alert matches these filters" in admin.page("/alerts/?path=other")


def test_the_verdict_speaks_of_production_first_and_folds_the_rest(admin):
    Heartbeat.objects.create(worker="test", beat_at=timezone.now())
    admin.report("ok")
    for environment in ("Übung", "pre-prod", "qa1", "qa2", "qa3", "qa4"):
        admin.fire(environment=environment)
    admin.fire("second", environment="Übung")
    page = admin.page("/alerts/")
    assert "Production: no open alerts" in page
    assert "And alerts in 2 more environments." in page
    link = re.search(r'id="environment-1" href="([^"]+)"', page)[1]
    assert "These filters hide 5 open alerts." in admin.page(link)
    admin.fire(environment="prod-eu")
    assert "These filters hide 1 open alert in production, and 6 in all." in admin.page(link)


def test_nonsense_in_an_address_is_no_server_error(admin, member, client):
    assert client.get("/accounts/login/?next=http://[").status_code == 200
    assert admin.browser.get(f"/alerts/{10**30}/snooze/").status_code == 404
    staff = member("staff@example.com", "admin", staff=True).browser
    for query in ("failing_since__gte=0001-01-01T00:00%2B14:00", "q=" + "a+" * 1200):
        assert staff.get(f"/admin/alerts/alert/?{query}", follow=True).status_code == 200


def test_a_misspelt_filter_is_refused(admin):
    assert admin.get("/alerts?stauts=firing", status=422)["errors"][0]["field"] == "stauts"


def test_every_collection_refuses_a_filter_that_it_does_not_have(admin):
    for path in COLLECTIONS:
        refusal = admin.get(f"/{path}{'&' if '?' in path else '?'}projekt=shop", 422)
        assert [each["field"] for each in refusal["errors"]] == ["projekt"]
