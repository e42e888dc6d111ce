"""Bad input gets a message that names the cause, and changes nothing."""

import pytest

from tests.support.api import LocalApi, result
from tests.support.database import all_rows

HOOK = {"kind": "webhook", "config": {"url": "https://example.com/hook"}}
SOURCE = {"project": "shop", "environment": "production", "path": "a", "kind": "credential", "provider": "http"}
CONFIG = {"url": "https://example.com/", "secret": "sk-1"}
VAULT = {"base_url": "https://example.com", "secret": "s"}


def batch(**change):
    return {"results": [result("failed", "fine"), result("failed") | change]}


def route(*channels, **more):
    return {"name": "R", "channels": [HOOK, *channels], **more}


def source(**config):
    return SOURCE | {"config": CONFIG | config}


CASES = [
    ("/results", b'{"results": [', "body", "Malformed JSON at line 1"),
    ("/results", b'{"results": "\xff\xfe"}', "body", "not UTF-8"),
    ("/results", b"[" * 100_000, "body", "nested too deeply"),
    ("/results", b"", "body", "required"),
    ("/results", b"[]", "body", "valid dictionary"),
    ("/results", {"results": [result("ok")] * 1001}, "results", "at most 1000"),
    ("/results", batch(project="nope"), "results.1.project", "no project 'nope'"),
    ("/results", batch(path="a\x00b"), "results.1.path", "NUL"),
    ("/results", batch(message="a\x00b"), "results.1.message", "NUL"),
    ("/results", batch(message="\ud800"), "results.1.message", "unicode"),
    ("/results", batch(message="x" * 2001), "results.1.message", "at most 2000"),
    ("/results", batch(path="x" * 256), "results.1.path", "at most 255"),
    ("/results", batch(path=" / "), "results.1.path", "at least one name"),
    ("/results", batch(environment="a\nb"), "results.1.environment", "one line"),
    ("/results", batch(outcome="broken"), "results.1.outcome", "'ok', 'failed' or 'inconclusive'"),
    ("/results", batch(observed_at="2027-03-04T09:15:00"), "results.1.observed_at", "timezone"),
    ("/results", batch(observed_at="0001-01-01T00:00:00+05:00"), "results.1.observed_at", "plausible"),
    ("/results", batch(threshold=10**30), "results.1.threshold", "1000"),
    ("/results", batch(colour="red"), "results.1.colour", "Unknown field"),
    ("/projects", {"slug": "shop", "name": "Again"}, "slug", "already"),
    ("/projects", {"slug": "a b", "name": "A"}, "slug", "letters"),
    ("/projects", {"slug": "a", "name": "A", "cooldown_seconds": 0}, "cooldown_seconds", "1"),
    ("/projects", {"slug": "a", "name": "A", "members": ["x@example.com"]}, "members", "not a member"),
    ("/sources", source() | {"project": "nope"}, "project", "no project"),
    ("/sources", source() | {"provider": "nope"}, "provider", "Choose one of"),
    ("/sources", source() | {"kind": "reported"}, "kind", "first result"),
    ("/sources", source() | {"runbook_url": "javascript:alert(1)"}, "runbook_url", "https://"),
    ("/sources", SOURCE | {"config": {"url": "https://example.com/"}}, "config.secret", "required"),
    ("/sources", source(url="https://a.test\\@example.com/"), "config.url", "full address"),
    ("/sources", source(url="example.com"), "config.url", "https://"),
    ("/sources", source(url="https://example.com:99999/"), "config.url", "full address"),
    ("/sources", source(url="https://me:pw@example.com/"), "config.url", "password"),
    ("/sources", source(secret="a\r\nX-Injected: 1"), "config.secret", "one line"),
    ("/sources", source(rejected_statuses=[503]), "config.rejected_statuses", "always inconclusive"),
    ("/sources", source(ca_certificate="not one"), "config.ca_certificate", "PEM"),
    ("/sources", source(extra=1), "config.extra", "Unknown field"),
    ("/routes", route(min_severity="critical"), "min_severity", "above Error"),
    ("/routes", {"name": "R", "channels": []}, "channels", "at least 1"),
    ("/routes", route({}), "channels.1.destination", "Give a destination"),
    ("/routes", route({"destination": 999}), "channels.1.destination", "no destination"),
    ("/routes", route({"kind": "fax", "config": {}}), "channels.1.kind", "Choose one of"),
    ("/routes", route({"kind": "teams", "config": {}}), "channels.1.kind", "as a destination"),
    ("/routes", route(HOOK | {"events": []}), "channels.1.events", "hear nothing"),
    ("/routes", route(HOOK | {"events": ["credential.down"]}), "channels.1.events", "'credential.down'"),
    ("/routes", route(paths=[{"project": "nope", "prefix": "a"}]), "paths.0.project", "no project"),
    ("/destinations", HOOK | {"name": "x" * 101}, "name", "at most 100"),
    ("/destinations", HOOK | {"name": "D", "config": {**HOOK["config"], "secret": "hi"}}, "config.secret", "base64"),
    ("/events", {"type": "credential.failing"}, "type", "custom.NAME"),
    ("/events", {"type": "custom.a", "data": {"a": ["\x00"]}}, "data", "NUL"),
    ("/events", {"type": "custom.a", "data": {"a": "x" * 20_000}}, "data", "limit"),
    ("/events", b'{"type": "custom.a", "data": {"a": NaN}}', "data", "NaN"),
    ("/events", b'{"type": "custom.a", "data": {"a": %s}}' % (b"[" * 800 + b"]" * 800), "data", "deep"),
    ("/results", batch(path="\u0958" * 200), "results.1.path", "at most 255"),
    ("/sources", source(url=f"https://{'a.' * 500}com/"), "config.url", "full address"),
    ("/events", {"type": "custom.a", "route": 999}, "route", "no route"),
    ("/results", batch(path="a" + "\u0301\u0316" * 500_000), "results.1.path", "at most 255"),
    ("/sources/import", {"project": "İ" * 64, "environment": "e", "text": ""}, "project", "no project"),
    (
        "/sources",
        SOURCE | {"provider": "vault", "config": VAULT | {"namespace": "https://["}},
        "config.namespace",
        "not",
    ),
]


