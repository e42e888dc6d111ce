import re

import pytest
from django.test import Client
from django.utils import timezone

from pulsvault.monitoring import listening
from pulsvault.monitoring.models import WebPresence
from tests.support.api import webhook
from tests.support.worker import Worker

HOUR = 3600


def run_for(worker, seconds):
    """With a web process up all along."""
    worker.clock.shift(seconds)
    WebPresence.objects.update_or_create(pk=1, defaults={"beat_at": timezone.now()})
    worker.settle()


def restart(worker, after):
    worker.clock.shift(after)
    listening.beat(after_a_gap=True)
    worker.settle()


@pytest.fixture
def job(admin, worker, monitor, receiver, clock):
    """Adds a heartbeat, and gives a function that pings it."""
    clock.move_to("2027-03-04T09:00:00Z")
    admin.sign_in()
    admin.route(webhook(receiver))
    admin.patch(f"/projects/{admin.project.pk}", {"cooldown_seconds": 30_000_000})
    listening.beat()
    worker.settle()

    def add(**config):
        def ping(suffix="", method="GET", status=200):
            assert Client(enforce_csrf_checks=True).generic(method, ping.url + suffix).status_code == status
            worker.settle()

        ping.source = monitor("heartbeat", config)
        ping.url = admin.get(ping.source)["ping_url"]
        return ping

    return add


def test_a_ping_within_the_period_and_grace_keeps_it_up(worker, job, receiver):
    ping = job(period_seconds=600, grace_seconds=60)
    for method in ("GET", "HEAD", "POST"):
        run_for(worker, 659)
        ping(method=method)
    assert receiver.requests == []
    run_for(worker, 660)
    [down] = (request.json for request in receiver.requests)
    assert (down["type"], down["data"]["alert"]["reason"]) == ("monitor.down", "The job did not ping")
    assert down["data"]["source"]["target"] is None
    assert ping.url not in str(down)
    ping("/")
    assert receiver.stages() == ["firing", "recovered"]


def test_a_cron_schedule_keeps_its_zone_and_forgives_a_slightly_early_clock(worker, job, receiver):
    ping = job(cron=" 30  10,11 * * * ", time_zone="europe/berlin", grace_seconds=120)
    run_for(worker, 30 * 60 - 5)
    ping()
    run_for(worker, HOUR + 124)
    assert receiver.requests == []
    run_for(worker, 1)
    assert "due at 4 Mar 10:30 UTC" in receiver.requests[0].json["data"]["alert"]["error"]


@pytest.mark.parametrize(("suffix", "error"), [("/fail", "It called /fail"), ("/3", "Exit status 3")])
def test_a_reported_failure_fires_at_once(admin, job, receiver, suffix, error):
    ping = job(period_seconds=600)
    ping(suffix)
    ping("/log")
    ping("/256", status=400)
    assert [alert["error"] for alert in admin.alerts()] == [error]
    ping("/0")
    assert receiver.stages() == ["firing", "recovered"]


def test_a_run_that_starts_must_end_within_the_grace(admin, worker, job, receiver):
    ping = job(period_seconds=86400, grace_seconds=60)
    ping("/start")
    run_for(worker, 45)
    ping()
    assert admin.get(f"{ping.source}/results")["items"][0]["latency_ms"] == 45_000
    ping("/start")
    run_for(worker, 60)
    assert receiver.requests[0].json["data"]["alert"]["reason"] == "The job started and did not finish"


def test_our_own_downtime_is_not_blamed_on_the_job(worker, job, receiver):
    job(period_seconds=600, grace_seconds=60)
    restart(worker, after=5 * HOUR)
    run_for(worker, 659)
    assert receiver.requests == []
    run_for(worker, 1)
    assert receiver.stages() == ["firing"]


def test_a_restart_long_before_a_ping_is_due_excuses_nothing(worker, job, receiver):
    job(period_seconds=600, grace_seconds=60)
    restart(worker, after=300)
    run_for(worker, 360)
    assert receiver.stages() == ["firing"]


@pytest.mark.parametrize(("late", "stages"), [(20, []), (3000, ["firing"])])
def test_a_quick_restart_excuses_only_a_ping_that_was_due_just_then(worker, job, receiver, late, stages):
    job(cron="30 9 4 * *", grace_seconds=HOUR)
    run_for(worker, 30 * 60 + late)
    restart(worker, after=2)
    run_for(worker, HOUR)
    assert receiver.stages() == stages


def test_while_no_web_process_can_store_a_ping_none_is_missed_and_one_worker_excuses_it(admin, worker, job, receiver):
    ping = job(period_seconds=20, grace_seconds=10)
    worker.through(*[10] * 6)
    listening.beat()
    for each in (worker, Worker(worker.clock)):
        each.settle()
    assert receiver.requests == []
    assert [result["outcome"] for result in admin.get(f"{ping.source}/results")["items"]] == ["inconclusive"]
    run_for(worker, 30)
    assert receiver.stages() == ["firing"]


def test_a_ping_in_the_hour_that_daylight_saving_repeats(admin, worker, job, receiver, clock):
    clock.move_to("2027-10-31T00:20:00Z")
    worker.settle()
    ping = job(cron="30 2 * * *", time_zone="Europe/Berlin", grace_seconds=HOUR)
    run_for(worker, 50 * 60)
    ping()
    run_for(worker, 3 * HOUR)
    assert (receiver.requests, admin.get(f"{ping.source}/results")["count"]) == ([], 1)


def test_a_new_grace_time_does_not_forget_a_late_run(admin, worker, job, receiver):
    ping = job(period_seconds=600, grace_seconds=300)
    run_for(worker, 840)
    admin.patch(ping.source, {"config": {"grace_seconds": 360}})
    run_for(worker, 120)
    assert receiver.stages() == ["firing"]


def test_restarts_cannot_hide_a_dead_job_for_ever(worker, job, receiver):
    job(period_seconds=600, grace_seconds=60)
    for _ in range(4):
        restart(worker, after=700)
    assert receiver.stages() == ["firing"]


def test_a_disabled_heartbeat_waits_for_nothing(admin, worker, job, receiver):
    ping = job(period_seconds=60, grace_seconds=10)
    admin.patch(ping.source, {"enabled": False})
    ping("/fail")
    run_for(worker, 300)
    admin.patch(ping.source, {"enabled": True})
    run_for(worker, 69)
    assert receiver.requests == []
    admin.post(f"{ping.source}/check", status=409)


def test_only_admins_see_the_address_and_can_replace_it(admin, member, job):
    ping, responder = job(period_seconds=60), member("responder@example.com", "responder")
    reader = member(admin.email, "admin", scope="read")
    admin.sign_in()
    assert ping.url in admin.page(f"{ping.source}/")
    seen = [
        responder.page(f"{ping.source}/"),
        responder.get(ping.source),
        responder.get("/sources"),
        reader.get("/sources"),
    ]
    assert not re.search("/ping/", str(seen))
    assert admin.post(f"{ping.source}/ping-url")["ping_url"] != ping.url
    ping(status=404)
