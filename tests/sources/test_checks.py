"""The general `http` credential check, and its schedule."""

import threading
from base64 import b64encode
from collections import Counter

import pytest

from sources.models import Source
from sources.slots import PER_TARGET
from tests.support.api import webhook
from tests.support.http import drip_body, drip_headers, free_port, hang, key_checker, reply, reset
from tests.support.waiting import eventually, short_deadline

HTML = {"Content-Type": "text/html"}
NO_VERDICT = {
    "hangs": (hang, "in time"),
    "drips its headers": (drip_headers, "in time"),
    "drips its body": (drip_body, "in time"),
    "resets": (reset, "closed"),
    "answers 429": (reply(429), "429"),
    "answers 500": (reply(500), "500"),
    "answers 503 Unauthorized": (reply(503, {"message": "Unauthorized"}), "503"),
    "redirects": (reply(302, headers={"Location": "/elsewhere"}), "302"),
    "answers a bare 403": (reply(403), "403"),
    "is a captive portal": (reply(200, "<html>Guest network</html>", HTML), "web page"),
    "is behind a challenge": (reply(401, "<html></html>", {**HTML, "cf-mitigated": "challenge"}), "firewall"),
    "cuts its JSON short": (reply(200, '{"id": "exa', {"Content-Type": "application/json"}), "cut short"),
    "does not speak HTTP": (lambda handler: handler.wfile.write(b"SSH-2.0-OpenSSH\r\n"), "understood"),
}


def history(api, source):
    return api.get(f"/sources/{source['id']}/results")["items"]


def last(api, source):
    return api.get(f"/sources/{source['id']}")["last_result"]


@pytest.mark.parametrize("trouble", NO_VERDICT)
def test_trouble_at_the_provider_shows_in_history_and_tells_nobody(admin, worker, server, trouble):
    answer, explanation = NO_VERDICT[trouble]
    provider, receiver = server(answer), server()
    admin.route(webhook(receiver))
    source = admin.credential(provider.url, threshold=1)
    with short_deadline(explanation == "in time"):
        worker.through(0, 900)
    assert [each["outcome"] for each in history(admin, source)] == ["inconclusive"] * 2
    assert explanation in "{reason} {error}".format(**last(admin, source))
    assert explanation in admin.page(f"/sources/{source['id']}/")
    assert [request.path for request in provider.requests] == ["/"] * 2
    assert (admin.alerts("status=all"), receiver.requests) == ([], [])


def test_a_closed_port_is_inconclusive(admin, worker):
    source = admin.credential(f"http://127.0.0.1:{free_port()}")
    assert source["last_result"] is None
    worker.settle()
    assert last(admin, source)["error"] == "The connection was refused"


def test_a_refusal_by_the_guard_is_no_failed_credential(admin, worker, server, settings):
    provider = server(reply(401))
    source = admin.credential(provider.url)
    settings.ALLOWED_NETWORKS = []
    worker.settle()
    assert (last(admin, source)["outcome"], provider.requests) == ("inconclusive", [])
    assert "PULSVAULT_ALLOWED_NETWORKS" in last(admin, source)["error"]


def test_a_daily_check_confirms_within_a_minute_and_recovers_within_ten(admin, worker, server, receiver):
    keys = {"sk-good"}
    admin.route(webhook(receiver))
    provider = server(key_checker(keys))
    source = admin.credential(f"{provider.url}/v1/me?full=1", interval_seconds=86400)
    worker.settle()
    keys.clear()
    worker.through(86400, 50)
    assert receiver.stages() == ["firing"]
    data = receiver.requests[0].json["data"]
    assert (data["alert"]["reason"], data["source"]["target"]) == ("127.0.0.1 rejected the key", provider.url)
    keys.add("sk-good")
    worker.after(590)
    assert (receiver.stages(), last(admin, source)["outcome"]) == (["firing", "recovered"], "ok")


def test_a_key_that_never_worked_says_so(admin, worker, server):
    admin.credential(server(reply(401)).url)
    worker.settle()
    assert "token type may be wrong" in admin.alerts()[0]["reason"]


def test_checks_are_spread_over_their_interval_and_keep_it(admin, worker, receiver):
    for number in range(30):
        admin.credential(receiver.url, path=f"key/{number}", interval_seconds=300)
    worker.settle()
    minutes = Counter(when.minute for when in Source.objects.values_list("next_check_at", flat=True))
    assert max(minutes.values()) <= 8
    worker.through(300, 300)
    assert len(receiver.requests) == 90


@pytest.mark.parametrize(
    ("config", "sent"),
    [
        ({}, lambda request: request.headers["Authorization"] == "Bearer s&é"),
        ({"placement": "header", "name": "X-Key"}, lambda request: request.headers["X-Key"] == "s&é"),
        ({"placement": "query", "name": "key"}, lambda request: request.path == "/?a=1&key=s%26%C3%A9"),
        (
            {"placement": "basic", "username": "api", "method": "POST"},
            lambda request: (
                (request.method, request.headers["Authorization"])
                == ("POST", f"Basic {b64encode('api:s&é'.encode()).decode()}")
            ),
        ),
    ],
)
def test_where_the_secret_goes(admin, worker, receiver, config, sent):
    admin.credential(f" {receiver.url}/?a=1 ", "\n s&é \n", config=config)
    worker.settle()
    [request] = receiver.requests
    for name, value in request.headers.items():
        request.headers.replace_header(name, value.encode("latin-1").decode())
    assert sent(request)


