import json
from pathlib import Path

import pytest

from sources.reported import intake
from tests.support.api import webhook

INTAKE = "/intake/alertmanager?project=shop"


def sample(name):
    return json.loads((Path(__file__).parent / "samples" / f"{name}.json").read_text())


def alert(status="firing", starts_at="2027-03-04T09:00:00Z", **labels):
    return {"status": status, "labels": {"alertname": "Disk", **labels}, "startsAt": starts_at}


def post(api, *alerts):
    api.post(INTAKE, {"alerts": alerts})


def test_each_alerts_own_status_counts_and_repeats_do_not_page_again(admin, worker, receiver):
    admin.route(webhook(receiver))
    for name in ("alertmanager-mixed", "alertmanager-mixed"):
        admin.post(INTAKE, sample(name))
    [firing] = admin.alerts()
    assert firing["path"].startswith("DiskAlmostFull/db-1:9100/")
    assert (firing["environment"], firing["reason"]) == ("default", "DiskAlmostFull is firing")
    assert firing["error"].startswith("Disk on db-1 is over 90% full")
    admin.post(INTAKE, sample("alertmanager-resolved"))
    worker.settle()
    assert [request.json["type"] for request in receiver.requests] == ["check.failing", "check.recovered"]


def test_grafana(admin):
    admin.post(INTAKE, sample("grafana-firing"))
    assert [each["status"] for each in admin.alerts("path=CheckoutLatency")] == ["firing"]
    admin.post(INTAKE, sample("grafana-resolved"))
    assert admin.alerts() == []


def test_the_sorted_labels_are_the_identity(admin):
    post(admin, alert(instance="a", mount="/", env="staging"), alert(instance="a", mount="/var", environment="live"))
    post(admin, alert("resolved", env="staging", mount="/", instance="a"))
    assert [each["environment"] for each in admin.alerts()] == ["live"]


def test_a_resolution_of_an_older_episode_is_ignored(admin):
    post(admin, alert(starts_at="2027-03-04T11:00:00.123456789+01:00"))
    post(admin, alert("resolved", starts_at="2027-03-04T09:00:00Z"))
    assert len(admin.alerts()) == 1
    post(admin, alert("resolved", starts_at="2027-03-04T10:00:00.123Z"))
    assert admin.alerts() == []


def test_an_episode_whose_start_moves_back_still_fires_and_resolves(admin):
    post(admin, alert(starts_at="2027-03-04T09:00:10Z"))
    post(admin, alert("resolved") | {"endsAt": "2027-03-04T09:00:05Z"})
    assert len(admin.alerts()) == 1
    post(admin, alert("resolved") | {"endsAt": "2027-03-04T09:05:00Z"})
    assert admin.alerts() == []
    post(admin, alert())
    assert len(admin.alerts()) == 1


def test_an_episode_that_timed_out_at_the_sender_can_fire_again(admin):
    post(admin, alert(), alert("resolved"), alert())
    assert [each["status"] for each in admin.alerts("status=all")] == ["firing", "resolved"]


def test_odd_text_is_fitted_and_not_refused(admin):
    odd = {"alertname": "/\x00" + "\u0958" * 500, "instance": "https://a//b\n\ud800", "env": " " + "e" * 500}
    post(admin, alert(starts_at="0001-01-01T00:00:00Z", **odd) | {"annotations": {"summary": "x" * 9000}})
    post(admin, {"status": "firing", "labels": {"n": 1}, "annotations": {"summary": None}, "startsAt": ""})
    assert [(len(each["path"]) <= 255, len(each["error"]) <= 2000) for each in admin.alerts()] == [(True, True)] * 2


def test_a_group_of_5000(admin, django_assert_max_num_queries):
    with django_assert_max_num_queries(1000):
        post(admin, *(alert(instance=str(number)) for number in range(5000)))
    assert admin.get("/alerts?status=firing")["count"] == 5000


def test_overload_is_503_and_stores_nothing(admin, monkeypatch):
    monkeypatch.setattr(intake, "WAIT_SECONDS", 0)
    with intake._turns, intake._turns, intake._turns:
        admin.post(INTAKE, {"alerts": [alert()]}, 503)
    assert admin.alerts() == []


@pytest.mark.parametrize("query", ["", "?project=nope"])
def test_the_project_must_be_named(admin, query):
    assert admin.post(f"/intake/alertmanager{query}", {"alerts": []}, 422)["errors"][0]["field"] == "project"
