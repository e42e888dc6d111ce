import re
from datetime import timedelta
from xml.etree import ElementTree

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from sources.models import Day
from sources.monitors.models import PingAddress
from statuspage.models import PublicMonitor
from tests.support.api import mail_to
from tests.support.http import reply
from tests.support.statuspage import PAGE, announce, beat, monitor, update, window

PUBLIC = [PAGE, f"{PAGE}summary.json", f"{PAGE}feed.atom"]
ATOM = "{http://www.w3.org/2005/Atom}"


def test_it_is_off_until_turned_on(admin):
    paths = [*PUBLIC, f"{PAGE}announcements/{announce(admin)}/"]
    assert {Client().get(path).status_code for path in paths} == {404}
    assert admin.patch("/status-page", {"enabled": True})["url"].endswith(PAGE)
    assert {Client().get(path).status_code for path in paths} == {200}
    assert Client().get(f"{PAGE}subscribe/").status_code == 404
    assert not Client().get(PAGE).cookies


def test_nothing_private_is_on_the_page_in_the_feed_or_in_a_mail(admin, member, visitor, server):
    visitor.subscribe("ann@example.org")
    admin.route(mail_to("ops@example.com"))
    broken = server(reply(503))
    admin.post("/projects", {"slug": "hush-project", "name": "hush"})
    place = {"project": "hush-project", "environment": "hush-env", "threshold": 1}
    monitor(admin, f"{broken.url}/hush", "hush/public", "Checkout", group="Store", **place)
    withdrawn = monitor(admin, broken.url, "hush/private", "hush name", group="hush group", **place)
    admin.patch(f"/status-page/monitors/{withdrawn}", {"public": False})
    admin.credential(server(reply(401)).url, "hush-key", "hush/key", **place)
    window(admin, 1, 2, project="hush-project", paths=["hush/public"], environment="hush-env")
    window(admin, 1, 2, title="hush window", public=False)
    rivals = announce(member("rival@example.com", "admin", "rival"), "hush rival")
    incident = announce(admin)
    visitor.wait()
    beat()

    assert visitor.summary()["monitors"] == [{"name": "Checkout", "group": "Store", "state": "down", "uptime": 0}]
    assert visitor.client.get(f"{PAGE}announcements/{rivals}/").status_code == 404
    assert len(visitor.subjects("ann@example.org")) == 2
    public = [visitor.client.get(path).text for path in [*PUBLIC, f"{PAGE}announcements/{incident}/"]]
    public += [mail.as_string() for mail in visitor.mails("ann@example.org")]
    told_the_team = "".join(mail.as_string() for mail in visitor.mails("ops@example.com"))
    for private in ("hush", "127.0.0.1", "HTTP 503"):
        assert private in told_the_team
        assert private not in "".join(public)


def test_only_a_monitor_with_a_name_can_be_public(admin, receiver):
    credential = admin.credential(receiver.url)["id"]
    admin.patch(f"/status-page/monitors/{credential}", {"public": True, "display_name": "Key"}, 404)
    refusal = admin.patch(f"/status-page/monitors/{monitor(admin, receiver.url)}", {"public": True}, 422)
    assert refusal["errors"][0]["field"] == "display_name"
    assert [each["public"] for each in admin.get("/status-page/monitors")["items"]] == [False]


def test_it_looks_healthy_only_on_recent_evidence(admin, visitor, worker, receiver):
    def seen():
        summary = visitor.summary()
        assert ("All services are operational" in visitor.client.get(PAGE).text) == (summary["status"] == "operational")
        return summary["status"], summary["monitors"][0]["state"]

    source = monitor(admin, receiver.url, name="Shop")
    beat()
    assert seen() == ("unknown", "unknown")  # not checked yet
    worker.settle()
    assert seen() == ("operational", "operational")
    worker.clock.shift(31)
    assert seen() == ("unknown", "unknown")
    assert "Checks are not running" in visitor.client.get(PAGE).text
    worker.clock.shift(180)
    beat()
    assert seen() == ("unknown", "unknown")  # the worker runs, and this check does not
    worker.settle()
    assert seen() == ("operational", "operational")
    incident = announce(admin)
    assert seen() == ("incident", "operational")
    update(admin, incident, "resolved")
    admin.patch(f"/sources/{source}", {"enabled": False})
    assert seen() == ("unknown", "unknown")


