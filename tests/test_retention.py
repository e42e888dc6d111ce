from datetime import timedelta

import psycopg
import pytest
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from pulsvault import retention
from pulsvault.accounts.access import Actor
from pulsvault.accounts.invitations import NewInvitation, invite
from pulsvault.accounts.models import Invitation
from routes.models import Attempt
from sources.models import Day, Leftover, Result, Source
from sources.retention import NEWEST_KEPT, ResultPruner
from tests.support.api import result, webhook
from tests.support.database import all_rows
from tests.support.http import reply

DAY = 86400


def report_many(api, number, path="db", outcome="ok", first=None):
    """Dated, a second apart, and by default up to now."""
    first = first or timezone.now() - timedelta(seconds=number)
    times = [(first + timedelta(seconds=each)).isoformat() for each in range(number)]
    body = {"results": [result(outcome, path, observed_at=at, threshold=1) for at in times]}
    api.post("/results", body)
    return body


def kept(path="db"):
    return Result.objects.filter(source__path=path).count()


def test_old_results_go_but_the_newest_and_the_days_stay(admin, worker, settings, monkeypatch):
    monkeypatch.setattr("sources.retention.SOURCES_PER_STEP", 2)
    settings.RESULT_DAYS = 3
    for path, number in {"monthly": 3, "stopped": 150, "busy": 300}.items():
        report_many(admin, number, path)
    admin.report("ok", *["busy"] * 300)  # all at one instant, which a batch ends within
    worker.after(2 * DAY)
    report_many(admin, 120, "busy")
    days = list(Day.objects.order_by("pk").values())
    assert [kept(path) for path in ("monthly", "stopped", "busy")] == [3, 150, 720]
    worker.after(DAY + 1)
    assert [kept(path) for path in ("monthly", "stopped", "busy")] == [3, NEWEST_KEPT, 120]
    assert list(Day.objects.order_by("pk").values()) == days
    worker.after(399 * DAY)
    assert {each.source.path for each in Day.objects.all()} <= {"busy"}
    worker.after(2 * DAY)
    assert not Day.objects.exists()


@pytest.mark.parametrize("days_ahead", [0, 0.5, 3000])
def test_a_repeat_changes_nothing_however_late_it_comes(admin, worker, clock, days_ahead):
    request = report_many(admin, 1, outcome="failed", first=timezone.now() + timedelta(days_ahead))
    admin.report("ok")  # at the same instant, so the failure is not older than the latest conclusive result
    clock.shift(200)
    report_many(admin, NEWEST_KEPT, outcome="inconclusive")
    worker.after(8 * DAY)
    assert kept() == NEWEST_KEPT + (days_ahead > 1)
    before = all_rows()
    assert admin.post("/results", request) == {"accepted": 1, "repeats": 1}
    assert all_rows() == before
    report_many(admin, 1, outcome="failed")
    assert len(admin.alerts()) == 1


def test_alerts_timelines_coverage_and_waiting_deliveries_read_the_same(admin, worker, server, settings, monkeypatch):
    monkeypatch.setattr(retention, "WINDOW", 2)
    settings.RETRY_DELAYS = [200 * DAY]
    admin.route(webhook(server()), webhook(server(reply(410))), webhook(server(reply(503)), quick_attempts=1))
    report_many(admin, 150, outcome="failed")
    worker.settle()
    [alert] = admin.alerts()
    admin.post(f"/alerts/{alert['id']}/acknowledge")
    worker.settle()
    worker.clock.shift(91 * DAY)
    admin.sign_in()

    def seen():
        pages = [admin.page(path) for path in (f"/alerts/{alert['id']}/", "/coverage/")]
        return admin.incident(), [[line for line in page.splitlines() if "csrf" not in line.lower()] for page in pages]

    before = seen()
    assert (admin.statuses(), Attempt.objects.count()) == (["delivered", "not_delivered", "retrying"], 3)
    worker.settle()
    assert (kept(), admin.get("/notifications/log")["count"]) == (NEWEST_KEPT, 0)
    assert seen() == before


