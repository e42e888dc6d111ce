"""A storm comes before PostgreSQL has analysed it, so the planner still takes each table for a row or two."""

import pytest
from django.db import connection, transaction

from tests.support.api import slack, webhook
from tests.support.http import reply

pytestmark = pytest.mark.postgresql

ALERTS = 100
ROWS_READ = """SELECT SUM(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
               WHERE relnamespace = 'public'::regnamespace"""
PAGES = ["/alerts/", "/alerts/?status=all", "/sources/", "/deliveries/", "/coverage/", "/routes/", "/instant/"]
API_READS = ["/alerts", "/sources", "/deliveries", "/notifications/log", "/sources/channel-metrics"]


class RowsRead(dict):
    """For `connection.execute_wrapper`: the most rows that each statement has looked at."""

    def __call__(self, execute, sql, *args):
        before = self._so_far()
        result = execute(sql, *args)
        self[sql] = max(self.get(sql, 0), self._so_far() - before)
        return result

    def _so_far(self):
        return connection.connection.execute(ROWS_READ).fetchone()[0]


@pytest.mark.parametrize("answer", [200, 410])
def test_no_statement_tries_every_triple_of_rows(admin, worker, receiver, answer):
    paths = [f"job/{number}" for number in range(ALERTS)]
    admin.route(slack(receiver), webhook(receiver) | {"fallback": True})
    with transaction.atomic():  # leaves pages without rows, as pruning does
        admin.fire(*paths)
        transaction.set_rollback(True)
    connection.cursor().execute("ANALYZE")

    receiver.script = [reply(answer)] * 2 * ALERTS
    with connection.execute_wrapper(rows_read := RowsRead()):
        admin.fire(*paths)
        worker.through(0, 10)
        for path in PAGES:
            admin.page(path)
        for path in API_READS:
            admin.get(path)
        admin.report("ok", *paths)
        worker.after(10)
    assert receiver.requests
    assert {sql: rows for sql, rows in rows_read.items() if rows > ALERTS**3 / 5} == {}
