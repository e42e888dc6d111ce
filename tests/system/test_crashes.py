"""Real processes, really killed."""

import signal
import threading

import pytest

from tests.support.api import webhook
from tests.support.http import free_port, hang, reply
from tests.support.waiting import eventually

PATHS = [f"job/{number}" for number in range(200)]


def test_200_alerts_for_a_receiver_that_is_down_survive_kill_9(installation, server):
    installation.environment["PULSVAULT_RETRY_DELAYS"] = "5,5,5,5,5"
    api, port = installation.start_with_admin(), free_port()
    api.route({"kind": "webhook", "config": {"url": f"http://127.0.0.1:{port}/hook"}})
    api.fire(*PATHS)
    eventually(lambda: api.get("/deliveries?status=retrying")["count"] >= 20)
    installation.kill()

    receiver = server(port=port)
    installation.start()
    eventually(lambda: api.get("/deliveries?status=delivered")["count"] == 200, 60, every=0.25)
    assert sorted(receiver.heard()) == sorted((path, "firing") for path in PATHS)


def test_a_send_that_a_crash_cut_off_is_repeated_with_the_same_id(installation, receiver):
    api, receiver.script = installation.start_with_admin(), [hang]
    api.route(webhook(receiver))
    api.fire()
    api.report("ok")
    eventually(lambda: receiver.requests)
    installation.process.kill()
    eventually(lambda: not installation.processes(), 5)

    installation.start()
    eventually(lambda: len(receiver.requests) == 3, 30)
    assert receiver.stages() == ["firing", "firing", "recovered"]
    assert len({request.headers["webhook-id"] for request in receiver.requests[:2]}) == 1


@pytest.mark.parametrize("with_signal", [signal.SIGINT, signal.SIGTERM])
def test_stopping_lets_a_send_finish_and_leaves_nothing_running(installation, server, with_signal):
    receiver = server(lambda handler: threading.Event().wait(1.5) or reply()(handler))
    api = installation.start_with_admin()
    api.route(webhook(receiver))
    api.fire()
    eventually(lambda: receiver.requests)
    assert installation.stop(with_signal) == 0
    eventually(lambda: not installation.processes(), 2)
    installation.start("web")
    assert api.statuses() == ["delivered"]


def test_service_resumes_after_each_kind_of_process_is_killed(installation, receiver):
    api = installation.start_with_admin()
    api.route(webhook(receiver))
    api.session.headers["Connection"] = "close"

    # The idle ones are django-q2's spare worker, its monitor and its pusher.
    for roles in (["web worker"], ["gunicorn"], ["idle 1", "idle 2", "idle 3"], ["loop"], ["sentinel"], ["cluster"]):
        processes = eventually(installation.roles)
        victims = [processes[role] for role in roles]
        for victim in victims:
            victim.kill()
        eventually(lambda victims=victims: not any(victim.is_running() for victim in victims))
        eventually(installation.roles)  # or an orphan, which is about to be killed, could take the requests
        eventually(lambda: installation.answers("/livez"))
        api.fire(path := f"after/{roles[0]}")
        eventually(lambda path=path: (path, "firing") in receiver.heard())
    assert installation.stop() == 0
    eventually(lambda: not installation.processes(), 2)