def test_a_job_that_is_watched_again_is_unknown_until_it_pings(admin, visitor, worker):
    source = monitor(admin, None, name="Backup", provider="heartbeat", config={"period_seconds": 86400})
    ping = f"/ping/{PingAddress.objects.get().secret['token']}"
    visitor.client.post(ping)
    visitor.client.post(f"{ping}/fail")
    assert visitor.states() == {"Backup": "down"}
    admin.patch(f"/sources/{source}", {"enabled": False})
    worker.after(60)
    admin.patch(f"/sources/{source}", {"enabled": True})
    beat()
    assert visitor.states() == {"Backup": "unknown"}
    visitor.client.post(ping)
    assert visitor.states() == {"Backup": "operational"}


def test_down_takes_the_threshold_and_only_public_maintenance_excuses_it(admin, visitor, worker, server):
    def states(seconds):
        worker.after(seconds)
        beat()
        return visitor.states()

    status = [200]
    site = server(lambda handler: reply(status[0])(handler))
    for name in ("plain", "announced", "quiet"):
        monitor(admin, site.url, name, name, threshold=2)
    window(admin, -1, 1, paths=["announced"])
    window(admin, -1, 1, paths=["quiet"], public=False)
    states(0)
    status[0] = 500
    assert states(120) == {"plain": "operational", "announced": "maintenance", "quiet": "operational"}
    assert states(120) == {"plain": "down", "announced": "maintenance", "quiet": "down"}
    assert visitor.summary()["announcements"] == []
    status[0] = 200
    assert states(3600) == dict.fromkeys(["plain", "announced", "quiet"], "operational")


def test_uptime_covers_90_days_whether_or_not_the_worker_has_drawn_them(admin, visitor, worker, receiver):
    source, today = monitor(admin, receiver.url, name="Shop"), timezone.now().date()
    for ago, ok, failed in [(90, 0, 1000), (89, 1000, 0), (88, 999, 1), (10, 500, 0), (9, 500, 0), (1, 500, 500)]:
        Day.objects.create(source_id=source, day=today - timedelta(ago), ok=ok, failed=failed)
    assert visitor.summary()["monitors"][0]["uptime"] == 87.47
    page = visitor.client.get(PAGE).text
    assert "Failures on 2 of 5 days with results" in page
    assert re.findall(r'class="(\w+)" d="M(\d+) 10h(\d+)', page) == [
        ("quiet", "0", "90"),
        ("good", "0", "1"),
        ("good", "79", "2"),
        ("warning", "1", "1"),
        ("error", "88", "1"),
    ]
    assert f'class="error" d="M88 10h1"><title>{today - timedelta(1)}: 50%' in page

    worker.job("HistoryDrawer").step()
    assert PublicMonitor.objects.get().drawn_on == today
    assert visitor.client.get(PAGE).text == page
    worker.clock.shift(86400)
    assert "Failures on 2 of 4 days with results" in visitor.client.get(PAGE).text


def test_the_feed_is_atom_and_text_stays_text(admin, visitor):
    window(admin, 1, 2)
    visitor.wait()
    incident = announce(admin, "<b>Slow</b> \uffff", message="<script>\x01 & more")
    visitor.wait()
    update(admin, incident, "resolved")
    document = visitor.client.get(f"{PAGE}feed.atom").content
    entries = ElementTree.fromstring(document).findall(f"{ATOM}entry")
    titles = [entry.findtext(f"{ATOM}title").strip() for entry in entries]
    assert titles == ["Resolved: <b>Slow</b>", "Investigating: <b>Slow</b>", "Maintenance: Database upgrade"]
    assert entries[1].findtext(f"{ATOM}summary") == "<p>&lt;script&gt;  &amp; more</p>"
    assert len({entry.findtext(f"{ATOM}id") for entry in entries}) == 3
    visitor.wait(60)
    assert visitor.client.get(f"{PAGE}feed.atom").content == document


def test_fifty_rows_cost_no_more_queries_than_two(admin, visitor, receiver):
    def costs(numbers):
        for number in numbers:
            monitor(admin, receiver.url, f"web/{number}", f"Site {number}", group=f"Group {number}")
            window(admin, -1, 1)
            update(admin, announce(admin), "resolved" if number % 2 else "identified")
        visitor.subscribe(*(f"{number}@example.org" for number in numbers[:3]))
        counts = {}
        pages = [*PUBLIC, "/status-page/", "/status-page/subscribers/", "/announcements/"]
        for path in [*pages, "/announcements", "/status-page/monitors", "/status-page/subscribers"]:
            with CaptureQueriesContext(connection) as queries:
                admin.page(path) if path in pages else admin.get(path)
            counts[path] = len(queries)
        return counts

    two = costs(range(2))  # an open announcement and a resolved one
    assert [path for path, count in costs(range(2, 50)).items() if count > two[path]] == []
