import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from pulsvault.db import write_turn, writes_first
from tests.support.api import RemoteApi, result
from tests.support.postgresql import sql
from tests.support.waiting import eventually


def test_requests_that_share_a_commit_each_get_their_own_answer(installation):
    api = installation.start_with_admin("web")
    api.credential("https://example.com", path="checked")

    def post_many(number):
        client, answers = RemoteApi(api.url, api.token), set()
        for turn in range(40):
            dated = result("failed", f"own/{number}", observed_at=f"2020-01-01T00:00:{turn:02}Z")
            results = [dated] * (number + 1) + [result("failed", "checked" if number == 0 else "shared")]
            answer = client.request("POST", "/v1/results", {"results": results})
            answers.add((answer.status_code, answer.json().get("repeats")))
        return answers

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(post_many, range(8))) == [{(409, None)}, *({(200, number)} for number in range(1, 8))]
    failures = {alert["path"]: alert["consecutive_failures"] for alert in api.alerts()}
    assert failures == {"shared": 7 * 40} | {f"own/{number}": 40 for number in range(1, 8)}


@pytest.mark.postgresql
def test_a_source_that_someone_holds_keeps_no_other_waiting(installation):
    api = installation.start_with_admin("web")
    api.report("ok", "held", "free")
    database = installation.environment["DATABASE_URL"]
    with ThreadPoolExecutor() as pool, psycopg.connect(database) as holder:
        holder.execute("SELECT 1 FROM sources_source WHERE path = 'held' FOR UPDATE")
        stuck = [pool.submit(RemoteApi(api.url, api.token).report, "ok", "held") for _ in range(4)]
        waiting = (
            "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
        )
        eventually(lambda: sql(database, waiting)[0][0] >= 2, 15)
        for _ in range(3):
            RemoteApi(api.url, api.token).report("ok", "free")
        assert not any(each.done() for each in stuck)
    assert [each.result()["accepted"] for each in stuck] == [1] * 4


@pytest.mark.sqlite
def test_the_worker_writes_before_the_requests_that_are_waiting(settings, tmp_path):
    settings.DATA_DIR, order = tmp_path, []

    def write(name):
        writes_first.set(name == "worker")
        with write_turn():
            order.append(name)

    def waiting():
        files = {str(path.stat().st_ino) for path in tmp_path.glob("*.lock")}
        return sum(inode in files for inode in re.findall(r"-> FLOCK.*:(\d+) ", Path("/proc/locks").read_text()))

    with ThreadPoolExecutor(3) as pool, write_turn():
        for number, name in enumerate(["request", "request", "worker"], 1):
            pool.submit(write, name)
            eventually(lambda number=number: waiting() == number)
    assert order == ["worker", "request", "request"]
