from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from sources.models import Source
from tests.support.api import result, webhook


def ago(seconds):
    return (timezone.now() - timedelta(seconds=seconds)).isoformat()


def post(api, *results):
    return api.post("/results", {"results": results})


def counts(api):
    return [(alert["status"], alert["consecutive_failures"]) for alert in api.alerts()]


def test_the_first_result_makes_its_source(admin):
    admin.report("ok", interval_seconds=86400)
    [source] = admin.get("/sources")["items"]
    assert (source["kind"], source["threshold"], source["interval_seconds"]) == ("reported", 2, 86400)
    assert source["last_result"]["outcome"] == "ok"
    assert admin.alerts("status=all") == []


def test_an_inconclusive_result_neither_counts_nor_resets(admin):
    post(admin, result("failed"), result("inconclusive"), result("inconclusive"))
    assert counts(admin) == [("degraded", 1)]
    admin.report("failed")
    assert counts(admin) == [("firing", 2)]


def test_a_batch_applies_in_time_order_and_ties_in_list_order(admin, worker, receiver):
    admin.route(webhook(receiver))
    times = [("failed", 10), ("ok", 30), ("failed", 50), ("failed", 40), ("failed", 30)]
    post(admin, *(result(outcome, observed_at=ago(seconds)) for outcome, seconds in times))
    worker.settle()
    assert receiver.stages() == ["firing", "recovered", "firing"]
    assert counts(admin) == [("firing", 2)]


@pytest.mark.parametrize("seconds", [30, -30], ids=["past", "future"])
def test_a_request_with_times_can_be_repeated(admin, clock, seconds):
    batch = [result("ok", observed_at=ago(seconds)), result("failed", observed_at=ago(seconds))]
    post(admin, *batch)
    for wait in (0, 5, 60):
        clock.shift(wait)
        assert post(admin, *batch) == {"accepted": 2, "repeats": 2}
    assert counts(admin) == [("degraded", 1)]


def test_a_late_result_is_kept_but_changes_no_alert(admin):
    admin.fire(observed_at=ago(10))
    admin.report("ok", observed_at=ago(20))
    [source] = admin.get("/sources")["items"]
    assert (counts(admin), source["last_result"]["outcome"]) == ([("firing", 1)], "failed")
    assert admin.get(f"/sources/{source['id']}/results")["count"] == 2


def test_a_newer_inconclusive_result_does_not_block_a_conclusive_one(admin):
    admin.report("inconclusive", observed_at=ago(10))
    admin.fire(observed_at=ago(20))
    assert counts(admin) == [("firing", 1)]


def test_a_future_time_counts_as_now(admin, clock):
    admin.fire(observed_at=ago(-86400))
    clock.shift(2)
    admin.report("ok", observed_at=ago(1))
    assert counts(admin) == []


def test_a_place_typed_loosely_is_the_same_place(admin):
    loose = {"project": " Shop ", "environment": " production ", "path": " /cafe\u0301// db/ ", "outcome": "FAILED"}
    post(admin, result("failed", "café/db"), loose)
    assert counts(admin) == [("firing", 2)]


def test_a_path_that_is_checked_here_refuses_the_whole_batch(admin, receiver):
    admin.credential(receiver.url, path="stripe")
    refusal = admin.post("/results", {"results": [result("failed", "new"), result("ok", "stripe")]}, 409)
    assert "stripe" in refusal["detail"]
    assert (admin.get("/sources")["count"], counts(admin)) == (1, [])


def test_a_disabled_source_keeps_its_results_and_opens_nothing(admin):
    admin.report("ok")
    admin.patch(f"/sources/{admin.get('/sources')['items'][0]['id']}", {"enabled": False})
    admin.fire()
    assert counts(admin) == []


def test_a_thousand_results_take_a_few_queries(admin, receiver, django_assert_max_num_queries):
    admin.route(webhook(receiver))
    with django_assert_max_num_queries(150):
        admin.fire(*(f"job/{number}" for number in range(1000)))
    assert admin.get("/alerts?status=firing")["count"] == admin.get("/deliveries?status=queued")["count"] == 1000


def test_no_column_is_fetched_for_each_source(admin, django_assert_max_num_queries):
    for age, outcome in [(30, "failed"), (20, "inconclusive"), (10, "ok")]:
        with django_assert_max_num_queries(40):
            post(admin, *(result(outcome, f"job/{n}", observed_at=ago(age), interval_seconds=60) for n in range(50)))


def test_an_overtaken_or_repeated_result_changes_no_setting(admin, clock):
    admin.report("ok", observed_at=ago(10), threshold=3, interval_seconds=60)
    for seconds in (10, 20):
        admin.report("ok", observed_at=ago(seconds), threshold=1, interval_seconds=5)
    [source] = admin.get("/sources")["items"]
    assert (source["threshold"], source["interval_seconds"]) == (3, 60)


def test_the_case_of_an_environment_is_ignored_and_its_first_spelling_kept(admin):
    admin.post("/results", {"results": [result("failed", environment=name) for name in ("prüfung", "Prüfung")]})
    admin.report("failed", environment="PRÜFUNG")
    assert [(each["environment"], each["consecutive_failures"]) for each in admin.alerts()] == [("prüfung", 3)]


def test_a_source_that_is_deleted_just_before_it_is_locked_is_made_again(admin):
    admin.report("ok")
    deleted = []

    def delete_after_the_first_look(execute, sql, *args):
        if not deleted and '"sources_source"."threshold"' in sql:
            deleted.append(True)
            Source.objects.all().delete()
        return execute(sql, *args)

    with connection.execute_wrapper(delete_after_the_first_look):
        admin.report("failed")
    assert (deleted, admin.get("/sources")["items"][0]["last_result"]["outcome"]) == ([True], "failed")
