import json
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from cryptography import x509

from pulsvault.outbound import http
from sources.credentials.registry import PROVIDERS
from tests.sources.credentials.cases import CASES, GENERAL
from tests.sources.credentials.checking import APIS, FAILED, INCONCLUSIVE, OK, SECRET, check, settings_for
from tests.support.http import reply, reset

TOKEN = reply(200, {"access_token": "issued", "expires_in": 3599})


def answer(case):
    return reply(case.status, case.body, case.headers)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_an_answer_gives_its_verdict_and_expiry(stand_in, case):
    finding = stand_in.answers(case.provider, answer(case))
    assert finding.outcome == case.outcome
    assert finding.expires_at == (case.expires_at and datetime.fromisoformat(case.expires_at))
    assert not finding.only_if_it_worked


@pytest.mark.parametrize("provider", APIS)
def test_every_provider_has_cases_of_acceptance_and_rejection(provider):
    assert {OK, FAILED} <= {case.outcome for case in CASES if case.provider == provider}


@pytest.mark.parametrize("provider", APIS)
def test_what_is_not_the_providers_answer_is_inconclusive(stand_in, provider):
    for case in GENERAL:
        moved = {"location": f"{stand_in.server.url}/moved"} if case.status == 301 else {}
        finding = stand_in.answers(provider, reply(case.status, case.body, case.headers | moved))
        assert (finding.outcome, len(stand_in.requests)) == (INCONCLUSIVE, 1), case
    assert stand_in.answers(provider, reset).outcome == INCONCLUSIVE


@pytest.mark.parametrize("provider", APIS)
def test_an_echoed_secret_is_in_no_finding(stand_in, provider):
    def echoing(body):
        if isinstance(body, dict):
            return {"message": SECRET, "error_description": SECRET} | {key: echoing(body[key]) for key in body}
        return f"{body} {SECRET}" if isinstance(body, str) and " " in body else body

    for case in (case for case in CASES if case.provider == provider):
        body = json.loads(case.body) if str(case.body).startswith('{"') else case.body
        assert SECRET not in repr(stand_in.answers(provider, reply(case.status, echoing(body), case.headers)))
    assert SECRET not in repr(stand_in.answers(provider, lambda handler: handler.wfile.write(f"{SECRET}\r\n".encode())))


@pytest.mark.parametrize("body", [{"message": "Unauthorized"}, b""])
def test_a_gateways_own_refusal_fails_no_key(stand_in, body):
    refusal = reply(401, body, {"X-Request-Id": "444f0bcb"})
    assert [name for name in APIS if stand_in.answers(name, refusal).outcome == FAILED] == []


@pytest.mark.parametrize("provider", ["atlassian", "bitbucket", "dockerhub", "mailgun", "pagerduty"])
def test_a_bare_401_counts_only_from_the_providers_own_host(provider, server, ca, ca_pem, monkeypatch):
    trusting = http._adapter(ca_pem, False)  # as if it were a public CA
    monkeypatch.setattr(http, "_adapter", lambda *args: trusting)
    settings = settings_for(provider, server(reply(401), ca=ca).url)
    through_a_proxy = check(provider, **settings)
    assert (through_a_proxy.outcome, "may be a proxy's" in through_a_proxy.reason) == (INCONCLUSIVE, True)
    monkeypatch.setattr(PROVIDERS[provider], "domains", (".127.0.0.1",))
    assert check(provider, **settings).outcome == FAILED


@pytest.mark.parametrize(
    ("provider", "config", "is_direct"),
    [
        ("bitbucket", {}, True),
        ("dockerhub", {}, True),
        ("mailgun", {}, True),
        ("pagerduty", {"base_url": "https://api.eu.pagerduty.com"}, True),
        ("atlassian", {"base_url": "https://shop.atlassian.net"}, True),
        ("atlassian", {"cloud_id": "1"}, True),
        ("pagerduty", {"base_url": "https://notpagerduty.com"}, False),
        ("pagerduty", {"base_url": "http://api.pagerduty.com"}, False),
        ("pagerduty", {"ca_certificate": "of a proxy that inspects TLS"}, False),
    ],
)
def test_whose_host_it_is(provider, config, is_direct):
    assert PROVIDERS[provider].load({"secret": SECRET, **config}).is_direct() == is_direct


@pytest.mark.parametrize(
    ("provider", "status", "body", "never"),
    [
        ("cloudflare", 200, {"result": {"status": "active"}}, True),
        ("cloudflare", 200, {"result": {"status": "active", "expires_on": "soon"}}, False),
        ("gitlab", 200, {"active": True, "expires_at": None}, True),
        ("gitlab", 403, {"error": "insufficient_scope"}, False),
        ("vault", 200, {"data": {"expire_time": None}}, True),
        ("vault", 403, {"errors": ["invalid token"]}, False),
        ("vercel", 200, {"token": {"id": "1"}}, True),
    ],
)
def test_no_expiry_is_told_from_none_learned(stand_in, provider, status, body, never):
    assert stand_in.answers(provider, reply(status, body)).never_expires == never


def test_vaults_bare_denial_counts_only_after_a_success(stand_in):
    finding = stand_in.answers("vault", reply(403, {"errors": ["permission denied"]}))
    assert (finding.outcome, finding.only_if_it_worked) == (FAILED, True)


def test_exhausted_credit_is_named(stand_in):
    assert "no credit" in stand_in.answers("openai", reply(429, {"error": {"code": "insufficient_quota"}})).reason


