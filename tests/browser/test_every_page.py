"""Every page that links lead to, filled with long and hostile text, in both themes and at both widths."""

import re

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.support.api import mail_to, slack, webhook
from tests.support.browser import PHONE, WIDE
from tests.support.http import Server, reply
from tests.support.waiting import eventually

MARKUP = """"'><img src=x id=injected>{{7*7}}"""
LONG = "a_long_word_" * 5
TEXT = MARKUP + LONG
# A refresh would replace what axe is looking at.
HOLD_STILL = "addEventListener('htmx:confirm', (event) => 'live' in event.target.dataset && event.preventDefault())"


@pytest.fixture(scope="module", autouse=True)
def content(site):
    api = site.api
    with Server(reply(401)) as refusing, Server() as accepting:
        api.post("/projects", {"slug": "hostile", "name": TEXT})
        place = {"project": "hostile", "environment": TEXT}
        shared = {"destination": api.destination(**slack(refusing), name=TEXT)["id"]}
        channels = shared, webhook(refusing), webhook(accepting), mail_to("ops@example.com") | {"fallback": True}
        route = api.route(*channels, name=TEXT, is_default=False, paths=[place | {"prefix": TEXT}])
        runbook = f"https://example.com/{MARKUP.replace(' ', '/')}{LONG}"
        api.credential(refusing.url, path=f"{TEXT}/{LONG * 2}", threshold=1, group=TEXT, runbook_url=runbook, **place)
        monitor = {"kind": "monitor", **place}
        api.post(
            "/sources", monitor | {"path": "web", "provider": "http", "config": {"url": f"{accepting.url}/{LONG}"}}
        )
        api.post("/sources", monitor | {"path": "cron", "provider": "heartbeat", "config": {"period_seconds": 9000}})
        times = {"starts_at": "2099-01-01 00:00", "ends_at": "2099-01-01 01:00"}
        api.post("/maintenance", place | times | {"title": TEXT, "paths": [TEXT], "weekly": True})
        api.fire("acknowledged", "snoozed", "resolved", message=f"{MARKUP}\n{LONG * 30}")
        api.report("ok", "resolved")
        api.post(f"/alerts/{api.incident('acknowledged')['id']}/acknowledge")
        api.post(f"/alerts/{api.incident('snoozed')['id']}/snooze", {"hours": 1})
        api.post(f"/routes/{route['id']}/test")
        eventually(lambda: api.get("/deliveries")["count"] >= 7 and not api.get("/deliveries?status=queued")["count"])


def inspect(page):
    """Give the page AXE_SCRIPT as an init script first, which is far quicker than sending it for each address."""
    where = page.url
    assert page.locator("#injected").count() == 0, f"markup came alive on {where}"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{where} scrolls sideways"
    for dialog in page.locator("dialog[open]").all():
        assert dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth"), f"a dialog on {where} does"
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(results => results.violations)")
    serious = {each["id"]: each["nodes"][0]["html"] for each in violations if each["impact"] in ("serious", "critical")}
    assert serious == {}, where


@pytest.mark.parametrize(("theme", "viewport"), [("light", WIDE), ("dark", PHONE)])
def test_it_is_accessible_fits_and_keeps_text_as_text(open_page, theme, viewport):
    page = open_page(color_scheme=theme, viewport=viewport)
    page.add_init_script(AXE_SCRIPT)
    page.add_init_script(HOLD_STILL)
    seen, queue = set(), ["/alerts/", "/accounts/logout/"]
    while queue:
        path = queue.pop(0)
        # Each alert and source has a state of its own. Of other pages that differ only by a number, one is enough.
        shape = (
            path
            if re.fullmatch(r"/(alerts|sources)/\d+/", path)
            else re.sub(r"\d+|(?<=new/)\w+|(?<==)[^&]{12,}", "", path)
        )
        if shape not in seen and not path.startswith("/admin/"):
            seen.add(shape)
            assert page.goto(path).ok, path
            inspect(page)
            queue += page.locator("a[href^='/']").evaluate_all("links => links.map(a => a.pathname + a.search)")
    assert len(seen) > 30

    page.goto("/projects/hostile/alerts/")
    page.locator(".alert .path", has_text=MARKUP).click()
    expect(page.locator("#drawer")).to_contain_text(MARKUP)
    inspect(page)
    page.locator("#drawer").get_by_role("button", name="Snooze").click()
    expect(page.locator("#dialog")).to_contain_text(MARKUP)
    inspect(page)

    page.context.clear_cookies()
    page.goto("/accounts/login/")
    inspect(page)
