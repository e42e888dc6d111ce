"""The heartbeat, the metrics, the limits and the log of one real installation."""

import json
import socket
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import requests

from tests.support.api import result, webhook
from tests.support.http import Server
from tests.support.waiting import eventually

pytestmark = pytest.mark.sqlite

SECRET = "SeCrEtSeCrEtSeCrEt"


@pytest.fixture(scope="module")
def running(tmp_path_factory, template):
    with Server() as watchdog:
        settings = {"PULSVAULT_HEARTBEAT_URL": f"{watchdog.url}/{SECRET}", "PULSVAULT_METRICS_TOKEN": SECRET}
        with template.installation(tmp_path_factory.mktemp("watched"), **settings) as installation:
            installation.api, installation.watchdog = installation.start_with_admin(), watchdog
            yield installation


def raw(installation, request):
    """The status that those bytes get."""
    with socket.create_connection(("127.0.0.1", installation.port), 10) as connection:
        connection.sendall(request.encode())
        return int(connection.recv(100).split()[1])


def test_a_probe_with_head_is_not_logged(running):
    # The second answer on a connection shows that the first request is over.
    with requests.Session() as probe:
        assert [probe.head(f"{running.url}/livez").status_code for _ in range(2)] == [200, 200]
    assert "HEAD" not in running.output


def test_a_chunked_body_is_read_up_to_the_limit(running):
    def post(*chunks):
        return running.api.session.post(f"{running.url}/v1/results", data=iter(chunks))

    body = json.dumps({"results": [result("ok")]}).encode()
    assert post(body[:9], body[9:]).json()["accepted"] == 1
    assert post(body.ljust(10_000_000)).json()["accepted"] == 1
    assert post(body.ljust(10_000_000), b" ").status_code == 413


def test_a_request_past_a_limit_is_refused_without_waiting_for_the_rest(running):
    assert raw(running, "POST /accounts/login/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10000001\r\n\r\n") == 413
    assert raw(running, f"GET /{'x' * 4094} HTTP/1.1\r\n\r\n") == 414
    assert raw(running, f"GET / HTTP/1.1\r\nCookie: {'x' * 8190}\r\n\r\n") == 431
    assert raw(running, "GET / HTTP/1.1\r\n" + "A: b\r\n" * 101 + "\r\n") == 431


def test_guesses_at_the_same_moment_do_not_get_past_the_limit(running):
    def guess(_):
        form = {"login": "nobody@example.com", "password": "wrong", "csrfmiddlewaretoken": "a" * 32}
        answer = requests.post(f"{running.url}/accounts/login/", form, cookies={"pulsvault_csrf": "a" * 32})
        return answer.status_code, "Retry-After" in answer.headers

    with ThreadPoolExecutor(12) as pool:
        answers = Counter(pool.map(guess, range(12)))
    assert set(answers) == {(200, False), (429, True)}
    assert answers[200, False] <= 5


def test_the_worker_pings_and_the_web_server_reports_what_it_sent(running, receiver):
    running.api.route(webhook(receiver))
    running.api.fire()
    delivered = 'pulsvault_delivery_attempts_total{kind="webhook",outcome="delivered"} 1.0'
    authorization = {"Authorization": f"Bearer {SECRET}"}
    eventually(lambda: delivered in requests.get(f"{running.url}/metrics", headers=authorization).text)
    eventually(lambda: running.watchdog.requests)
    assert running.watchdog.requests[0].path == f"/{SECRET}"


def test_the_log_says_what_failed_and_quotes_nothing(running):
    job = {"kind": "monitor", "provider": "heartbeat", "config": {"period_seconds": 60}}
    ping = running.api.post("/sources", {"project": "shop", "environment": "e", "path": "job", **job})["ping_url"]
    for malformed in (
        f"GET /ping/{SECRET}\r\n\r\n",
        f"GET /ping/x {SECRET} HTTP/1.1\r\n\r\n",
        f"GET / HTTP/1.1\r\nAuthorization Bearer {SECRET}\r\n\r\n",
        f"POST /callbacks/{SECRET} HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n{SECRET}\r\n",
    ):
        assert raw(running, malformed) == 400
    with closing(sqlite3.connect(running.data / "pulsvault.sqlite3", 20, isolation_level=None)) as database:
        refuse = f"SELECT RAISE(ABORT, 'The row has {SECRET}')"
        database.execute(f"CREATE TRIGGER quoting BEFORE INSERT ON sources_result BEGIN {refuse}; END")
        assert requests.get(f"{ping}?{SECRET}").status_code == 500
        assert running.api.request("POST", "/v1/results", {"results": [result("ok")]}).status_code == 500
        database.execute("DROP TRIGGER quoting")
        database.execute("ALTER TABLE worker_heartbeat RENAME TO away")
        assert requests.get(f"{running.url}/healthz").status_code == 503
        database.execute("ALTER TABLE away RENAME TO worker_heartbeat")

    log = running.output
    assert "500 for GET /ping/" in log
    assert "500 for POST /v1/results" in log
    assert "history.py" in log
    assert "IntegrityError" in log
    for secret in (SECRET, ping.rpartition("/")[2], running.api.token, "healthz"):
        assert secret not in log