@pytest.mark.parametrize(
    ("provider", "status", "headers", "seconds"),
    [
        ("http", 429, {"Retry-After": "120"}, 120),
        ("stripe", 503, {"Retry-After": "Tue, 04 Mar 2031 12:10:00 GMT"}, 300),
        ("github", 403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1930392900"}, 600),
        ("github", 502, {"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": "1930392900"}, None),
        ("linear", 400, {"X-RateLimit-Requests-Remaining": "0", "X-RateLimit-Requests-Reset": "1930392360000"}, 60),
        ("pagerduty", 429, {"RateLimit-Reset": "30"}, 30),
        ("slack", 429, {"Retry-After": "1e300"}, 86400),
        ("slack", 429, {"Retry-After": "-5"}, 0),
        ("slack", 429, {"Retry-After": "later", "RateLimit-Reset": "nan"}, None),
    ],
)
def test_a_requested_pause_is_passed_on(stand_in, clock, provider, status, headers, seconds):
    clock.move_to(datetime(2031, 3, 4, 12, 5, tzinfo=UTC))
    finding = stand_in.answers(provider, reply(status, {}, headers))
    assert (finding.outcome, finding.retry_after) == (INCONCLUSIVE, seconds)


def test_telegram_asks_for_its_pause_in_the_body(stand_in):
    assert stand_in.answers("telegram", reply(429, {"parameters": {"retry_after": 7}})).retry_after == 7


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("gitlab", {"active": True, "created_at": "2031-03-02T00:00:00.000Z", "expires_at": "2031-03-04"}),
        ("vercel", {"token": {"createdAt": 1930219500000, "expiresAt": 1930392300000}}),
        *[
            ("vault", {"data": {"issue_time": "2030-01-01", "expire_time": "2031-03-04", **times}})
            for times in (
                {"creation_ttl": 172800, "last_renewal": "2031-03-03"},  # cut short by its maximum TTL
                {"creation_ttl": 60, "period": 172800},
                {"creation_ttl": 60, "last_renewal": "2031-03-02"},
                {"issue_time": "2031-03-02", "last_renewal": "2031-03-03"},
            )
        ],
    ],
)
def test_an_issue_date_gives_the_lifetime(stand_in, provider, body):
    assert stand_in.answers(provider, reply(200, body)).lifetime == timedelta(days=2)


def test_a_time_limited_google_grant_expires(stand_in, clock):
    finding = stand_in.answers("google-oauth", reply(200, {"access_token": "a", "refresh_token_expires_in": 600}))
    assert finding.expires_at == datetime.now(UTC) + timedelta(seconds=600)


def test_digitalocean_tells_the_expiry_in_a_second_call(stand_in, clock):
    finding = stand_in.answers("digitalocean", reply(200, {"account": {}}), reply(200, {"expires_in_seconds": 600}))
    assert finding.expires_at == datetime.now(UTC) + timedelta(seconds=600)
    second = stand_in.requests[1]
    assert (second.path, second.headers["Authorization"]) == ("/v1/oauth/token/info", f"Bearer {SECRET}")


def test_entra_finds_this_secret_among_the_applications(stand_in):
    listed = [
        {"hint": "abc", "endDateTime": "2030-01-01T00:00:00Z"},
        {"hint": SECRET[:3], "startDateTime": "2031-03-02T00:00:00Z", "endDateTime": "2031-03-04T00:00:00.1234567Z"},
    ]
    finding = stand_in.answers("entra", TOKEN, reply(200, {"passwordCredentials": listed}))
    assert (finding.expires_at.date().isoformat(), finding.lifetime.days) == ("2031-03-04", 2)
    second = stand_in.requests[1]
    assert second.path == "/v1.0/applications(appId='client-1')?$select=passwordCredentials"
    assert second.headers["Authorization"] == "Bearer issued"


@pytest.mark.parametrize(("year", "expires"), [(2031, True), (9999, False)])
def test_a_service_account_key_expires_with_its_certificate(stand_in, ca, year, expires):
    end = datetime(year, 12, 31, tzinfo=UTC)
    pem = ca.issue_cert("robot.example.com", not_after=end).cert_chain_pems[0].bytes()
    assert x509.load_pem_x509_certificate(pem).not_valid_after_utc == end
    finding = stand_in.answers("gcp", TOKEN, reply(200, {"other": "x", "key-1": pem.decode()}))
    assert finding.expires_at == (end if expires else None)
    assert stand_in.requests[1].path == "/robot/v1/metadata/x509/robot%40shop.example.com"


@pytest.mark.parametrize("provider", ["entra", "gcp", "digitalocean"])
@pytest.mark.parametrize("second", [reset, reply(403, {"error": {}}), reply(401, "No")])
def test_a_failed_expiry_look_up_leaves_the_verdict(stand_in, provider, second):
    finding = stand_in.answers(provider, reply(200, {"access_token": "issued", "account": {}}), second)
    assert (finding.outcome, finding.expires_at) == (OK, None)


def test_a_key_goes_only_to_a_verified_server(server, ca, ca_pem):
    gitlab = server(reply(200, {"active": True}), ca=ca)
    for authority in ("", trustme.CA().cert_pem.bytes().decode()):
        assert check("gitlab", secret=SECRET, base_url=gitlab.url, ca_certificate=authority).outcome == INCONCLUSIVE
    assert not gitlab.requests
    assert check("gitlab", secret=SECRET, base_url=gitlab.url, ca_certificate=ca_pem).outcome == OK


def test_a_stored_secret_of_the_wrong_kind_is_inconclusive(stand_in):
    for provider in ("gcp", "jwt", "certificate"):
        finding = PROVIDERS[provider].load({"secret": SECRET, "base_url": stand_in.server.url}).run()
        assert (finding.outcome, finding.reason) == (INCONCLUSIVE, "The secret could not be used")
