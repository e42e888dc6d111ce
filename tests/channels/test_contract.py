"""What every kind of channel must do, through the real outbox and against a real server over TLS."""

from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from channels.registry import KINDS
from tests.channels.services import HOSTILE, MARKER, SERVICES
from tests.support.waiting import short_deadline


@pytest.fixture(params=KINDS)
def service(request, admin, worker, caplog):
    service = SERVICES[request.param]
    admin.route({"destination": admin.destination(request.param, service.start(request))["id"]})
    yield service
    logged = [record.getMessage() for record in caplog.get_records("call") if record.name != "mail.log"]
    assert MARKER not in str([admin.get("/notifications/log"), admin.get("/deliveries"), logged])


def delivery(api):
    return api.get("/deliveries")["items"][0]


def wait_of(delivery):
    return datetime.fromisoformat(delivery["next_attempt_at"]) - timezone.now()


def test_accepted(admin, worker, service):
    admin.fire("payments/stripe", message="disk full")
    worker.settle()
    [received] = service.received
    text, alert = service.read(received), admin.alerts()[0]
    assert all(part in text for part in ("payments/stripe", "production", "disk full", alert["url"]))
    assert "failing_since" in text or ("Since: " in text and "Next: Escalates at" in text)
    assert (delivery(admin)["status"], delivery(admin)["attempts"]) == ("delivered", 1)


def test_refused_for_good(admin, worker, service):
    service.behave("refuses")
    admin.fire()
    worker.through(0, 60)
    refused = delivery(admin)
    assert (refused["status"], refused["attempts"], refused["can_retry"]) == ("not_delivered", 1, True)
    assert "HTTP 4" in refused["error"] or "SMTP 5" in refused["error"]


def test_throttled(admin, worker, service):
    service.behave("throttles")
    admin.fire()
    worker.settle()
    pause = service.pause or 30
    assert (delivery(admin)["status"], wait_of(delivery(admin))) == ("retrying", timedelta(seconds=pause))
    service.behave("accepts")
    worker.after(pause - 0.1)
    assert delivery(admin)["attempts"] == 1
    worker.after(0.1)
    assert delivery(admin)["status"] == "delivered"


@pytest.mark.parametrize("how", ["fails", "hangs", "drips", "resets"])
def test_a_temporary_failure_is_tried_again(admin, worker, service, how):
    times_out = how in ("hangs", "drips")
    service.behave(how)
    admin.fire()
    with short_deadline(times_out):
        worker.settle()
    failed = delivery(admin)
    assert (failed["status"], wait_of(failed)) == ("retrying", timedelta(seconds=30))
    assert ("in time" in failed["error"]) == times_out
    service.behave("accepts")
    worker.after(30)
    assert (delivery(admin)["status"], delivery(admin)["attempts"]) == ("delivered", 2)


@pytest.mark.parametrize("filler", ["&", "😀", '"', "*", "@"])
def test_oversized_text_is_cut_and_the_rest_survives(admin, worker, service, filler):
    admin.fire(filler * 255, environment=filler * 100, message=filler * 2000)
    worker.settle()
    text = service.read(service.received[0])
    assert admin.alerts()[0]["url"] in text
    assert "failing_since" in text or "unless it recovers or is acknowledged." in text


def test_hostile_text_stays_text(admin, worker, service):
    admin.fire(HOSTILE.partition("\r")[0], message=HOSTILE)
    worker.settle()
    assert "evil.test" in service.read(service.received[0])
    assert service.is_inert(service.received[0])


def test_a_storm_fits_the_service(admin, worker, service):
    admin.fire(*(f"{number}/{'😀&' * 120}" for number in range(40)))
    worker.through(0, *[1] * 25)
    assert admin.get("/deliveries?status=delivered")["count"] == 40
    merges = KINDS[delivery(admin)["channel_type"]].takes_digests
    assert len(service.received) == (1 if merges else 40)
    assert ("40 firing" in service.read(service.received[0])) == merges
