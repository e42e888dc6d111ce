import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.sources.instant.rig import Rig
from tests.sources.instant.stand_ins import Calendar, Drive, Events, Graph, Issues
from tests.support.api import webhook
from tests.support.database import all_rows

BULK, SETTINGS = "/sources/channels/bulk", "/sources/channel-settings"


def fields(refusal):
    return [error["field"] for error in refusal["errors"]]


def test_what_is_out_of_range_gets_422_and_changes_nothing(admin, connect):
    rig = connect(Issues)
    before = all_rows()
    policy = {
        "max_failures": [0, 21, None, "many"],
        "restore_after_minutes": [0, 1441],
        "poll_interval_seconds": [0, 10**12],
        "delivery_mode": ["polling_fallback", None],
        "auto_fallback": [None],
        "unknown": [1],
    }
    for name, values in policy.items():
        for value in values:
            assert fields(rig.deliver_by(422, **{name: value})) == [name]
            assert fields(admin.post(BULK, {"source_ids": [rig.id], "action": "delivery", name: value}, 422)) == [name]
    for ids in ([], list(range(1, 102)), [0], [2**63], ["x"], None):
        assert fields(admin.post(BULK, {"source_ids": ids, "action": "retry"}, 422))[0].startswith("source_ids")
    for body in ({"action": "delete"}, {"action": "delivery"}, {"action": "retry", "max_failures": 2}):
        admin.post(BULK, {"source_ids": [rig.id], **body}, 422)
    for query in ("metrics?days=0", "metrics?days=91", "metrics?days=x", "alerts?limit=101", "alerts?status=x"):
        admin.get(f"/sources/channel-{query}", 422)
    for query in ("limit=251", "status=x"):
        admin.get(f"/sources/channels?{query}", 422)
    for name, value in {"emails": ["x"], "slack_url": "ftp://x", "cooldown_seconds": 0, "silence_seconds": -1}.items():
        assert fields(admin.patch(SETTINGS, {"cooldown_seconds": 5, name: value}, 422)) == [name]
    assert all_rows() == before
    assert rig.deliver_by(max_failures=20, restore_after_minutes=1440, poll_interval_seconds=1)["max_failures"] == 20


def test_another_teams_id_is_not_found_and_left_alone(admin, member, connect, stand_in, receiver, worker):
    rival = member("rival@example.com", "admin", "rival")
    rival.post("/projects", {"slug": "shop", "name": "Shop"})
    theirs, ours, push_only = Rig(rival, stand_in(Issues), receiver), connect(Issues), connect(Events, path="events")
    before, ids = theirs.health(), [theirs.id, ours.id, push_only.id, ours.account, 987654]
    results = admin.post(BULK, {"source_ids": ids, "action": "delivery", "delivery_mode": "polling"})["results"]
    assert [each["source_id"] for each in results] == ids
    assert [each["result"] for each in results] == ["not_found", "ok", "refused", "refused", "not_found"]
    results = admin.post(BULK, {"source_ids": ids[:3], "action": "retry"})["results"]
    assert [each["result"] for each in results] == ["not_found", "refused", "ok"]
    worker.settle()
    assert (theirs.health(), ours.status(), admin.get("/sources/channels")["count"]) == (before, "polling", 2)
    assert admin.get("/sources/channel-metrics?days=1")["items"][0]["subscriptions_created"] == 2
    for name, theirs_id in {"account": theirs.account, "forward_to": theirs.destination}.items():
        assert fields(ours.edit(422, config={name: theirs_id})) == [f"config.{name}"]


def test_an_account_must_be_a_fitting_credential_of_the_same_project(admin, add, receiver):
    rig, mail = add(Issues), add(Graph, path="mail")
    admin.post("/projects", {"slug": "other", "name": "Other"})
    typed_into_route = admin.route(webhook(receiver))["channels"][0]
    before, new = all_rows(), rig.body | {"path": "new", "config": rig.config}
    for change, field in (
        ({"project": "other"}, "config.account"),
        ({"config": rig.config | {"account": mail.account}}, "config.account"),
        ({"config": rig.config | {"account": rig.id}}, "config.account"),
        ({"config": rig.config | {"forward_to": mail.destination + typed_into_route["id"]}}, "config.forward_to"),
        ({"config": rig.config | {"targets": []}}, "config.targets"),
        ({"config": rig.config | {"targets": [f"a/{number}" for number in range(51)]}}, "config.targets"),
        ({"config": rig.config | {"targets": ["acme/.."]}}, "config.targets.0"),
        ({"config": rig.config | {"events": ["push"]}}, "config.events"),
        ({"provider": "github"}, "provider"),
    ):
        assert fields(admin.post("/sources", new | change, 422)) == [field]
    assert all_rows() == before


