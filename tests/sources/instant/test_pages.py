"""The pages as a browser without scripts uses them."""

import re

from tests.sources.instant.stand_ins import Calendar, Issues


def post(member, path, data=None):
    response = member.browser.post(path, data or {}, follow=True, headers={"Referer": "/instant/"})
    assert response.status_code == 200
    return response.text


def test_adding_says_what_is_missing_and_keeps_what_was_typed(admin, add, worker):
    assert "add a github credential" in admin.page("/instant/new/github.issues/")
    rig = add(Issues)
    form = {
        "environment": "staging",
        "path": "docs",
        "config.account": rig.account,
        "config.forward_to": rig.destination,
    }
    refused = post(admin, "/instant/new/github.issues/", form | {"config.targets": "just-a-name"})
    assert ("Write a repository as owner/name." in refused, 'value="just-a-name"' in refused) == (True, True)
    assert "It is subscribing" in post(admin, "/instant/new/github.issues/", form | {"config.targets": "acme/docs"})
    worker.settle()
    assert len(rig.provider.live("acme/docs")) == 1
    post(admin, f"/instant/{rig.id}/edit/", form | {"path": "moved", "config.targets": "acme/site", "enabled": "on"})
    worker.settle()
    assert sorted(hook["target"] for hook in rig.provider.live()) == ["acme/docs", "acme/site"]


def test_the_source_page_tells_the_cause_the_next_step_and_the_modes(admin, connect, worker):
    rig = connect(Calendar)
    rig.change(title="<b>Stand-up</b>")
    worker.settle()
    rig.provider.refuses_subscriptions = True
    worker.through(6 * 86400, 65, 130)
    page = admin.browser.get(f"/sources/{rig.id}/", follow=True).text
    for words in ("Likely cause: a missing permission", "Grant the account the calendar.events.readonly scope"):
        assert words in page
    assert re.findall(r"<b>(.+?)</b> from", page) == ["Polling, as a fallback", "Push"]
    assert "&lt;b&gt;Stand-up" in page
    assert "Polling stands in for push" in admin.page("/sources/")
    assert "Trying again now" in post(admin, f"/instant/{rig.id}/retry/")


def test_bulk_actions(admin, connect):
    first, second = connect(Issues), connect(Calendar, path="calendar")
    both = {"source": [first.id, second.id]}
    assert "Tick from 1 to 100 sources" in post(admin, "/instant/bulk/")
    assert "Trying 2 sources again" in post(admin, "/instant/bulk/", both)
    post(admin, "/instant/bulk/", {"source": [first.id], "delivery_mode": "polling"})
    assert "1 source left alone: This source is switched to polling." in post(admin, "/instant/bulk/", both)
    assert ">calendar</a>" not in admin.page("/instant/?status=polling")
    second.deliver_by(poll_interval_seconds=9)
    policy = admin.browser.post("/instant/policy/", both).url
    assert "less than or equal to 20" in post(admin, policy, {"max_failures": "21"})
    post(admin, policy, {"max_failures": "5", "auto_fallback": "", "poll_interval_seconds": ""})
    names = "max_failures", "auto_fallback", "poll_interval_seconds", "delivery_mode"
    assert [[rig.health()[name] for name in names] for rig in (first, second)] == [
        [5, True, 60, "polling"],
        [5, True, 9, "instant"],
    ]


def test_the_settings_page_keeps_the_slack_url_and_never_shows_it(admin, receiver):
    def settings():
        return [admin.get("/sources/channel-settings")[name] for name in ("emails", "has_slack_url", "silence_seconds")]

    post(admin, "/instant/settings/", {"emails": "a@example.com", "slack_url": f"{receiver.url}/very-private"})
    assert "very-private" not in admin.page("/instant/settings/")
    post(admin, "/instant/settings/", {"emails": "", "slack_url": "", "silence_seconds": "60"})
    assert settings() == [[], True, 60]
    post(admin, "/instant/settings/", {"remove_slack": "on"})
    assert settings() == [[], False, None]


def test_charts_draw_the_counts_and_say_what_zero_means(admin, connect, worker):
    rig = connect(Issues)
    rig.change()
    worker.settle()
    page = admin.page(f"/instant/charts/?source={rig.id}&days=7")
    assert ("Zero may only mean that nothing happened" in page, "style=" in page) == (True, False)
    assert page.count('<rect x="61" y="0"') == 3  # one notification, event and subscription, on the last of 7 days
    assert admin.browser.get("/instant/charts/?source=x&days=nonsense").status_code == 404


def test_coverage_looks_its_path_up_as_its_alerts_are_routed(admin, add, on_call, receiver):
    add(Issues)
    admin.patch("/sources/channel-settings", {"slack_url": receiver.url})
    [source] = admin.get("/sources?kind=instant")["items"]
    asked = f"/coverage/?project=shop&environment={source['environment']}&prefix="
    assert ">Instant sources</a>:" in admin.page(asked + source["path"])
    assert ">On call</a>:" in admin.page(asked + "elsewhere")
