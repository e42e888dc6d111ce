"""From an invitation to a second factor and the staff pages, in a browser, under the Content-Security-Policy."""

import pytest
from playwright.sync_api import expect

from tests.support.accounts import totp_code
from tests.support.browser import PHONE, chromium, new_page, sign_in
from tests.support.installation import ADMIN, PASSWORD
from tests.support.oidc import CLIENT_ID, CLIENT_SECRET, Provider

ANN = "ann@example.com"


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


@pytest.mark.parametrize("scripts", [True, False])
def test_an_invited_person_joins_turns_on_totp_and_signs_in_through_the_provider(installation, scripts):
    installation.add_user(ADMIN, "admin", "--staff")
    with Provider(f"{installation.url}/accounts/oidc/callback/") as provider, chromium() as browser:
        installation.environment |= {
            "PULSVAULT_OIDC_ISSUER": f"{provider.url}/",
            "PULSVAULT_OIDC_CLIENT_ID": CLIENT_ID,
            "PULSVAULT_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        }
        installation.start("web")
        admin = new_page(browser, installation.url, java_script_enabled=scripts)
        admin.goto("/admin/")
        sign_in(admin)
        press(admin, "Memberships", "link")
        expect(admin.locator("#result_list")).to_contain_text(ADMIN)
        admin.goto("/members/")
        press(admin, "Invite", "link")
        admin.get_by_label("Email").fill(ANN)
        press(admin, "Invite")
        link = admin.locator(".secret").inner_text()

        ann = new_page(browser, installation.url, java_script_enabled=scripts, viewport=PHONE)
        ann.goto(link)
        ann.get_by_label("Password").fill(PASSWORD)
        press(ann, "Create account and join")
        press(ann, "Menu")
        press(ann, "Your account", "link")
        press(ann, "Turn on", "link")
        expect(ann.get_by_role("img", name="QR code").locator("path")).to_be_visible()
        ann.get_by_label("Authenticator code").fill(totp_code(ann.locator(".secret").inner_text()))
        press(ann, "Turn on")
        expect(ann.get_by_role("heading", name="Recovery codes")).to_be_visible()
        recovery_code = ann.locator(".secret").inner_text().split()[0]
        press(ann, "Menu")
        press(ann, "Sign out")

        provider.knows(ANN)
        press(ann, "Continue with single sign-on")
        ann.get_by_label("Code").fill(recovery_code)
        press(ann, "Sign in")
        expect(ann).to_have_url(f"{installation.url}/alerts/")
        assert admin.errors == ann.errors == []
    assert link.split("/")[-2] not in installation.output
    assert "Traceback" not in installation.output
