"""The quick ways to read and write give what the ORM gives."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from django.db.models import Count

from alerts.models import Alert
from pulsvault.db import insert_rows, new_row, prepared, update_rows
from sources.models import Source

MOMENT = datetime(2027, 3, 28, 2, 30, 0, 123456, ZoneInfo("Asia/Kolkata"))
ODD = {
    "last_error": "100% of '?' \"%s\" \\ {} \n é 🔥",
    "config": {"secret": "sk-é", "nested": [1, None]},
    "expires_at": MOMENT,
    "episode": datetime(2027, 1, 1, tzinfo=UTC),
    "lifetime": timedelta(days=400, seconds=5, microseconds=7),
    "enabled": False,
    "interval_seconds": None,
}


def new_source(admin, path, **more):
    return Source(project=admin.project, environment="e", path=path, kind="reported", threshold=1, **more)


def stored(source):
    return Source.objects.values(*ODD).get(pk=source.pk)


def test_inserted_and_updated_rows_read_back_as_they_were_given(admin):
    odd, plain = new_source(admin, "odd", **ODD), new_source(admin, "plain", interval_seconds=5)
    insert_rows([odd, plain])
    assert stored(odd) == ODD
    assert stored(plain)["interval_seconds"] == 5

    vars(plain).update(ODD)
    odd.last_error = "another"
    update_rows([odd, plain], list(ODD))
    assert (stored(plain), stored(odd)) == (ODD, ODD | {"last_error": "another"})


def test_a_new_row_is_what_the_constructor_makes(admin, clock):
    given = {"project": admin.project, "path": "db", "threshold": 3}
    quick, usual = new_row(Alert, **given), Alert(**given)
    assert vars(quick) | {"_state": None} == vars(usual) | {"_state": None}
    assert (quick.project, quick.rungs is new_row(Alert).rungs) == (admin.project, False)


def test_more_rows_than_fit_one_statement_get_their_own_ids(admin):
    sources = [new_source(admin, str(number)) for number in range(2000)]
    insert_rows(sources)
    assert list(Source.objects.order_by("pk").values_list("pk", "path")) == [(each.pk, each.path) for each in sources]


def test_a_prepared_query_follows_its_arguments(admin):
    def query(paths, after, *, most):
        found = Source.objects.filter(path__in=paths, expires_at__gte=after, last_error__contains="100%")
        return found.select_related("project").annotate(results_kept=Count("results")).order_by("path")[:most]

    def seen(sources):
        return [(each.path, each.project.slug, each.results_kept, each.config, each.expires_at) for each in sources]

    insert_rows([new_source(admin, path, **ODD) for path in ("a", "b", "%s")])
    quick = prepared(query)
    later = MOMENT + timedelta(microseconds=1)
    cases = [
        (["a"], MOMENT, 5),
        ({"a", "b", "%s"}, MOMENT, 5),
        (["a", "b"], MOMENT, 1),
        (["a"], later, 5),
        ([], MOMENT, 5),
    ]
    answers = [seen(quick(paths, after, most=most)) for paths, after, most in cases]
    assert answers == [seen(query(paths, after, most=most)) for paths, after, most in cases]
    assert list(map(len, answers)) == [1, 3, 1, 0, 0]
