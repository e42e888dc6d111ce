"""Lists that are longer than what a page looks at."""

import html
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from alerts import models as alert_models
from alerts.models import Alert
from pulsvault import admin_site, history_paging
from routes import retry_offers
from sources.models import Result, Source
from tests.support.api import webhook
from tests.support.http import reply


def paths(page):
    return list(dict.fromkeys(re.findall(r"job/\d+", page)))


def test_every_part_of_all_alerts_has_the_open_ones_and_then_the_last_resolved(admin, clock):
    admin.fire(*(f"job/{number}" for number in range(6)))
    for number in (4, 0, 2):
        clock.shift(1)
        admin.report("ok", f"job/{number}")
    expected = [f"job/{number}" for number in (5, 3, 1, 2, 0, 4)]
    assert paths(admin.page("/alerts/?status=all")) == expected
    for offset in range(8):
        for limit in (1, 2, 7):
            found = admin.get(f"/alerts?status=all&offset={offset}&limit={limit}")
            assert ([each["path"] for each in found["items"]], found["count"]) == (expected[offset:][:limit], 6)


def link(page, which):
    found = re.search(f'id="{which}-page" class="button" href="([^"]*)"', page)
    return found and html.unescape(found[1])


def walk(admin, address, which="next", read=paths):
    """What each page shows, and the last page."""
    shown = []
    while address:
        shown.append(read(page := admin.page(address)))
        address = link(page, which)
    return shown, page


@pytest.fixture
def short_pages(monkeypatch):
    monkeypatch.setattr(history_paging, "PAGE_SIZE", 3)
    monkeypatch.setattr(history_paging, "MOST_COUNTED", 8)


@pytest.mark.parametrize("few", [0, 100])
@pytest.mark.parametrize("still_open", [0, 2, 3, 4])
def test_next_and_previous_lead_through_every_alert_once(admin, clock, short_pages, monkeypatch, still_open, few):
    monkeypatch.setattr(alert_models, "FEW", few)
    admin.fire("other", *(f"job/{number}" for number in range(8 + still_open)))
    for together in (["job/6", "other"], ["job/0", "job/1", "job/2", "job/5", "job/7"], ["job/4"], ["job/3"]):
        clock.shift(0.000001)
        admin.report("ok", *together)
    expected = [f"job/{number}" for number in (*range(7 + still_open, 7, -1), 3, 4, 7, 5, 2, 1, 0, 6)]
    pages, last = walk(admin, "/alerts/?status=all&path=job")
    assert pages == [expected[start : start + 3] for start in range(0, len(expected), 3)]
    assert walk(admin, link(last, "previous"), "previous")[0] == pages[-2::-1]
    assert link(last, "first") == "/alerts/?status=all&path=job"
    assert f"Path: job ({'over 8' if still_open else 8})" in last
    assert admin.get("/alerts?status=all&path=job")["count"] == len(expected)


def test_a_later_page_stays_put_while_rows_come_and_go(admin, clock, short_pages):
    for number in range(7):
        clock.shift(1)
        admin.report("failed", "nightly", message=f"job/{number}")
    address = f"/sources/{Source.objects.get().pk}/"
    second = link(admin.page(address), "next")
    admin.report("ok", "nightly")
    Result.objects.filter(error="job/4").delete()  # the row that the link starts from
    assert walk(admin, second, read=lambda page: paths(page.partition("<h2>History")[2]))[0] == [
        ["job/3", "job/2", "job/1"],
        ["job/0"],
    ]


def test_the_delivery_log_is_paged_within_its_filters(admin, worker, server, short_pages):
    admin.route(webhook(server()), webhook(server(reply(410))))
    for number in range(4):
        admin.fire(f"job/{number}")
        worker.settle()
    assert walk(admin, "/deliveries/?status=failed")[0] == [["job/3", "job/2", "job/1"], ["job/0"]]


def test_maintenance_lists_what_runs_then_what_comes_then_what_ended_last(admin, worker, short_pages):
    now = timezone.now()
    for number, hours in enumerate([9, 1, 7, 8, 2, 7, 3]):
        ends = now + timedelta(hours=99 if number == 6 else hours + 0.5)
        times = {"starts_at": str(now + timedelta(hours=hours)), "ends_at": str(ends)}
        admin.post("/maintenance", {"project": "shop", "title": f"job/{number}", "all": True, **times})
    worker.through(4 * 3600)
    expected = [f"job/{number}" for number in (6, 2, 5, 3, 0, 4, 1)]
    pages, last = walk(admin, "/maintenance/")
    assert pages == [expected[:3], expected[3:6], expected[6:]]
    assert walk(admin, link(last, "previous"), "previous")[0] == pages[1::-1]
    assert [each["title"] for each in admin.get("/maintenance?offset=2&limit=4")["items"]] == expected[2:6]