@pytest.mark.parametrize(
    ("config", "answer", "outcome"),
    [
        ({"rejected_statuses": "401, 403"}, reply(403), "failed"),
        ({"valid_statuses": [404]}, reply(404), "ok"),
        ({"valid_statuses": [204]}, reply(200), "inconclusive"),
        ({"valid_text": "Welcome"}, reply(200, "<p>Welcome</p>", HTML), "ok"),
        ({"valid_text": "Welcome"}, reply(200, "<p>Sign in</p>", HTML), "inconclusive"),
        ({}, reply(401, "<h1>401 Authorization Required</h1>", HTML), "inconclusive"),
        ({}, reply(401, "<!DOCTYPE html><p>Blocked"), "inconclusive"),
        ({}, reply(401, "Unauthorized", HTML), "failed"),
        ({"method": "HEAD"}, reply(401, "<p>Blocked", HTML), "inconclusive"),
        ({}, reply(401, "<p>No", HTML | {"WWW-Authenticate": 'Basic realm="a, Bearer b"'}), "inconclusive"),
        ({}, reply(401, "<p>No", HTML | {"WWW-Authenticate": 'Negotiate, bearer realm="api"'}), "failed"),
        ({"placement": "basic"}, reply(401, "<p>No", HTML | {"WWW-Authenticate": "Basic"}), "failed"),
        ({"rejected_statuses": [403]}, reply(403, "<p>No", HTML | {"WWW-Authenticate": "Bearer"}), "inconclusive"),
        ({"rejected_statuses": [403], "rejected_text": "Bad key"}, reply(403, "<p>Bad key", HTML), "failed"),
        ({"rejected_text": "Bad key"}, reply(401, "<p>Blocked", HTML), "inconclusive"),
        ({"method": "HEAD"}, reply(200, "<p>Sign in", HTML), "inconclusive"),
        ({}, reply(200, "\ufeff<!DOCTYPE html><p>Sign in", HTML), "inconclusive"),
        ({}, reply(200, "<!DOCTYPE html><p>Sign in"), "inconclusive"),
        ({}, reply(200, "<html>Sign in", {"Content-Type": "text/plain"}), "inconclusive"),
        ({}, reply(200, ["<html>"]), "ok"),
        ({}, reply(401, {"error": "IP address not allowed"}), "inconclusive"),
        ({}, reply(200, ["x" * 1_000_000]), "ok"),
        ({"method": "HEAD"}, reply(200, {"a": 1}), "ok"),
    ],
)
def test_which_answers_mean_what(admin, worker, server, config, answer, outcome):
    source = admin.credential(server(answer).url, config=config)
    worker.settle()
    assert last(admin, source)["outcome"] == outcome


def test_certificates_are_verified_against_the_sources_own_ca(admin, worker, server, ca):
    provider = server(ca=ca)
    untrusted = admin.credential(provider.url, path="a")
    trusted = admin.credential(provider.url, path="b", config={"ca_certificate": ca.cert_pem.bytes().decode()})
    worker.settle()
    assert "certificate was not accepted" in last(admin, untrusted)["error"]
    assert (last(admin, trusted)["outcome"], len(provider.requests)) == ("ok", 1)


@pytest.fixture
def held(server):
    """A provider that rejects `sk-old`, and holds each answer until `held.go` is set."""
    go = threading.Event()
    provider = server(lambda handler: go.wait(30) and key_checker({"sk-new"})(handler))
    provider.go = go
    yield provider
    go.set()


def test_what_was_found_with_a_replaced_secret_changes_nothing(admin, worker, held):
    source = admin.credential(held.url, "sk-old", threshold=1)
    worker.job("Checker").step()
    eventually(lambda: held.requests)
    admin.patch(f"/sources/{source['id']}", {"config": {"secret": "sk-new"}})
    held.go.set()
    worker.settle()
    assert (admin.alerts("status=all"), last(admin, source)["outcome"]) == ([], "ok")


def test_check_now_during_a_check_runs_another_after_it(admin, worker, held):
    source = admin.credential(held.url, "sk-new")
    worker.job("Checker").step()
    admin.post(f"/sources/{source['id']}/check", status=202)
    held.go.set()
    worker.settle()
    assert len(history(admin, source)) == 2


def test_a_check_waits_only_for_its_own_host(admin, worker, held, receiver):
    for number in range(PER_TARGET + 5):
        admin.credential(held.url, "sk-new", path=f"slow/{number}")
    quick = admin.credential(receiver.url)
    eventually(lambda: [worker.job("Checker").step()] and last(admin, quick) and len(held.requests) >= PER_TARGET)
    assert len(held.requests) == PER_TARGET
    held.go.set()
    worker.settle()
    assert len(held.requests) == PER_TARGET + 5


@pytest.mark.parametrize("field", ["url", "ca_certificate"])
def test_sending_the_secret_elsewhere_needs_it_again(admin, worker, server, ca, field):
    first, second = server(), server()
    url = f"/sources/{admin.credential(first.url)['id']}"
    change = {field: second.url if field == "url" else ca.cert_pem.bytes().decode()}
    assert admin.patch(url, {"config": change}, 422)["errors"][0]["field"] == "config.secret"
    admin.patch(url, {"config": {"url": first.url, "method": "POST"}, "group": "Payments"})
    worker.settle()
    assert (first.requests[0].headers["Authorization"], second.requests) == ("Bearer sk-good", [])
    assert "secret" not in admin.patch(url, {"config": change | {"secret": "sk-2"}})["config"]


def test_a_disabled_source_is_not_checked(admin, worker, receiver):
    url = f"/sources/{admin.credential(receiver.url, enabled=False)['id']}"
    worker.after(9999)
    admin.post(f"{url}/check", status=409)
    assert receiver.requests == []
    admin.patch(url, {"enabled": True})
    worker.settle()
    assert len(receiver.requests) == 1