def test_attempts_stay_for_their_days_and_a_wrong_clock_stops_no_pruning(admin, worker, receiver, monkeypatch):
    monkeypatch.setattr(retention, "WINDOW", 2)
    admin.route(webhook(receiver))
    for paths in ("ab", "cde", "fgh"):
        admin.fire(*paths)
        for alert in admin.alerts():
            admin.post(f"/alerts/{alert['id']}/acknowledge")
        worker.through(0, 40 * DAY if paths == "cde" else 1)
    Attempt.objects.filter(delivery__notification__path__in=["a", "b"]).update(
        created_at=timezone.now() + timedelta(9999)
    )
    worker.after(49 * DAY)
    assert Attempt.objects.count() == 8
    worker.after(2 * DAY)
    assert sorted(Attempt.objects.values_list("delivery__notification__path", flat=True)) == list("abfgh")


def test_the_drawer_of_an_alert_whose_results_are_gone_promises_none(admin, worker, clock):
    admin.fire()
    admin.report("ok")
    clock.shift(200)
    report_many(admin, NEWEST_KEPT)
    drawer = f"/alerts/{admin.incident()['id']}/"
    assert "Latest results" in admin.page(drawer)
    worker.after(8 * DAY)
    assert "Latest results" not in admin.page(drawer)


@pytest.mark.parametrize("with_its_project", [False, True])
def test_a_deleted_sources_history_goes_later_and_is_not_inherited(admin, worker, member, with_its_project):
    report_many(admin, 600)
    source, orphan = Source.objects.get(), Result.objects.first()
    if with_its_project:
        admin.project.delete()
        admin.post("/projects", {"slug": "shop", "name": "Shop"})
    else:
        admin.delete(f"/sources/{source.pk}")
    admin.report("ok")
    successor = Source.objects.get()
    assert (Result.objects.count(), admin.get(f"/sources/{successor.pk}/results")["count"]) == (601, 1)
    staff = member("staff@example.com", "admin", staff=True)
    for path in ("", f"{orphan.pk}/change/"):
        staff.page(f"/admin/sources/result/{path}")
    worker.job("LeftoverEraser").step()
    assert Result.objects.count() == 601 - retention.BATCH
    worker.settle()
    assert (Result.objects.get().source, Day.objects.get().ok, Leftover.objects.count()) == (successor, 1, 0)


def test_sessions_invitations_and_rate_limits_go_once_they_are_of_no_use(admin, worker):
    def counts():
        with connection.cursor() as cursor:
            cursor.execute("SELECT COUNT(*) FROM pulsvault_cache")
            return Session.objects.count(), Invitation.objects.count(), cursor.fetchone()[0]

    invite(Actor(admin.membership), NewInvitation(email="new@example.com", role="viewer"))
    cache.set("brief", 1, 60)
    cache.set("lasting", 1, 20 * DAY)
    for days, expected in ((0, (1, 1, 2)), (8, (1, 1, 1)), (30, (0, 0, 0))):
        worker.after(days * DAY)
        assert counts() == expected


def test_between_sweeps_no_query_is_made(admin, worker, clock):
    admin.report("ok")
    worker.settle()
    clock.shift(29)
    pruners = [job for job in worker.jobs if isinstance(job, retention.Pruner)]
    with CaptureQueriesContext(connection) as queries:
        assert [job.step() for job in pruners] == [None] * 5
    assert not queries.captured_queries


def test_a_sweep_that_failed_is_taken_up_again_soon(admin, worker, clock):
    def away(*args):
        raise OperationalError

    report_many(admin, 400)
    clock.shift(8 * DAY)
    pruner = worker.job("ResultPruner")
    pruner.step()
    with connection.execute_wrapper(away), pytest.raises(OperationalError):
        pruner.step()
    assert kept() == 400 - retention.BATCH
    worker.after(60)
    assert kept() == NEWEST_KEPT


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer and no row locks")
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("table", "left"), [("sources_source", 110), ("sources_result", NEWEST_KEPT + 1)])
def test_pruning_waits_for_no_row_that_another_process_holds(admin, clock, table, left):
    def sweep():
        list(ResultPruner().sweep(timezone.now()))
        return kept()

    report_many(admin, 110)
    clock.shift(8 * DAY)
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute("SET idle_in_transaction_session_timeout = '10s'")
        other.execute(f"SELECT 1 FROM {table} ORDER BY id LIMIT 1 FOR UPDATE")
        assert sweep() == left
    assert sweep() == NEWEST_KEPT
