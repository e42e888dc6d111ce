import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from pulsvault.accounts.models import Membership, User
from tests.support.accounts import invite
from tests.support.api import mail_to


def role_of(person):
    return Membership.objects.filter(pk=person.membership.pk).values_list("role", flat=True).first()


def test_a_new_role_holds_at_once_for_tokens_too(admin, member):
    ann = member("ann@example.com", "responder")
    ann.fire()
    admin.browser.post(f"/members/{ann.membership.pk}/", {"role": "viewer"})
    ann.post(f"/alerts/{ann.alerts()[0]['id']}/acknowledge", status=403)


def test_a_removed_member_loses_the_pages_and_the_api_and_stays_in_the_timeline(admin, member):
    ann = member("ann@example.com", "responder")
    ann.fire()
    ann.post(f"/alerts/{ann.alerts()[0]['id']}/acknowledge")
    admin.browser.post(f"/members/{ann.membership.pk}/remove/")
    ann.get("/alerts", status=401)
    assert ann.browser.get("/alerts/").status_code == 403
    assert ann.email in [entry["actor"] for entry in admin.incident()["timeline"]]


@pytest.mark.parametrize("path", ["/members/{pk}/", "/members/{pk}/remove/", "/teams/{team_id}/leave/"])
def test_the_last_admin_stays(admin, member, path):
    path = path.format(pk=admin.membership.pk, team_id=admin.membership.team_id)
    member("elsewhere@example.com", "admin", "rival")
    User.objects.filter(email=member("off@example.com", "admin").email).update(is_active=False)
    assert "is the last admin" in admin.browser.post(path, {"role": "viewer"}, follow=True).text
    assert role_of(admin) == "admin"
    member("ann@example.com", "admin")
    admin.browser.post(path, {"role": "viewer"})
    assert role_of(admin) != "admin"


def test_leaving_the_only_team_leads_to_a_page_that_says_so(admin, member):
    ann = member("ann@example.com", "viewer")
    assert "not a member of any team" in ann.browser.post(f"/teams/{ann.membership.team_id}/leave/", follow=True).text
    assert role_of(ann) is None


def test_switching_team_changes_the_role_and_a_form_left_open_keeps_its_team(admin, member):
    ann_in_acme = member("ann@example.com", "admin").membership
    ann = member("ann@example.com", "viewer", "rival")
    assert f"/teams/{ann.membership.team_id}/switch/" in ann.page("/members/")
    ann.browser.post(f"/teams/{ann.membership.team_id}/switch/")
    assert admin.email not in ann.page("/members/")
    assert ann.browser.get("/projects/new/").status_code == 403
    ann.browser.post(f"/members/invite/{ann_in_acme.team_id}/", {"email": "bob@example.com"})
    assert ann_in_acme.team.invitations.get().email == "bob@example.com"


def test_messages_use_the_teams_time_zone(admin, worker, mailbox):
    path = f"/teams/{admin.membership.team_id}/settings/"
    assert "Choose a time zone" in admin.browser.post(path, {"name": "Acme", "time_zone": "../etc"}).text
    saved = admin.browser.post(path, {"name": "<b>Acme</b>", "time_zone": "Asia/Tokyo"}, follow=True)
    assert "&lt;b&gt;Acme" in saved.text
    assert "<b>Acme" not in saved.text
    assert "<option selected>Asia/Tokyo</option>" in admin.page(path)
    admin.route(mail_to("ops@example.com"))
    admin.fire()
    worker.settle()
    assert "JST" in mailbox.mails[0].get_body("plain").get_content()


@pytest.mark.parametrize("path", ["/members/", "/tokens/", "/projects/shop/settings/"])
def test_more_people_cost_no_more_queries(admin, member, django_assert_num_queries, path):
    invite(admin, "guest@example.com")
    with CaptureQueriesContext(connection) as few:
        admin.page(path)
    count = len(few)
    for number in range(49):
        member(f"member{number}@example.com", "viewer")
        invite(admin, f"guest{number}@example.com")
    with django_assert_num_queries(count):
        admin.page(path)


def test_any_form_is_saved_into_the_team_that_it_was_drawn_for(admin, member):
    rival = member(admin.email, "admin", "rival")
    admin.sign_in()
    rival.post("/projects", {"slug": "shop", "name": "Rival shop", "restricted": True})
    drawn_for = dict(re.findall(r'name="(drawn_for_team)" value="(\d+)"', admin.page("/projects/shop/settings/")))
    admin.browser.post(f"/teams/{rival.membership.team_id}/switch/")
    admin.browser.post("/projects/shop/settings/", {"name": "Renamed", **drawn_for})
    assert [api.get("/projects")["items"][0]["name"] for api in (admin, rival)] == ["Renamed", "Rival shop"]
    stranger = member("stranger@example.com", "admin", "other")
    assert stranger.browser.post("/projects/new/", {"slug": "x", "name": "X", **drawn_for}).status_code == 404
