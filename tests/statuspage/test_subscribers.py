import re

import pytest
from django.db import connection

from channels.models import Recipient
from routes import retry_offers
from statuspage import broadcasts
from tests.support.api import mail_to
from tests.support.database import all_rows
from tests.support.statuspage import PAGE, announce, link_in, text_of, update

ANN, BOB = "ann@example.org", "bob@example.org"
ONE_CLICK = {"data": "List-Unsubscribe=One-Click", "content_type": "application/x-www-form-urlencoded"}


def test_confirmed_told_and_unsubscribed(admin, visitor):
    visitor.ask(ANN)
    announce(admin, "Before she confirmed")
    confirmation = link_in(visitor.mails(ANN)[0], "Confirm")
    assert "You are subscribed" in visitor.client.post(confirmation).text
    visitor.wait(1)
    assert visitor.client.post(confirmation).status_code == 404

    incident = announce(admin)
    update(admin, incident, "resolved", "All is well.")
    visitor.wait()
    first, second = visitor.mails(ANN)[-2:]
    assert first["Subject"] == "[Investigating] Acme: Checkout is slow"
    assert (second["Subject"], second["In-Reply-To"]) == ("[Resolved] Acme: Checkout is slow", first["Message-ID"])
    assert "All is well." in visitor.client.get(link_in(second, "See the status")).text
    assert admin.email not in first.as_string()

    leave = link_in(first, "Unsubscribe")
    assert first["List-Unsubscribe"].strip() == f"<{leave}>"
    assert first["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert "You are unsubscribed" in visitor.client.post(leave, **ONE_CLICK).text
    assert visitor.client.post(leave, **ONE_CLICK).status_code == 200
    announce(admin, "After she left")
    visitor.wait()
    assert len(visitor.mails(ANN)) == 3
    assert not Recipient.objects.exists()


def test_following_a_link_changes_nothing(admin, visitor):
    visitor.subscribe(ANN)
    visitor.ask(BOB)
    announce(admin)
    visitor.wait()
    before = all_rows()
    for link in (link_in(visitor.mails(BOB)[0], "Confirm"), link_in(visitor.mails(ANN)[1], "Unsubscribe")):
        assert "<button" in visitor.client.get(link).text
        assert visitor.client.head(link).status_code == 200
    assert all_rows() == before
    assert visitor.subjects(BOB) == []


def test_a_known_address_gets_the_same_answer(admin, visitor):
    visitor.subscribe(ANN)
    assert visitor.ask(" Ann Lee <ANN@example.org> ").text == visitor.ask(BOB).text
    assert visitor.subjects(ANN) == ["[Already subscribed] Acme: status updates"]
    assert [each["email"] for each in admin.get("/status-page/subscribers")["items"]] == [ANN]


@pytest.mark.parametrize(
    "typed",
    [
        *("", "ann", f"{ANN}, {BOB}", f"{ANN}\r\nBcc: x", "é@example.org", "a\x00@b.org"),
        # Other ways to spell a mailbox, and ways into the mail server's own network.
        *('"a\\nn"@example.org', "=?utf-8?q?ann?=@example.org", "ann%example.org@example.net"),
        *("root@localhost", "root@[127.0.0.1]"),
    ],
)
def test_a_bad_address_is_refused(visitor, typed):
    assert "errorlist" in visitor.ask(typed).text
    assert not Recipient.objects.exists()


def test_one_address_cannot_be_flooded(visitor):
    assert len({visitor.ask(ANN, REMOTE_ADDR=f"192.0.2.{number}").text for number in range(6)}) == 1
    assert len(visitor.mails(ANN)) == 3


def test_nor_can_it_under_other_spellings(visitor, mailbox):
    for typed in ("ann+1@example.org", "a.nn@example.org", "ann@\uff45xample.org", "ann+2@example.org", ANN):
        visitor.ask(typed)
    visitor.ask("ann-o'brien@example.org")
    assert mailbox.envelopes == [["ann+1@example.org"], ["a.nn@example.org"], [ANN], ["ann-o'brien@example.org"]]


def test_one_client_is_limited_behind_a_proxy_too(visitor, settings):
    settings.PROXY_COUNT = 1

    def ask(number, client):
        body = {"email": f"{number}@example.org"}
        return visitor.client.post(f"{PAGE}subscribe/", body, headers={"X-Forwarded-For": client}).status_code

    assert [ask(number, f"10.0.0.{number}, 8.8.8.8") for number in range(21)] == [200] * 20 + [429]
    assert ask(22, "8.8.4.4") == 200


def test_an_unconfirmed_address_is_erased(visitor):
    visitor.subscribe(ANN)
    visitor.ask(BOB)
    visitor.worker.clock.shift(2 * 86400)
    assert visitor.client.post(link_in(visitor.mails(BOB)[0], "Confirm")).status_code == 404
    visitor.wait()
    assert [each.contact["address"] for each in Recipient.objects.all()] == [ANN]


def test_each_hears_everything_in_order_alone_and_after_the_team(admin, visitor, mailbox, monkeypatch):
    monkeypatch.setattr(broadcasts, "BATCH", 2)
    admin.route(mail_to("ops@example.com"))
    everyone = [ANN, BOB, "cy@example.org"]
    visitor.subscribe(*everyone)
    mailbox.refuse[ANN] = "450 Try later"
    incident = announce(admin)
    assert [each["route_name"] for each in admin.get("/deliveries?status=queued")["items"]] == ["On call"]
    for number in range(11):
        update(admin, incident, "identified", f"News {number}.")
    visitor.worker.through(*[1] * 6)
    assert (len(visitor.subjects(ANN)), len(visitor.subjects(BOB))) == (0, 12)

    mailbox.refuse.clear()
    visitor.worker.through(600, 1, 1)
    for address in everyone:
        mails = visitor.mails(address)[2:]
        assert [text_of(mail).splitlines()[0] for mail in mails] == [f"Update: News {n}." for n in range(11)]
        assert not any(other in mail.as_string() for mail in mails for other in {*everyone} - {address})
    assert {len(envelope) for envelope in mailbox.envelopes} == {1}
    assert len({link_in(visitor.mails(address)[-1], "Unsubscribe") for address in everyone}) == 3


def test_whoever_leaves_gets_nothing_that_waits_or_is_retried(admin, visitor, mailbox):
    visitor.subscribe(ANN, BOB)
    incident = announce(admin)
    visitor.wait()
    mailbox.refuse |= {ANN: "450 Try later", BOB: "550 No"}
    update(admin, incident, "identified")
    update(admin, incident, "resolved")
    visitor.wait()
    failed = admin.get("/deliveries?status=not_delivered")["items"][0]
    assert failed["can_retry"]
    assert "2 mails to subscribers could not be delivered" in admin.page("/status-page/")

    visitor.client.post(link_in(visitor.mails(ANN)[1], "Unsubscribe"))
    admin.delete(f"/status-page/subscribers/{admin.get('/status-page/subscribers')['items'][0]['id']}")
    mailbox.refuse.clear()
    assert "left the list" in admin.post(f"/deliveries/{failed['id']}/retry", status=409)["detail"]
    visitor.wait(7200)
    assert (len(visitor.subjects(ANN)), len(visitor.subjects(BOB))) == (1, 1)
    assert admin.get("/deliveries?status=skipped")["count"] == 2


def test_a_failed_mail_can_be_retried(admin, visitor, mailbox):
    visitor.subscribe(ANN, BOB)
    mailbox.refuse[ANN] = "550 No"
    announce(admin)
    visitor.wait()
    mailbox.refuse.clear()
    admin.post(f"/deliveries/{admin.get('/deliveries?status=not_delivered')['items'][0]['id']}/retry")
    visitor.wait()
    assert visitor.subjects(ANN) == visitor.subjects(BOB) == ["[Investigating] Acme: Checkout is slow"]


def test_of_many_failed_mails_only_the_latest_are_counted(admin, visitor, mailbox, monkeypatch):
    monkeypatch.setattr(retry_offers, "EXAMINED", 1)
    visitor.subscribe(ANN, BOB)
    mailbox.refuse |= {ANN: "550 No", BOB: "550 No"}
    announce(admin)
    visitor.wait()
    assert "At least 1 mail to subscribers could not be delivered" in admin.page("/status-page/")


def test_only_news_of_the_same_incident_replaces_a_failed_mail(admin, visitor, mailbox):
    visitor.subscribe(ANN)
    mailbox.refuse[ANN] = "550 No"
    update(admin, announce(admin, "Missed"), "resolved")
    overtaken = announce(admin, "Overtaken")
    visitor.wait()
    mailbox.refuse.clear()
    update(admin, overtaken, "resolved")
    visitor.wait()
    overview = admin.page("/status-page/")
    assert "2 mails to subscribers could not be delivered" in overview
    admin.browser.post(re.search(r'action="([^"]*retry[^"]*)"', overview)[1])
    visitor.wait()
    assert visitor.subjects(ANN) == [
        "[Resolved] Acme: Overtaken",
        "[Investigating] Acme: Missed",
        "[Resolved] Acme: Missed",
    ]


@pytest.mark.parametrize("switch", ["enabled", "subscriptions"])
def test_switching_off_stops_the_mail_and_keeps_the_subscribers(admin, visitor, mailbox, switch):
    visitor.subscribe(ANN)
    mailbox.refuse[ANN] = "450 Try later"
    announce(admin, "Queued")
    visitor.wait()
    announce(admin, "Not yet queued")
    admin.patch("/status-page", {switch: False})
    announce(admin, "While off")
    assert visitor.ask(BOB).status_code == 404

    mailbox.refuse.clear()
    admin.patch("/status-page", {switch: True})
    admin.route(mail_to("ops@example.com"))  # an edit of routes tidies destinations up
    announce(admin, "On again")
    visitor.wait(600)
    assert visitor.subjects(ANN) == ["[Investigating] Acme: On again"]


def test_addresses_and_tokens_are_in_no_table_and_no_log(admin, visitor, mailbox, caplog):
    visitor.subscribe(ANN)
    incident = announce(admin)
    visitor.wait()
    mailbox.refuse[ANN] = f"550 <{ANN}> is unknown"
    update(admin, incident, "resolved")
    visitor.wait()
    links = link_in(visitor.mails(ANN)[0], "Confirm"), link_in(visitor.mails(ANN)[1], "Unsubscribe")
    seen = [admin.get("/notifications/log"), admin.get("/deliveries"), admin.page("/deliveries/")]
    seen += [record.getMessage() for record in caplog.records if record.name != "mail.log"]
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            seen += cursor.fetchall()
    assert "SMTP 550" in str(seen)
    for secret in (ANN, *(link.split("/")[-2] for link in links)):
        assert secret not in str(seen)


def test_subscriptions_need_a_mail_server(admin):
    assert "PULSVAULT_EMAIL_URL" in admin.patch("/status-page", {"subscriptions": True}, 422)["detail"]
