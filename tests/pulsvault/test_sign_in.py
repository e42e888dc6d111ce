import re

import pytest
import requests
from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session
from django.test import Client

from tests.support.accounts import link_in, signed_in, totp_code, try_code, try_password, turn_on_totp, who
from tests.support.http import free_port
from tests.support.installation import ADMIN, PASSWORD
from tests.support.waiting import eventually

NEW = "a brand new phrase"
TWICE = {"password1": NEW, "password2": NEW}
TOO_MANY = "Too many"


def ask_for_reset(email, **options):
    return Client().post("/accounts/password/reset/", {"email": email}, follow=True, **options)


@pytest.mark.parametrize("path", ["signup", "email", "3rdparty/signup", "login/code/confirm", "2fa/webauthn"])
def test_there_is_no_sign_up_and_no_page_that_we_do_not_need(admin, path):
    assert admin.browser.get(f"/accounts/{path}/").status_code == 404


def test_changing_the_password_needs_the_old_one_and_ends_other_sessions(admin):
    browser = signed_in(ADMIN)
    assert "current password" in browser.post("/accounts/me/password/", TWICE | {"oldpassword": "wrong"}).text
    assert "is changed" in browser.post("/accounts/me/password/", TWICE | {"oldpassword": PASSWORD}, follow=True).text
    assert (who(browser), who(admin.browser)) == (ADMIN, None)
    signed_in(ADMIN, NEW)


def test_a_reset_link_follows_the_public_address_and_works_once(admin, mailbox, settings):
    settings.PUBLIC_ORIGIN = "https://vault.example.com"
    ask_for_reset(ADMIN.upper(), headers={"Host": "localhost"})
    eventually(lambda: mailbox.mails)
    link, browser = link_in(mailbox.mails[0]), Client()
    assert link.startswith("https://vault.example.com/accounts/password/reset/key/")
    assert "You have a new password" in browser.post(browser.get(link).url, TWICE, follow=True).text
    assert who(browser) is who(admin.browser) is None
    assert "no longer works" in Client().get(link, follow=True).text
    signed_in(ADMIN, NEW)
    admin.get("/alerts", status=200)


def test_a_reset_link_lasts_an_hour(admin, mailbox, clock):
    ask_for_reset(ADMIN)
    eventually(lambda: mailbox.mails)
    clock.shift(3601)
    assert "no longer works" in Client().get(link_in(mailbox.mails[0]), follow=True).text


def test_a_reset_does_not_tell_who_has_an_account(admin, mailbox):
    assert ask_for_reset("nobody@example.com").text == ask_for_reset(ADMIN).text
    eventually(lambda: mailbox.mails)
    assert mailbox.envelopes == [[ADMIN]]


def test_a_reset_without_email_says_what_to_do(admin):
    assert "Email is not set up" in ask_for_reset(ADMIN).text


def test_a_mail_server_that_is_down_is_logged_without_the_link(admin, mailbox, settings, caplog):
    settings.EMAIL_PORT = free_port()
    assert "Check your mail" in ask_for_reset(ADMIN).text
    eventually(lambda: "was not sent" in caplog.text)
    assert "/key/" not in caplog.text


def test_guessing_is_limited_per_account_from_any_address(admin, clock):
    for number in range(5):
        assert "is not right" in try_password(Client(), ADMIN, "wrong", REMOTE_ADDR=f"10.0.0.{number}").text
    refusal = try_password(Client(), ADMIN)
    assert (refusal.status_code, refusal["Retry-After"], TOO_MANY in refusal.text) == (429, "300", True)
    clock.shift(301)
    signed_in(ADMIN)


