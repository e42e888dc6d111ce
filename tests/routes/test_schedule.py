"""Retries, pauses, early tries and order, as timetables on a fake clock."""

from datetime import UTC, timedelta
from email.utils import format_datetime

import pytest
from django.db import connection
from django.utils import timezone

from routes.outbox.claiming import FIRST_CAP
from routes.outbox.sender import Sender
from tests.support.api import slack, webhook
from tests.support.http import hang, reply
from tests.support.waiting import eventually

SCHEDULE = [30, 120, 600, 1800, 7200]


@pytest.fixture(autouse=True)
def no_escalation(admin):
    admin.patch(f"/projects/{admin.project.pk}", {"cooldown_seconds": 30_000_000})


def first(api, path="db"):
    return api.incident(path)["deliveries"][0]


def test_six_rounds_with_quick_attempts_in_the_first(admin, worker, server):
    receiver = server(reply(500))
    admin.route(webhook(receiver))
    admin.fire()
    worker.settle()
    for attempts, wait in enumerate([0.25, 0.5, *SCHEDULE], start=1):
        worker.after(wait - 0.01)
        assert (first(admin)["status"], first(admin)["attempts"]) == ("retrying", attempts)
        worker.after(0.01)
    assert first(admin)["error"] == "Gave up after 8 attempts. The last: HTTP 500 Internal Server Error"
    assert (first(admin)["status"], admin.incident()["reached_nobody"]) == ("not_delivered", True)
    assert len({(request.headers["webhook-id"], request.body) for request in receiver.requests}) == 1


def test_throttling_pauses_the_whole_channel_and_uses_up_no_attempt(admin, worker, server):
    throttling, other = server(reply(429, headers={"Retry-After": 100})), server()
    admin.route(webhook(throttling), webhook(other))
    admin.fire("a")
    worker.settle()
    admin.fire("b")
    worker.after(99)
    assert (len(throttling.requests), len(other.requests)) == (1, 2)
    worker.through(1, *[100] * 12)
    throttling.answer = reply()
    worker.after(100)
    assert admin.statuses("a") == admin.statuses("b") == ["delivered"] * 2


@pytest.mark.parametrize(
    ("status", "asked", "seconds"),
    [(429, "86400", 3600), (503, "2.5", 2.5), (429, "-1", 1), (429, "soon", 30), (429, "nan", 30), (429, "DATE", 90)],
)
def test_how_long_a_pause_is(admin, worker, receiver, status, asked, seconds):
    date = format_datetime(timezone.now().astimezone(UTC) + timedelta(seconds=90), usegmt=True)
    receiver.script = [reply(status, headers={"Retry-After": asked.replace("DATE", date)})]
    admin.route(webhook(receiver))
    admin.fire()
    worker.through(0, seconds - 0.1)
    assert admin.statuses() == ["retrying"]
    worker.after(0.1)
    assert admin.statuses() == ["delivered"]


def test_still_throttled_after_a_day_is_not_delivered(admin, worker, server):
    admin.route(slack(server(reply(429, headers={"Retry-After": 3600}))))
    admin.fire()
    admin.report("ok")
    worker.through(0, *[3600] * 23)
    assert admin.statuses() == ["retrying", "queued"]
    worker.after(3600)
    assert admin.statuses() == ["not_delivered"] * 2
    assert "after a day" in first(admin)["error"]


def test_order_holds_across_consecutive_alerts(admin, worker, server):
    receiver = server(reply(503))
    admin.route(webhook(receiver, quick_attempts=1))
    for _ in range(2):
        admin.fire()
        worker.settle()
        admin.report("ok")
    worker.through(0, 30)
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 1
    assert "Waits for an older notification" in admin.page(f"/alerts/{admin.incident()['id']}/")
    receiver.answer, receiver.requests[:] = reply(), []
    worker.after(120)
    assert receiver.stages() == ["firing", "recovered", "firing", "recovered"]


def test_a_newer_one_has_the_older_tried_early_once_without_shortening_its_schedule(admin, worker, server):
    receiver = server(reply(503))
    admin.route(webhook(receiver, quick_attempts=1))
    admin.fire()
    worker.through(0, 10)
    planned = first(admin)["next_attempt_at"]
    for outcome in ("ok", "failed"):
        admin.report(outcome)
        worker.settle()
        oldest = admin.get("/deliveries")["items"][-1]
        assert (oldest["attempts"], oldest["next_attempt_at"]) == (2, planned)
    worker.through(20, *SCHEDULE[1:])
    assert admin.get("/deliveries")["items"][-1]["attempts"] == 7


def test_an_accepted_message_has_the_channels_others_tried_early(admin, worker, receiver):
    receiver.script = [reply(503)]
    admin.route(webhook(receiver, quick_attempts=1))
    admin.fire("a")
    worker.settle()
    admin.fire("b")
    worker.after(1)
    assert admin.statuses("a") == ["delivered"]


def test_a_hanging_channel_holds_few_threads_and_delays_no_other(admin, worker, server):
    hanging, healthy = server(hang), server()
    admin.route(webhook(hanging), webhook(healthy))
    admin.fire(*map(str, range(60)))
    eventually(lambda: [worker.job("Sender").step()] and len(healthy.requests) == 60)
    eventually(lambda: len(hanging.requests) >= FIRST_CAP)
    assert len(hanging.requests) == FIRST_CAP


def test_a_sender_that_stalled_past_its_lease_sends_nothing(admin, worker, receiver, clock):
    admin.route(webhook(receiver))
    admin.fire()
    admin.report("ok")
    stalled = Sender()
    [send], _ = stalled.claim(10)
    worker.after(19)
    assert receiver.requests == []
    worker.after(1)
    assert stalled.perform(send) is None
    assert receiver.stages() == ["firing", "recovered"]


def test_a_log_that_cannot_be_written_loses_no_outcome(admin, worker, receiver, caplog):
    admin.route(webhook(receiver))
    worker.settle()
    admin.fire()
    with connection.cursor() as cursor:
        cursor.execute("DROP TABLE routes_attempt")
    worker.through(0, 60)
    assert (admin.statuses(), len(receiver.requests)) == (["delivered"], 1)
    assert "delivery log could not be written" in caplog.text