@pytest.mark.parametrize("few", [0, 100])
def test_place_filters_take_whole_segments_in_any_letter_case(admin, monkeypatch, few):
    monkeypatch.setattr(alert_models, "FEW", few)
    under = ["pay", "Pay/card", "pay/é/x", "pay/0"]
    beside = ["pay0", "pay0/x", "pay-x", "pay.x/y", "pay x", "payments", "pa", "x/pay", "p_y/x"]
    admin.fire(*under, *beside)
    admin.fire("pay/elsewhere", environment="staging")

    def found(query):
        return sorted(each["path"] for each in admin.get(f"/{query}&environment=PRODUCTION")["items"])

    assert found("alerts?path=Pay") == found("sources?path=PAY/") == sorted(under)
    admin.report("ok", *under, *beside)
    admin.report("ok", "pay/elsewhere", environment="staging")
    assert found("alerts?status=resolved&path=Pay&project=shop") == sorted(under)
    assert found("alerts?status=resolved&path=p_y") == ["p_y/x"]
    assert found("alerts?status=resolved&path=pay&project=other") == []


@pytest.mark.parametrize("typed", ["préprod-é", "PRÉPROD-É", "Pre\u0301prod-e\u0301"])
def test_an_environment_with_accents_is_found_however_it_is_typed(admin, typed):
    for number, environment in enumerate(["Préprod-é", "PRÉPROD-É", "preprod-e"]):
        admin.fire(f"job/{number}", environment=environment)
    assert [each["path"] for each in admin.alerts(f"environment={typed}&status=Firing")] == ["job/0", "job/1"]


def test_failures_too_old_to_be_counted_can_still_be_retried(admin, worker, server, monkeypatch):
    monkeypatch.setattr(retry_offers, "EXAMINED", 2)
    gone = server(reply(410))
    early, late, _unused = (admin.destination(**webhook(gone), name=name)["id"] for name in "ABC")
    admin.route({"destination": early}, is_default=False, paths=[{"project": "shop", "prefix": "early"}])
    admin.route({"destination": late})
    for path in ("early", "a", "b", "c"):
        admin.fire(path)
    worker.settle()
    page = admin.page("/integrations/")
    assert "At least 2 notifications did not get through" in page
    assert page.count("Retry older failures") == 1
    assert set(re.findall(r"/integrations/(\d+)/retry/", page)) == {str(early), str(late)}


def test_old_failures_of_a_hidden_project_are_not_offered(admin, member, worker, server, monkeypatch):
    monkeypatch.setattr(retry_offers, "EXAMINED", 2)
    admin.post("/projects", {"slug": "payroll", "name": "Payroll", "restricted": True})
    gone = server(reply(410))
    hidden = admin.route(webhook(gone, "/payroll"), is_default=False, paths=[{"project": "payroll", "prefix": ""}])
    admin.route(webhook(gone))
    admin.fire(project="payroll")
    admin.fire("a", "b", "c")
    worker.settle()
    pages = [each.page(f"/routes/{hidden['id']}/") for each in (admin, member("ann@example.com", "responder"))]
    assert ["Retry older failures" in page for page in pages] == [True, False]


def test_the_admin_searches_a_long_table_one_stretch_after_another(admin, member, monkeypatch):
    monkeypatch.setattr(admin_site, "STRETCH", 2)
    admin.fire(*(f"job/{number}" for number in range(5)))
    staff, query, seen = member("staff@example.com", "viewer", staff=True), "?q=job", []
    while query:
        page = staff.page(f"/admin/alerts/alert/{query}")
        seen.append(paths(page))
        query = html.unescape("".join(re.findall(r'href="([^"]+)">Go on with the older', page)))
    assert seen == [["job/4", "job/3"], ["job/2", "job/1"], ["job/0"]]
    assert paths(staff.page(f"/admin/alerts/alert/?q={Alert.objects.earliest('pk').pk}")) == ["job/0"]
    for nonsense in ("id__lt=x", "id__lt=", f"id__lt={10**30}", f"q={10**30}"):
        assert staff.browser.get(f"/admin/alerts/alert/?{nonsense}", follow=True).status_code == 200