@pytest.mark.parametrize(
    ("kind", "typed", "clean"),
    [
        (Issues, "https://github.com/Acme/Shop.git, acme/shop/ ; acme/docs", ["acme/shop", "acme/docs"]),
        (Graph, [" Ops@Example.com/Inbox ", "ops@example.com"], ["ops@example.com"]),
        (Drive, "Root\n0AExample", ["my-drive", "0AExample"]),
        (Calendar, " primary ", ["primary"]),
    ],
)
def test_targets_may_be_written_as_people_paste_them(kind, typed, clean, admin, add):
    assert admin.get(f"/sources/{add(kind, targets=typed).id}")["config"]["targets"] == clean


def test_a_retry_runs_a_pass_now_and_neither_resets_the_count_nor_stops_polling(admin, connect, worker):
    rig = connect(Issues)
    rig.provider.refuses_subscriptions = True
    for count in (1, 2, 3, 4):
        assert rig.retry() == {"status": "connecting"}
        worker.settle()
        assert rig.health()["failure_count"] == count
    rig.provider.refuses_subscriptions = False
    admin.post(f"/sources/{rig.id}/check", status=202)
    worker.settle()
    assert (rig.status(), rig.health()["failure_count"]) == ("fallback", 0)
    assert [admin.get(f"/sources/channels?status={status}")["count"] for status in ("fallback", "active", "")] == [
        1,
        0,
        1,
    ]

    rig.deliver_by(delivery_mode="polling", poll_interval_seconds=7)
    rig.retry(409)
    assert rig.deliver_by(delivery_mode="instant")["poll_interval_seconds"] == 7
    changes = [(each["mode"], each["actor"]) for each in rig.events()["items"] if each["mode"]]
    assert changes == [
        ("instant", admin.email),
        ("polling", admin.email),
        ("polling_fallback", ""),
        ("instant", admin.email),
    ]
    rig.edit(enabled=False)
    rig.retry(409)
    admin.post(f"/sources/{rig.account}/channel-retry", status=409)


def test_without_auto_fallback_it_stays_in_error(connect, worker):
    rig = connect(Issues)
    rig.provider.refuses_subscriptions = True
    rig.deliver_by(auto_fallback=False, max_failures=1)
    worker.through(0, 65)
    assert (rig.status(), rig.health()["failure_count"]) == ("error", 2)


def test_metrics_are_kept_by_utc_day(admin, connect, worker, clock):
    clock.move_to("2027-03-04T09:00:00Z")  # the seconds below must not cross midnight
    rig = connect(Calendar)
    for number in (1, 2, 4):
        worker.after(86400)
        clock.shift(1)
        for _ in range(number):
            rig.change()
        clock.shift(0.25)
        worker.settle()
    days = admin.get("/sources/channel-metrics")["items"]
    assert (len(days), [day["notifications_queued"] for day in days[-4:]]) == (14, [0, 1, 2, 4])
    recent = rig.health()["metrics_48h"]
    assert [recent[name] for name in ("notifications_received", "notifications_queued", "mean_latency_ms")] == [
        6,
        6,
        250,
    ]


def test_only_admins_see_the_recipients(admin, member):
    admin.patch(SETTINGS, {"emails": ["ops@example.com"]})
    assert member("viewer@example.com", "viewer").get(SETTINGS)["emails"] is None


def test_fifty_sources_and_events_cost_the_same_queries_as_one(admin, connect, worker, on_call):
    rig = connect(Events, threshold=1)

    def queries():
        rig.provider.refuses_subscriptions = True
        worker.after(300)
        counts = []
        api = [
            f"/v1/sources/{each}"
            for each in ("channels", "channel-alerts", "channel-metrics", f"{rig.id}/channel-events")
        ]
        for path in [*api, "/instant/", f"/instant/{rig.id}/", "/instant/charts/"]:
            with CaptureQueriesContext(connection) as captured:
                assert (admin.client if path in api else admin.browser).get(path).status_code == 200
            counts.append(len(captured))
        return counts

    rig.change()
    with_one = queries()
    for number in range(49):
        admin.post("/sources", rig.body | {"path": f"more/{number}", "config": rig.config, "threshold": 1})
        rig.change()
    assert queries() == with_one