@pytest.mark.parametrize(("path", "body", "field", "cause"), CASES, ids=[f"{c[0]} {c[2]} {c[3]}" for c in CASES])
def test_a_bad_body(admin, path, body, field, cause):
    before = all_rows()
    refusal = admin.post(path, body, status=422)
    assert [error["field"] for error in refusal["errors"]] == [field]
    assert cause in refusal["detail"]
    assert all_rows() == before


@pytest.mark.parametrize("query", ["limit=251", "limit=x", "offset=-1", "status=bad", "path=a%00", "environment=%00"])
def test_a_bad_query(admin, query):
    assert admin.get(f"/alerts?{query}", 422)["errors"][0]["field"] == query.partition("=")[0]


def test_a_body_over_the_limit(admin):
    assert "10,000,000 bytes" in admin.post("/results", b" " * 10_000_001, 413)["detail"]


@pytest.mark.parametrize("path", ["/alerts/", "/nothing", "/alerts/999", f"/sources/{10**30}"])
def test_what_does_not_exist_is_404_in_json(admin, path):
    assert admin.get(path, 404) == {"detail": "Not found."}


def test_a_time_may_have_any_offset(admin):
    expiring = admin.post("/sources", source() | {"expires_at": "2099-01-02T00:00+23:00"})
    times = {"starts_at": "2099-01-02T00:00+23:00", "ends_at": "2099-01-02T00:00-23:00"}
    window = admin.post("/maintenance", {"project": "shop", "title": "T", "all": True, **times})
    assert expiring["expires_at"] == window["starts_at"] == "2099-01-01T01:00:00Z"


def test_null_is_refused_where_a_value_is_needed(admin):
    assert admin.patch(f"/projects/{admin.project.pk}", {"name": None}, 422)["errors"][0]["field"] == "name"


@pytest.mark.parametrize("token", ["", "pv_wrong", "é"])
def test_a_bad_token_is_401(db, token):
    assert "Bearer" in LocalApi(token).get("/alerts", 401)["detail"]


def test_the_api_is_described(admin):
    assert "post" in admin.get("/openapi.json")["paths"]["/v1/results"]
