import ctypes
import ipaddress

import pytest

from pulsvault.outbound import guard
from tests.support.api import webhook
from tests.support.http import drip_body, free_port, hang, reply, reset

HEALTH = reply(200, {"status": "ok", "ready": True, "queue": {"depth": 7}, "items": [{"id": 1}]}, {"X-Build": "v2.1"})


@pytest.mark.parametrize(
    ("answer", "config", "outcome", "explanation"),
    [
        (reply(204), {}, "ok", "204"),
        (reply(500), {}, "failed", "HTTP 500"),
        (reply(429), {}, "failed", "HTTP 429"),
        (reply(401), {"expected_statuses": "200, 401"}, "ok", "401"),
        (hang, {"timeout_seconds": 1}, "failed", "in time"),
        (drip_body, {"timeout_seconds": 1}, "failed", "in time"),
        (reset, {}, "failed", "closed"),
        (reply(302, headers={"Location": "/"}), {}, "failed", "too many redirects"),
        (reply(302, headers={"Location": "file:///etc/hosts"}), {}, "failed", "HTTP 302"),
        (reply(301, headers={"Location": "/"}), {"expected_statuses": [301]}, "ok", "301"),
        (
            reply(200, "Grüße".encode("latin-1"), {"Content-Type": "text/html; charset=ISO-8859-1"}),
            {"body_contains": "Grüße"},
            "ok",
            "",
        ),
        (reply(200, "Grüße", {"Content-Type": "text/html"}), {"body_contains": "Grüße"}, "ok", ""),
        (reply(200, "Sorry"), {"body_contains": "Welcome"}, "failed", "Expected the text 'Welcome'"),
        (reply(200, "Fatal error"), {"body_lacks": "error"}, "failed", "It has the text"),
        (reply(200, "a" * 2_000_000 + "b"), {"body_contains": "b"}, "failed", "first 1,000,000 bytes"),
        (HEALTH, {"expected_headers": "x-build: V2\r\nContent-Type: json"}, "ok", ""),
        (HEALTH, {"expected_headers": {"X-Build": "v3"}}, "failed", "Expected the header X-Build: v3"),
        (
            HEALTH,
            {"json_assertions": "status = ok\n$.queue.depth<=7\nitems[0].id\nready == true\nstatus != 'down'"},
            "ok",
            "",
        ),
        (HEALTH, {"json_assertions": "ready = True\n$['status'] = “ok”\nitems[-1].id = 1\nitems.length > 0"}, "ok", ""),
        (reply(200, {"code": "500"}), {"json_assertions": ["code != 500"]}, "failed", "Expected code != 500"),
        (
            reply(200, "a" * 900_000, {"Content-Type": "text/plain; charset=punycode"}),
            {"body_contains": "aa"},
            "ok",
            "",
        ),
        (HEALTH, {"json_assertions": ["queue.depth < 7"]}, "failed", "Expected queue.depth < 7"),
        (HEALTH, {"json_assertions": ["items.1.id"]}, "failed", "Expected items.1.id"),
        (HEALTH, {"json_assertions": ["ready = 1"]}, "failed", "Expected ready = 1"),
        (HEALTH, {"json_assertions": ["status > 1"]}, "failed", "Expected status > 1"),
        (reply(200, "[" * 900_000), {"json_assertions": ["a"]}, "failed", "Expected JSON"),
        (reply(200, "a" * 900_000), {"body_contains": "(a+)+$" + "a" * 1000 + "b"}, "failed", "Expected the text"),
    ],
)
def test_verdict(verdict, server, answer, config, outcome, explanation):
    found, said = verdict("http", url=server(answer).url, **config)
    assert found == outcome
    assert explanation in said


def test_a_closed_port_is_a_failure_but_the_guard_is_our_own_trouble(verdict, server, settings):
    assert verdict("http", url=f"http://127.0.0.1:{free_port()}")[0] == "failed"
    settings.ALLOWED_NETWORKS = [ipaddress.ip_network("127.0.0.1/32")]
    inner = server(host="127.0.0.2")
    outcome, said = verdict("http", url=server(reply(302, headers={"Location": inner.url})).url)
    assert (outcome, "PULSVAULT_ALLOWED_NETWORKS" in said, inner.requests) == ("inconclusive", True, [])


