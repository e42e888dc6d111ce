"""Lists that are longer than what a page looks at."""

import html
import re

from alerts.models import Alert
from pulsvault import admin_site, paging
from routes import retry_offers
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


def test_a_page_counts_history_only_a_little_ahead_and_the_api_counts_all(admin, monkeypatch):
    monkeypatch.setattr(paging, "COUNTED_AHEAD", 60)
    admin.fire(*(f"job/{number}" for number in range(110)))
    admin.report("ok", *(f"job/{number}" for number in range(80)))
    pages = {number: admin.page(f"/alerts/?status=all&page={number}") for number in (1, 2, 3, 9)}
    ranges = [re.search(r"<span>(\d+.\d+ of .*?)</span>", page)[1].split(" of ")[1] for page in pages.values()]
    assert ranges == ["over 60", "110", "110", "110"]
    assert ['id="next-page"' in page for page in pages.values()] == [True, True, False, False]
    assert len({path for page in pages.values() for path in paths(page)}) == 110
    assert paths(pages[9]) == paths(pages[3])
    assert admin.get("/alerts?status=all")["count"] == 110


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
