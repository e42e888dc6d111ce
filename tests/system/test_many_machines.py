"""Several web and worker processes on one PostgreSQL database, each with a data folder of its own."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random

import pytest
import requests

from tests.support.api import RemoteApi, webhook
from tests.support.postgresql import sql
from tests.support.waiting import eventually

pytestmark = pytest.mark.postgresql

PATHS = [f"job/{number}" for number in range(60)]
CLIENTS, ROUNDS = 6, 3


def test_two_webs_and_three_workers_do_everything_once(installation, server):
    receivers, provider = [server(), server()], server()
    api = installation.start_with_admin("web")
    with ExitStack() as stack, ThreadPoolExecutor(CLIENTS) as pool:
        halves = ["web", "worker", "worker", "worker"]
        others = [stack.enter_context(installation.beside(str(number))) for number in range(len(halves))]
        list(pool.map(lambda other, half: other.start(half), others, halves))
        urls = [installation.url, others[0].url]
        clients = [RemoteApi(urls[number % 2], api.token) for number in range(CLIENTS)]
        api.route(*map(webhook, receivers))

        def report_from_all(outcome, turn):
            """Each client takes the same sources in an order and in batches of its own."""

            def report(number):
                paths = Random(f"{turn} {number}").sample(PATHS, len(PATHS))
                for start in range(0, len(paths), 10 + number):
                    clients[number].report(outcome, *paths[start : start + 10 + number], threshold=1)

            list(pool.map(report, range(CLIENTS)))

        def add_credential(number):
            clients[number % CLIENTS].credential(provider.url, f"key-{number}", f"key/{number}", interval_seconds=10**7)

        list(pool.map(add_credential, range(100)))
        for turn in range(ROUNDS):
            report_from_all("failed", turn)
            failures = [alert["consecutive_failures"] for alert in api.alerts("limit=250")]
            assert failures == [CLIENTS] * len(PATHS)
            report_from_all("ok", turn)

        # A heartbeat is pinged through either web process, and missed once whichever worker notices.
        heartbeat = {"kind": "monitor", "provider": "heartbeat", "config": {"period_seconds": 3600}}
        job = api.post("/sources", {"project": "shop", "environment": "production", "path": "cron", **heartbeat})
        assert requests.get(job["ping_url"].replace(*urls)).status_code == 200
        # Shortened only now, so that it cannot be missed before that ping as well.
        api.patch(f"/sources/{job['id']}", {"config": {"period_seconds": 2, "grace_seconds": 1}})

        expected = 2 * (2 * ROUNDS * len(PATHS) + 1)
        eventually(lambda: api.get("/deliveries?status=delivered")["count"] == expected, 60, every=0.2)
        eventually(lambda: all(source["last_result"] for source in api.get("/sources?path=key&limit=250")["items"]))
        assert list(pool.map(lambda machine: machine.stop(), [installation, *others])) == [0] * 5

    for receiver in receivers:
        stages = {path: [stage for heard, stage in receiver.heard() if heard == path] for path in [*PATHS, "cron"]}
        assert stages == dict.fromkeys(PATHS, ["firing", "recovered"] * ROUNDS) | {"cron": ["firing"]}
    checks = Counter(request.headers["Authorization"] for request in provider.requests)
    assert checks == {f"Bearer key-{number}": 1 for number in range(100)}
    database = installation.environment["DATABASE_URL"]
    assert sql(database, "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()") == [(0,)]
    assert not [machine.output for machine in [installation, *others] if "ERROR" in machine.output]
    assert not (installation.data / "pulsvault.sqlite3").exists()
