"""The public pages, as a visitor with no account sees them."""

import pytest
import requests
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.browser.test_every_page import MARKUP, TEXT, inspect
from tests.support.browser import PHONE, WIDE, new_page
from tests.support.http import Server, reply
from tests.support.smtp import Mailbox
from tests.support.statuspage import PAGE, announce, link_in, monitor, update, window
from tests.support.waiting import eventually

STATES = ["Some services are down", "Operational", "No recent data", "In progress"]


@pytest.fixture(scope="module")
def site(tmp_path_factory, template):
    folder = tmp_path_factory.mktemp("site")
    with (
        Mailbox() as mailbox,
        Server() as up,
        Server(reply(503)) as down,
        template.installation(folder, PULSVAULT_EMAIL_URL=mailbox.url) as site,
    ):
        site.mailbox, site.api = mailbox, (api := site.start_with_admin())
        api.patch("/status-page", {"enabled": True, "subscriptions": True, "title": TEXT})
        monitor(api, up.url, "up", TEXT, group=TEXT)
        monitor(api, down.url, "down", "Down", threshold=1)
        monitor(api, up.url, "worked-on", "Worked on")
        api.patch(f"/sources/{monitor(api, up.url, 'paused', 'Paused')}", {"enabled": False})
        window(api, -1, 1, title=TEXT, paths=["worked-on"])
        update(api, announce(api, TEXT), "resolved")
        update(api, announce(api, TEXT, impact="critical"), "identified", f"{TEXT}\n{TEXT * 9}")
        # The worker finds each of these separately.
        eventually(lambda: all(text in requests.get(site.url + PAGE).text for text in STATES), every=0.2)
        yield site


@pytest.mark.parametrize(("theme", "viewport"), [("light", WIDE), ("dark", PHONE)])
def test_it_is_accessible_fits_and_keeps_text_as_text(site, browser, theme, viewport):
    page = new_page(browser, site.url, color_scheme=theme, viewport=viewport)
    page.add_init_script(AXE_SCRIPT)
    page.goto(PAGE)
    for text in (MARKUP, *STATES):
        expect(page.locator("main")).to_contain_text(text)
    inspect(page)
    for path in (f"{PAGE}announcements/2/", f"{PAGE}subscribe/"):
        assert page.goto(path).ok
        inspect(page)
    assert page.errors == []
    page.context.close()


def test_subscribing_and_leaving_without_javascript(site, browser):
    page = new_page(browser, site.url, java_script_enabled=False, viewport=PHONE)

    def press(button, then):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("heading")).to_have_text(then)

    page.goto(PAGE)
    page.get_by_role("link", name="Get updates").click()
    page.get_by_label("Email address").fill("ann@example.org")
    press("Subscribe", then="Check your mail")
    page.goto(link_in(eventually(lambda: site.mailbox.mails)[0], "Confirm"))
    press("Confirm", then="You are subscribed")
    update(site.api, 2, "monitoring")
    page.goto(link_in(eventually(lambda: site.mailbox.mails[1:])[0], "Unsubscribe"))
    press("Unsubscribe", then="You are unsubscribed")
    assert site.api.get("/status-page/subscribers")["count"] == 0
    page.context.close()
