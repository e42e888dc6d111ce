"""PulsVault's main job, in a browser, through the real `pulsvault serve` processes."""

import re

import pytest
import requests
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.support.browser import chromium, new_page
from tests.support.http import key_checker
from tests.support.installation import ADMIN, PASSWORD
from tests.support.packaging import INSTALLERS
from tests.support.smtp import Mailbox
from tests.support.waiting import eventually


def fill(page, **fields):
    for label, text in fields.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("install", INSTALLERS)
def test_a_revoked_key_is_told_snoozed_acknowledged_and_recovers(install, installation, server, receiver):
    valid_keys = {"sk-live-1"}
    provider = server(key_checker(valid_keys))
    installation.command = install(installation.folder)
    with Mailbox() as mailbox, chromium() as browser:
        installation.environment["PULSVAULT_EMAIL_URL"] = mailbox.url
        page = new_page(browser, installation.start().url)

        page.goto(installation.setup_link)
        expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
        fill(page, Email=ADMIN, Password=PASSWORD, Team_name="Acme", First_project="Shop")
        press(page, "Create the admin")
        expect(page.get_by_text("Nothing is watched yet")).to_be_visible()
        assert requests.get(installation.setup_link).status_code == 404

        page.get_by_role("link", name="Add a credential").click()
        fill(page, Path="payments/stripe", URL=provider.url, Secret=" sk-live-1 ", Seconds_between_checks="1")
        press(page, "Add credential")
        expect(page.get_by_text("accepted the key").first).to_be_visible()

        page.get_by_role("link", name="Alert routes").click()
        page.get_by_role("link", name="Add a route").click()
        fill(page, Name="On call", Email_addresses="Ops <OPS@example.com>", Webhook_URL=f"{receiver.url}/hook")
        press(page, "Add route")
        signing_secret = page.locator(".secret").inner_text()

        valid_keys.clear()
        eventually(lambda: receiver.requests and mailbox.mails)
        firing = Webhook(signing_secret).verify(receiver.requests[0].body, dict(receiver.requests[0].headers))
        assert (firing["type"], firing["data"]["stage"]) == ("credential.failing", "firing")
        assert mailbox.subjects() == ["[Firing] payments/stripe (shop, production)"]

        page.goto("/alerts/")
        expect(page.get_by_text("Production: 1 firing, 1 unacknowledged")).to_be_visible()
        press(page, "Snooze")
        press(page.get_by_role("dialog"), "4 hours")
        expect(page.get_by_text(re.compile("Snoozed — quiet until"))).to_be_visible()
        press(page, "Acknowledge")
        expect(page.get_by_text(f"{ADMIN} has had it for")).to_be_visible()

        valid_keys.add("sk-live-1")
        eventually(lambda: len(receiver.requests) == len(mailbox.mails) == 2)
        assert receiver.stages() == ["firing", "recovered"]
        assert mailbox.subjects()[1] == "[Recovered] payments/stripe (shop, production)"
        expect(page.locator(".verdict").get_by_text("All clear")).to_be_visible()

        page.goto(firing["data"]["alert"]["url"])
        expect(page.locator(".timeline .badge")).to_have_text(["Delivered"] * 4)
        expect(page.locator(".timeline")).to_contain_text(f"Snoozed for 4 h by {ADMIN}")
        assert page.errors == []
    assert installation.stop() == 0
    assert not re.search("Traceback|restarted|failed", installation.output)