@pytest.mark.parametrize(
    ("proxies", "stranger", "colleague", "stranger_is_stopped"),
    [
        (1, "7.7.7.{n}, 8.8.4.4", "9.9.9.9", True),
        (2, "7.7.7.{n}, 8.8.4.4, 1.1.1.1", "9.9.9.9, 1.1.1.1", True),
        (1, "", "", False),  # a proxy that does not say
        (1, "8.8.4.4, 10.0.0.2", "9.9.9.9, 10.0.0.2", False),  # one proxy more than is declared
        (2, "nonsense", "9.9.9.9", False),
    ],
)
def test_behind_a_proxy_a_stranger_locks_nobody_else_out(
    admin, settings, clock, proxies, stranger, colleague, stranger_is_stopped
):
    settings.PROXY_COUNT = proxies
    for n in range(35):
        last = try_password(Client(), f"guess{n}@example.com", headers={"X-Forwarded-For": stranger.format(n=n)})
    assert (TOO_MANY in last.text) == stranger_is_stopped
    browser = Client()
    try_password(browser, ADMIN, headers={"X-Forwarded-For": colleague})
    assert who(browser) == ADMIN


def test_without_a_proxy_the_forwarding_header_is_not_believed(db, clock):
    for n in range(11):
        last = try_password(Client(), f"guess{n}@example.com", headers={"X-Forwarded-For": f"7.7.7.{n}"})
    assert TOO_MANY in last.text


def test_an_adduser_account_signs_in_at_once_and_its_limit_holds_across_processes(installation):
    def attempt(password):
        with requests.Session() as session:
            url = f"{installation.url}/accounts/login/"
            token = re.search(r'csrfmiddlewaretoken" value="(\w+)', session.get(url).text)[1]
            return session.post(url, {"csrfmiddlewaretoken": token, "login": ADMIN, "password": password})

    installation.add_user()
    installation.start("web")
    assert attempt(PASSWORD).url.endswith("/alerts/")
    for _ in range(5):
        assert "is not right" in attempt("wrong").text
    installation.stop()
    installation.start("web")
    assert TOO_MANY in attempt(PASSWORD).text


def at_the_second_step():
    browser = Client()
    assert "authenticator app" in try_password(browser, ADMIN).text
    assert who(browser) is None
    return browser


def test_totp_is_asked_for_and_each_code_works_once(admin, clock):
    secret, recovery_codes = turn_on_totp(signed_in(ADMIN))
    for code in (totp_code(secret), recovery_codes[0]):
        browser = at_the_second_step()
        assert browser.post("/accounts/login/code/", follow=True).status_code == 200
        try_code(browser, f"{code[:3]} {code[3:]}")
        assert who(browser) == ADMIN
        assert "Incorrect code" in try_code(at_the_second_step(), code).text


def test_second_factors_are_encrypted_at_rest(admin):
    secret, _ = turn_on_totp(signed_in(ADMIN))
    totp, recovery = (each.data for each in Authenticator.objects.order_by("-type"))
    assert secret not in str([totp, *(session.get_decoded() for session in Session.objects.all())])
    assert not re.fullmatch("[0-9a-f]+", recovery["seed"])


def test_guessing_codes_is_limited(admin, clock):
    secret, _ = turn_on_totp(signed_in(ADMIN))
    for _ in range(5):
        try_code(at_the_second_step(), "wrong")
    refusal = try_code(at_the_second_step(), totp_code(secret))
    assert (refusal.status_code, TOO_MANY in refusal.text) == (429, True)


def test_a_new_password_ends_a_half_finished_sign_in_and_keeps_the_second_factor(admin, member):
    secret, _ = turn_on_totp(signed_in(ADMIN))
    waiting = at_the_second_step()
    member(ADMIN, "admin")
    try_code(waiting, totp_code(secret))
    assert who(waiting) is None
    at_the_second_step()


def test_a_session_left_open_must_confirm_before_turning_totp_off(admin, clock):
    browser = signed_in(ADMIN)
    turn_on_totp(browser)
    clock.shift(301)
    assert browser.get("/accounts/me/recovery-codes/").url.startswith("/accounts/me/confirm/")
    confirm = browser.post("/accounts/me/totp/off/").url
    assert Authenticator.objects.exists()
    browser.post(confirm, {"password": PASSWORD})
    assert not Authenticator.objects.exists()
    signed_in(ADMIN)
