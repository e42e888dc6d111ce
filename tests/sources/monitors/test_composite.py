import pytest

from sources.monitors import views
from tests.support.api import webhook


def components(api, *outcomes):
    for number, outcome in enumerate(outcomes):
        api.report(outcome, f"part/{number}")
    return [source["id"] for source in api.get("/sources?path=part")["items"]]


@pytest.mark.parametrize(
    ("mode", "outcomes", "expected"),
    [
        ("all", ["ok", "ok"], "ok"),
        ("all", ["ok", "failed"], "failed"),
        ("all", ["ok", "inconclusive"], "inconclusive"),
        ("any", ["failed", "ok"], "ok"),
        ("any", ["failed", "failed"], "failed"),
        ("any", ["failed", "inconclusive"], "inconclusive"),
        ("majority", ["ok", "failed"], "failed"),
        ("majority", ["ok", "ok", "failed"], "ok"),
    ],
)
def test_verdict(admin, verdict, mode, outcomes, expected):
    assert verdict("composite", components=components(admin, *outcomes), mode=mode)[0] == expected


def test_a_missing_component_counts_as_failing(admin, worker, monitor, receiver):
    admin.route(webhook(receiver))
    ids = components(admin, "ok", "ok")
    url = monitor("composite", {"components": ids}, threshold=1)
    admin.delete(f"/sources/{ids[0]}")
    worker.settle()
    data = receiver.requests[0].json["data"]
    assert (data["alert"]["error"], data["source"]["target"]) == (f"Failing: deleted source {ids[0]}", "part/0, part/1")
    admin.patch(url, {"config": {"mode": "any"}})
    worker.settle()
    assert receiver.stages() == ["firing", "recovered"]


def test_it_takes_neither_a_composite_nor_another_projects_source(admin, monitor):
    admin.post("/projects", {"slug": "other", "name": "Other"})
    admin.report("ok", "elsewhere", project="other")
    url = monitor("composite", {"components": components(admin, "ok")})
    for wrong in (admin.get(url)["id"], admin.get("/sources?project=other")["items"][0]["id"]):
        assert admin.patch(url, {"config": {"components": [wrong]}}, 422)["errors"][0]["field"] == "config.components"


def test_components_are_ticked_on_the_form(admin):
    ids = components(admin, "ok", "ok")
    form = {"project": "shop", "environment": "production", "path": "all", "config.components": ids}
    url = admin.browser.post("/monitors/new/composite/", form).url
    assert admin.page(f"{url}edit/").count(" checked>") == 3  # the two, and Enabled
    admin.browser.post(f"{url}edit/", form | {"config.components": ids[1:]})
    assert admin.get(url.rstrip("/"))["target"] == "part/1"


def test_among_too_many_to_tick_their_ids_are_typed(admin, monkeypatch):
    monkeypatch.setattr(views, "MOST_TICKS", 2)
    first, second, third = components(admin, "ok", "ok", "ok")
    form = {"project": "shop", "environment": "production", "path": "all", "config.components": f"{first} {third}"}
    url = admin.browser.post("/monitors/new/composite/", form).url
    assert f'name="config.components" value="{first}, {third}"' in admin.page(f"{url}edit/")
    admin.browser.post(f"{url}edit/", form | {"config.components": str(second)})
    assert admin.get(url.rstrip("/"))["target"] == "part/1"
