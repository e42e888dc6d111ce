"""The outbound heartbeat and the metrics."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from pulsvault.monitoring import listening
from pulsvault.worker.models import Heartbeat
from routes.models import Attempt
from sources.models import Source
from tests.support.api import webhook
from tests.support.http import hang, reply
from tests.support.waiting import eventually, short_deadline

TOKEN = "a-token-for-prometheus"


@pytest.fixture
def watchdog(settings, server):
    watchdog = server()
    settings.HEARTBEAT_URL = f"{watchdog.url}/ping/SeCrEt"
    return watchdog


@pytest.fixture
def pings_after(watchdog, worker):
    """Lets time pass, has the loop beat, and steps the heartbeat's job alone. Says whether it pinged."""
    job = worker.job("OutboundHeartbeat")

    def pings_after(seconds, beating=True):
        before = len(watchdog.requests)
        worker.clock.shift(seconds)
        if beating:
            Heartbeat.objects.update_or_create(worker="tests", defaults={"beat_at": timezone.now()})
        job.step()
        eventually(lambda: job.collect() or not job.in_flight)
        return len(watchdog.requests) > before

    return pings_after


def test_an_idle_installation_pings_at_once_and_then_every_minute(pings_after, watchdog):
    assert [pings_after(seconds) for seconds in (0, 59, 1, 59, 1, -3600)] == [True, False, True, False, True, True]
    assert (watchdog.requests[0].method, watchdog.requests[0].path) == ("GET", "/ping/SeCrEt")


def test_no_ping_while_the_loop_does_not_beat(pings_after):
    assert not pings_after(0, beating=False)
    assert pings_after(2)
    assert not pings_after(60, beating=False)


def test_no_ping_while_no_web_process_runs(pings_after):
    listening.beat()
    assert [pings_after(0), pings_after(61)] == [True, False]
    listening.beat()
    assert pings_after(2)


@pytest.mark.parametrize("job", ["Sender", "Checker"])
@pytest.mark.parametrize("fault", ["never taken", "never recorded"])
def test_no_ping_while_work_is_stuck(admin, worker, receiver, pings_after, job, fault):
    admin.route(webhook(receiver))
    admin.fire() if job == "Sender" else admin.credential(receiver.url)
    if fault == "never recorded":
        assert type(worker.job(job))().claim(200)[0]
    assert [pings_after(1), pings_after(120)] == [False, False]
    worker.settle()
    assert pings_after(60)


def test_a_throttling_destination_is_no_failure_of_ours(admin, worker, server, pings_after, scrape):
    admin.route(webhook(server(reply(429, headers={"Retry-After": 3600}))))
    admin.fire("first")
    worker.settle()
    admin.fire("second")
    assert pings_after(600)
    assert (scrape()["pulsvault_queue_age_seconds"], scrape()["pulsvault_deliveries_waiting"]) == (0, 2)


@pytest.mark.parametrize("name", ["Sender", "Checker"])
def test_nor_is_a_backlog_behind_a_hanging_host(admin, worker, server, pings_after, name):
    hanging, job = server(hang), worker.job(name)
    admin.route(webhook(hanging))
    for number in range(11):
        admin.fire(f"db/{number}") if name == "Sender" else admin.credential(hanging.url, path=f"key/{number}")
    worker.clock.shift(600)
    with short_deadline():
        job.step()
        assert 0 < job.in_flight < 11
        eventually(lambda: job.collect() or not job.in_flight)
    assert pings_after(10)


def test_a_failed_ping_is_tried_again_soon_and_logged_without_its_address(pings_after, watchdog, settings, caplog):
    watchdog.script = [reply(500)]
    assert [pings_after(seconds) for seconds in (0, 19, 1)] == [True, False, True]
    settings.ALLOWED_NETWORKS, settings.HEARTBEAT_URL = [], settings.HEARTBEAT_URL.replace("http:", "https:")
    assert not pings_after(60)
    assert "HTTP 500" in caplog.text
    assert "PULSVAULT_ALLOWED_NETWORKS" in caplog.text
    assert "SeCrEt" not in caplog.text


def ask(authorization=f"Bearer {TOKEN}"):
    return Client().get("/metrics", headers={"Authorization": authorization})


@pytest.fixture
def scrape(settings):
    settings.METRICS_TOKEN = TOKEN
    return lambda: {
        " ".join([sample.name, *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(ask().text)
        for sample in family.samples
    }


def test_metrics_are_off_without_the_setting_and_closed_without_the_token(db, settings):
    assert [ask(each).status_code for each in ("", "Bearer ", f"Bearer {TOKEN}")] == [404] * 3
    settings.METRICS_TOKEN = TOKEN
    assert {ask(each).status_code for each in ("", "Bearer ", "Bearer é", f"Basic {TOKEN}", f"Bearer {TOKEN}x")} == {
        401
    }
    assert ask(f"bearer {TOKEN}").status_code == 200


def test_metrics_follow_the_work_and_name_nobody(admin, worker, server, scrape):
    admin.route(*(webhook(server(reply(status))) for status in (200, 503, 410)))
    admin.fire("payments/a", "payments/b")
    admin.credential(server().url)
    Source.objects.filter(kind="credential").update(next_check_at=timezone.now() + timedelta(seconds=10))
    assert scrape()["pulsvault_worker_heartbeat_age_seconds"] == float("inf")
    Heartbeat.objects.create(worker="tests", beat_at=timezone.now())
    assert scrape()["pulsvault_worker_up"] == 1
    worker.clock.shift(40)
    assert {name: value for name, value in scrape().items() if value} == {
        "pulsvault_worker_heartbeat_age_seconds": 40,
        "pulsvault_queue_age_seconds": 40,
        "pulsvault_check_lateness_seconds": 30,
        "pulsvault_deliveries_waiting": 6,
        "pulsvault_alerts_open false warning": 2,
    }
    worker.settle()
    admin.post(f"/alerts/{admin.alerts()[0]['id']}/acknowledge")
    Attempt.objects.all().delete()  # as when they are pruned
    assert {name: value for name, value in scrape().items() if value} == {
        "pulsvault_worker_heartbeat_age_seconds": 40,
        "pulsvault_deliveries_waiting": 2,
        "pulsvault_alerts_open false warning": 1,
        "pulsvault_alerts_open true warning": 1,
        "pulsvault_delivery_attempts_total webhook delivered": 2,
        "pulsvault_delivery_attempts_total webhook retrying": 2,
        "pulsvault_delivery_attempts_total webhook not_delivered": 2,
    }
    assert not any(name in ask().text for name in ("acme", "shop", "payments", "production"))


def test_an_alert_that_reached_nobody_is_counted(admin, worker, server, scrape):
    admin.route(webhook(server(reply(410))))
    admin.fire()
    worker.settle()
    assert scrape()["pulsvault_alerts_unheard"] == 1
