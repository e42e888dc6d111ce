"""The system's Chromium, driven by Playwright."""

import re
from contextlib import contextmanager
from functools import partial

from playwright.sync_api import expect, sync_playwright

from tests.support.installation import ADMIN, PASSWORD
from tests.support.waiting import program

WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
# Even without a screen, each window would spend a second on loading these.
ADDRESS_BAR = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI"
expect.set_options(timeout=20_000)


@contextmanager
def chromium():
    path = program("chromium")
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        launch = partial(playwright.chromium.launch, executable_path=path)
        args = [only_loopback, "--disable-quic"]
        # Only the last such switch counts, so ours has to repeat Playwright's.
        with launch(args=args) as plain:
            command = plain.new_browser_cdp_session().send("SystemInfo.getInfo")["commandLine"]
        switch = re.findall(r"--disable-features=\S+", command)[-1]
        yield launch(args=[*args, f"{switch},{ADDRESS_BAR}"])


def new_page(browser, base_url, **options):
    """A page whose `errors` collects what its console complains of."""
    page = browser.new_context(base_url=base_url, **{"viewport": WIDE, "timezone_id": "UTC", **options}).new_page()
    page.errors = []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    return page


def sign_in(page, email=ADMIN):
    if "/accounts/login/" not in page.url:
        page.goto("/accounts/login/")
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in", exact=True).click()