def test_a_proxy_that_is_down_is_our_own_trouble(verdict, server, ca, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{free_port()}")
    assert verdict("http", url=server(ca=ca).url)[0] == "inconclusive"
    monkeypatch.setenv("HTTPS_PROXY", server(reply(502)).url)
    assert verdict("http", url=server(ca=ca).url)[0] == "failed"


def test_secrets_follow_a_redirect_only_within_their_origin(verdict, server):
    first, second = server(), server()
    first.script = [
        reply(307, headers={"Location": f"{first.url}/moved", "Set-Cookie": "seen=1"}),
        reply(307, headers={"Location": f"{second.url}/there"}),
    ]
    url = first.url.replace("//", "//me:pw@")
    assert verdict("http", url=url, method="post", headers={"X-Key": "k"}, body="b")[0] == "ok"

    assert first.requests[0].headers["Authorization"] == "Basic bWU6cHc="
    assert [request.headers["Cookie"] for request in first.requests + second.requests] == [None, "seen=1", None]

    def sent(request):
        return request.method, request.path, request.headers["X-Key"], "Authorization" in request.headers, request.body

    assert [*map(sent, first.requests), *map(sent, second.requests)] == [
        ("POST", "/", "k", True, b"b"),
        ("POST", "/moved", "k", True, b"b"),
        ("GET", "/there", None, False, b""),
    ]


def test_a_backslash_does_not_make_another_host_look_like_the_same(verdict, server):
    first, second = server(), server()
    first.script = [reply(302, headers={"Location": f"{second.url}\\@127.0.0.1:{first.server_port}/"})]
    verdict("http", url=first.url, headers={"X-Key": "k"})
    assert [request.headers["X-Key"] for request in second.requests] == [None]


def test_plain_http_to_a_public_host_is_for_monitors_without_secrets(admin, verdict, monitor, monkeypatch, settings):
    def refuse(address, port, timeout):
        raise ConnectionRefusedError

    settings.ALLOWED_NETWORKS = []
    monkeypatch.setattr(guard, "resolve", lambda host, port: ["93.184.215.14"])
    monkeypatch.setattr(guard, "_connect", refuse)
    assert verdict("http", url="http://example.com/") == (
        "failed",
        "example.com could not be reached: The connection was refused",
    )
    url = monitor("http", {"url": "http://example.com/"})
    for secret in ({"headers": "Authorization: Bearer x"}, {"url": "http://example.com/?token=x"}):
        assert "Use https" in admin.patch(url, {"config": secret}, 422)["detail"]


def test_each_check_has_a_new_connection(admin, worker, monitor, server):
    ports = set()
    site = server(lambda handler: ports.add(handler.client_address) or reply()(handler))
    monitor("http", {"url": site.url})
    worker.through(0, 60, 60)
    assert len(ports) == len(site.requests) == 3


def test_down_after_three_failures_with_a_target_that_holds_no_secret(admin, worker, monitor, server, receiver):
    site = server(reply(503))
    admin.route(webhook(receiver))
    url = monitor("http", {"url": site.url.replace("//", "//me:s3cret@") + "/up?key=s3cret"}, group="Web")
    worker.through(0, 60)
    assert receiver.requests == []
    worker.after(60)
    site.answer = reply()
    worker.after(60)
    down, recovered = (request.json for request in receiver.requests)
    assert (down["type"], recovered["type"]) == ("monitor.down", "monitor.recovered")
    source = down["data"]["source"]
    assert isinstance(source.pop("latency_ms"), int)
    assert source == {"kind": "monitor", "provider": "http", "target": f"{site.url}/up", "group": "Web"}
    assert "s3cret" not in str([down, admin.get(url), admin.page(f"{url}/"), admin.page(f"{url}/edit/")])


def test_the_page_draws_uptime_and_latency(admin, worker, monitor, server, clock):
    clock.move_to("2027-03-04T12:00:00Z")
    admin.sign_in()
    site = server()
    site.script = [reply(), reply(500)]
    url = monitor("http", {"url": site.url})
    worker.through(0, 60, 86400, 60)
    page = admin.page(f"{url}/")
    assert "Uptime: 75% of its results" in page
    assert all(day in page for day in ("2027-03-03: no results", "2027-03-04: 50%", "2027-03-05: 100%"))
    assert page.count("<polyline") == 2


def test_a_stored_header_can_be_removed_on_the_form(admin, worker, monitor, receiver):
    url = monitor("http", {"url": receiver.url, "headers": ["X-Key: k"]})
    form = {"environment": "production", "path": "site", "enabled": "on"}
    for more in ({}, {"config.headers-remove": "on"}):
        assert admin.browser.post(f"{url}/edit/", form | more).status_code == 302
        worker.settle()
    assert [request.headers["X-Key"] for request in receiver.requests] == ["k", None]


def test_a_check_during_which_we_stood_still_proves_nothing(verdict, server):
    def while_this_process_stands_still(handler):
        ctypes.PyDLL(None).usleep(2_200_000)  # keeps the interpreter's lock
        hang(handler)

    outcome, why = verdict("http", url=server(while_this_process_stands_still).url, timeout_seconds=1)
    assert (outcome, why) == ("inconclusive", "PulsVault itself stood still during the check: ")
