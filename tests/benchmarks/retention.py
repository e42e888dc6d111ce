"""Deleting and pruning millions of results, and what an alert raised meanwhile notices of it."""

import sqlite3
import tempfile
import time
from contextlib import closing

from tests.benchmarks.delivery import healthy_channel
from tests.benchmarks.measuring import spread
from tests.support.installation import Installation
from tests.support.postgresql import Cluster
from tests.support.waiting import eventually

PROBES = 100
# One source has every other result of 4 million, 20 a second from a month ago on. 1,000 others share the rest.
FILL = """
WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3999999)
INSERT INTO sources_result (source_id, outcome, reason, error, observed_at)
SELECT CASE WHEN n % 2 = 0 THEN 1 ELSE 2 + n / 2 % 1000 END, 'ok', 'A success was reported', '', {time} FROM numbers
"""


def _worst_too(latencies):
    return f"{spread(latencies)}, worst {max(latencies) * 1000:.0f} ms"


def _measure(installation, api, sql, nth_time):
    def left(which):
        return sql(f"SELECT COUNT(*) FROM sources_result WHERE source_id {which}")[0][0]

    def meanwhile(which):
        before, started = left(which), time.monotonic()
        latencies = [probe() for _ in range(PROBES)]
        seconds, after = time.monotonic() - started, left(which)
        assert after, "it was over before the last probe"
        return f"{_worst_too(latencies)}; {(before - after) / seconds:,.0f} results/s go"

    api.report("ok", "busy")
    api.report("ok", *(f"job/{number}" for number in range(1000)))
    assert sql("SELECT MIN(id), MAX(id) FROM sources_source") == [(1, 1001)]
    installation.stop()
    sql(FILL.format(time=nth_time))
    installation.environment["PULSVAULT_RESULT_DAYS"] = "90"
    installation.start()
    with healthy_channel(api) as probe:
        yield f"with nothing to do: {_worst_too([probe() for _ in range(PROBES)])}"
        started = time.monotonic()
        api.delete("/sources/1")
        yield f"DELETE of a source with 2 million results: {(time.monotonic() - started) * 1000:.0f} ms"
        oldest = "SELECT MIN(observed_at) FROM sources_result WHERE source_id = 1"
        first = sql(oldest)
        eventually(lambda: sql(oldest) != first, 60, every=0.2)
        yield f"while they are erased: {meanwhile('= 1')}"
        installation.stop()
        del installation.environment["PULSVAULT_RESULT_DAYS"]
        installation.start()
        yield f"while 2 million more are pruned as well: {meanwhile('BETWEEN 1 AND 1001')}"


def retention_on_sqlite(installation, api):
    """A failing result to its webhook, beside a backlog of 4 million results."""

    def sql(statement):
        path = installation.data / "pulsvault.sqlite3"
        with closing(sqlite3.connect(path, isolation_level=None, timeout=20)) as database:
            database.execute("PRAGMA cache_size=-400000")
            return database.execute(statement).fetchall()

    yield from _measure(installation, api, sql, "datetime('now', '-30 days', (n / 20) || ' seconds')")


def retention_on_postgresql(installation, api):
    """The same, on an installation and a cluster of its own."""
    installation.stop()
    with (
        Cluster() as cluster,
        tempfile.TemporaryDirectory() as folder,
        Installation(folder, DATABASE_URL=cluster.url) as other,
    ):

        def sql(statement):
            rows = cluster.sql(statement)
            if rows is None:
                cluster.sql("VACUUM ANALYZE")  # as autovacuum would have done while the table grew
            return rows

        nth_time = "now() - interval '30 days' + n / 20 * interval '1 second'"
        yield from _measure(other, other.start_with_admin(), sql, nth_time)


BENCHMARKS = [retention_on_sqlite, retention_on_postgresql]
