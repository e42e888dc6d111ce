"""A database that cannot be written: nothing is accepted meanwhile, and the service comes back by itself."""

import resource
import subprocess
from contextlib import contextmanager, suppress
from itertools import count

import pytest
import requests

from tests.support.api import result, webhook
from tests.support.postgresql import sql
from tests.support.waiting import eventually, lacking


@pytest.fixture
def small_disk(installation):
    installation.data.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=30m", "tmpfs", installation.data]).returncode:
        lacking("Mounting a small disk needs root")
    yield installation.data
    installation.kill()
    subprocess.run(["umount", installation.data], check=True)


@contextmanager
def full(disk):
    with (disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(4096))
    yield
    (disk / "filler").unlink()


@contextmanager
def every_write_refused(installation):
    """As on a disk that has turned read-only. One with open files cannot be remounted so."""
    for process in (processes := installation.processes()):
        process.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    yield
    for process in processes:
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


@contextmanager
def read_only_postgresql(url):
    """As a hosted one turns when it is full. Connections keep the mode that they began with."""
    name = url.rpartition("/")[2]
    sql(url, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    sql(url, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
    yield
    sql(f"{url}?options=-cdefault_transaction_read_only%3Doff", f"ALTER DATABASE {name} RESET ALL")


def survives(installation, api, receiver, *troubles):
    api.route(webhook(receiver))
    heartbeat = {"kind": "monitor", "provider": "heartbeat", "config": {"period_seconds": 3600}}
    job = api.post("/sources", {"project": "shop", "environment": "production", "path": "cron", **heartbeat})
    numbers, accepted = count(), []

    def post():
        path = f"job/{next(numbers)}"
        status = api.request("POST", "/v1/results", {"results": [result("failed", path, threshold=1)]}).status_code
        assert status in (200, 503)
        accepted.extend([path] if status == 200 else [])
        return status

    for trouble in troubles:
        assert [post() for _ in range(5)] == [200] * 5
        with trouble:
            # What has been set aside on a full disk is used up first.
            eventually(lambda: [post() for _ in range(5)] == [503] * 5, every=0)
            assert eventually(lambda: requests.get(job["ping_url"]).status_code == 503)
            assert installation.answers("/livez")
        eventually(lambda: post() == 200)
        eventually(lambda: api.get("/deliveries?status=delivered")["count"] >= len(accepted), 60, every=0.2)
        assert not api.get("/deliveries?status=queued")["count"]
        assert sorted(receiver.heard()) == sorted((path, "firing") for path in accepted)
        assert api.get("/alerts")["count"] == len(accepted)


@pytest.mark.sqlite
def test_a_full_disk_and_one_that_refuses_every_write(installation, small_disk, receiver):
    api = installation.start_with_admin()
    survives(installation, api, receiver, full(small_disk), every_write_refused(installation))

    assert installation.stop() == 0
    eventually(lambda: subprocess.run(["mount", "-o", "remount,ro", small_disk]).returncode == 0, 5)
    refused = installation.run("worker")
    assert refused.returncode == 1
    assert "Read-only file system" in refused.stderr
    assert "Traceback" not in refused.stderr


@pytest.mark.postgresql
def test_a_database_that_turns_read_only(installation, receiver):
    api = installation.start_with_admin()
    survives(installation, api, receiver, read_only_postgresql(installation.environment["DATABASE_URL"]))
