"""The `ssl`, `tcp` and `dns` monitors."""

import socket
import socketserver
import ssl
import threading
from datetime import UTC, datetime, timedelta

import dns.message
import dns.rcode
import dns.rrset
import pytest
import time_machine
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tests.support.api import webhook

YEAR = timedelta(days=365)


def pem_of(ca):
    return ca.cert_pem.bytes().decode()


def present(site, certificate):
    """Has the server show that certificate from now on."""
    site.socket._context = context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)


def expiring_intermediate(root, not_after):
    """trustme cannot date an intermediate, so this signs its certificate again with other dates."""
    child = root.create_child_ca()
    old, root_key = x509.load_pem_x509_certificate(child.cert_pem.bytes()), root.private_key_pem.bytes()
    builder = x509.CertificateBuilder(
        old.issuer, old.subject, old.public_key(), old.serial_number, not_after - YEAR, not_after, list(old.extensions)
    )
    signed = builder.sign(serialization.load_pem_private_key(root_key, None), hashes.SHA256())
    dated = trustme.CA.from_pem(signed.public_bytes(serialization.Encoding.PEM), child.private_key_pem.bytes())
    dated.parent_cert = root
    return dated


def test_an_intermediate_that_expires_first_drives_the_warning(admin, worker, monitor, server, receiver, ca):
    soon = datetime.now(UTC).replace(microsecond=0) + timedelta(days=10)
    site = server(ca=ca)
    present(site, expiring_intermediate(ca, soon).issue_cert("127.0.0.1"))
    admin.route(webhook(receiver))
    url = monitor("ssl", {"host": site.url, "ca_certificate": pem_of(ca)})
    worker.through(0, 1)
    source = admin.get(url)
    assert (source["last_result"]["outcome"], datetime.fromisoformat(source["expires_at"])) == ("ok", soon)
    [warning] = (request.json for request in receiver.requests)
    assert (warning["type"], warning["data"]["source"]["target"]) == ("ssl.expiring", f"127.0.0.1:{site.server_port}")


def test_an_expiring_certificate_pages_again_when_it_expires_and_recovers_when_renewed(
    admin, worker, monitor, server, receiver, ca
):
    now, site = datetime.now(UTC), server(ca=ca)

    def serve_until(not_after):
        present(site, ca.issue_cert("127.0.0.1", not_before=now - YEAR, not_after=not_after))

    serve_until(now + timedelta(days=2))
    admin.route(webhook(receiver))
    monitor("ssl", {"host": site.url, "ca_certificate": pem_of(ca)})
    worker.through(0, 1)
    serve_until(now - timedelta(hours=1))  # OpenSSL keeps the real time
    worker.through(60, 60, 60)
    assert "certificate has expired" in receiver.requests[-1].json["data"]["alert"]["error"]
    serve_until(now + YEAR)
    worker.through(60, 1)
    events = [request.json["type"] for request in receiver.requests]
    assert (events[:2], set(events[2:])) == (["ssl.expiring", "monitor.down"], {"monitor.recovered", "ssl.recovered"})


def test_an_untrusted_or_misnamed_certificate_is_down(verdict, server, ca):
    site = server(ca=ca)
    assert verdict("ssl", host="127.0.0.1", port=site.server_port)[0] == "failed"
    present(site, ca.issue_cert("other.test"))
    outcome, said = verdict("ssl", host=site.url, ca_certificate=pem_of(ca))
    assert (outcome, "for another host" in said) == ("failed", True)
    assert verdict("ssl", host=server().url)[0] == "failed"


@pytest.mark.parametrize(("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "[::1]")])
def test_tcp(verdict, family, host):
    with socket.create_server((host.strip("[]"), 0), family=family) as listener:
        port = listener.getsockname()[1]
        assert verdict("tcp", host=f" {host}:{port} ") == ("ok", f"{host}:{port} takes connections: ")
    assert verdict("tcp", host=host, port=port)[0] == "failed"


RECORDS = {
    ("shop.test.", "A"): ["192.0.2.1", "192.0.2.2"],
    ("shop.test.", "AAAA"): ["2001:db8::1"],
    ("1.2.0.192.in-addr.arpa.", "PTR"): ["shop.test."],
    ("shop.test.", "MX"): ["10 Mail.shop.test."],
    ("_dmarc.shop.test.", "TXT"): ['"v=DMARC1; " "p=reject"'],
}


class Zone(socketserver.BaseRequestHandler):
    def handle(self):
        query = dns.message.from_wire(self.request[0])
        name, kind = query.question[0].name.to_text(), query.question[0].rdtype.name
        response = dns.message.make_response(query)
        if (name, kind) in RECORDS:
            response.answer.append(dns.rrset.from_text(name, 60, "IN", kind, *RECORDS[name, kind]))
        elif name != "shop.test.":
            response.set_rcode(dns.rcode.SERVFAIL if name == "broken.test." else dns.rcode.NXDOMAIN)
        self.request[1].sendto(response.to_wire(), self.client_address)


@pytest.fixture
def resolver():
    with socketserver.UDPServer(("127.0.0.1", 0), Zone) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "record_type", "expected", "outcome"),
    [
        ("Shop.test.", "a", "", "ok"),
        ("shop.test", "A", "192.0.2.2", "ok"),
        ("shop.test", "A", "192.0.2.3", "failed"),
        ("shop.test", "AAAA", "2001:DB8:0::1", "ok"),
        ("shop.test", "MX", "mail.shop.test", "ok"),
        ("shop.test", "MX", "10  mail.shop.test.", "ok"),
        ("shop.test", "MX", "20 mail.shop.test", "failed"),
        ("_dmarc.shop.test", "TXT", "v=DMARC1; p=reject", "ok"),
        ("shop.test", "TXT", "", "failed"),
        ("192.0.2.1", "PTR", "shop.test", "ok"),
        ("gone.test", "A", "", "failed"),
        ("broken.test", "A", "", "failed"),
    ],
)
def test_dns(verdict, resolver, name, record_type, expected, outcome):
    assert verdict("dns", name=name, record_type=record_type, expected=expected, resolver=resolver)[0] == outcome


def test_a_resolver_is_reached_through_the_guard(verdict, resolver, settings):
    settings.ALLOWED_NETWORKS = []
    assert verdict("dns", name="shop.test", resolver=resolver)[0] == "inconclusive"


def test_a_silent_resolver_is_a_failure(verdict, clock):
    # The library measures its time limit on the wall clock.
    with socket.socket(type=socket.SOCK_DGRAM) as silent, time_machine.travel(datetime.now(UTC)):
        silent.bind(("127.0.0.1", 0))
        resolver = f"127.0.0.1:{silent.getsockname()[1]}"
        outcome, said = verdict("dns", name="shop.test", resolver=resolver, timeout_seconds=1)
    assert (outcome, "could not be looked up" in said) == ("failed", True)


@pytest.mark.parametrize(
    ("provider", "config", "field"),
    [
        ("tcp", {"host": "not a host", "port": 1}, "host"),
        ("tcp", {"host": "999.1.1.1", "port": 1}, "host"),
        ("tcp", {"host": "example.com:port"}, "host"),
        ("tcp", {"host": "example.com"}, "port"),
        ("ssl", {"host": "a..b"}, "host"),
        ("ssl", {"host": "192.168.1.1o"}, "host"),
        ("http", {"url": "https://https://me:pw@example.com/"}, "url"),
        ("http", {"url": "https://*.example.com/"}, "url"),
        ("http", {"url": "https://example.com", "method": "HEAD", "body_contains": "a"}, "method"),
        ("http", {"url": "https://example.com", "json_assertions": ["a = 1 && b = 2"]}, "json_assertions.0"),
        ("http", {"url": "https://example.com", "json_assertions": ["status:ok"]}, "json_assertions.0"),
        ("dns", {"name": "shop.test", "expected": "192.0.2.1, 192.0.2.2"}, "expected"),
        ("dns", {"name": "shop.test", "resolver": "resolver.test"}, "resolver"),
        ("dns", {"name": "shop.test", "record_type": "ANY"}, "record_type"),
        ("http", {"url": "https://example.com", "headers": "no colon"}, "headers.0"),
        ("http", {"url": "https://example.com", "json_assertions": ["a < b"]}, "json_assertions.0"),
        ("http", {"url": "https://example.com", "json_assertions": ["a ~ .*"]}, "json_assertions.0"),
        ("heartbeat", {"cron": "61 * * * *"}, "cron"),
        ("heartbeat", {"cron": "* * * * * *"}, "cron"),
        ("heartbeat", {"cron": "0 0 30 2 *"}, "cron"),
        ("heartbeat", {"cron": "0 0 * * *", "time_zone": "Mars/Olympus"}, "time_zone"),
        ("heartbeat", {}, "period_seconds"),
        ("composite", {"components": []}, "components"),
        ("composite", {"components": [999]}, "components"),
        ("composite", {"components": [1], "mode": "most"}, "mode"),
    ],
)
def test_invalid_settings_are_refused_naming_the_field(admin, provider, config, field):
    body = {
        "project": "shop",
        "environment": "e",
        "path": "p",
        "kind": "monitor",
        "provider": provider,
        "config": config,
    }
    assert [error["field"] for error in admin.post("/sources", body, 422)["errors"]] == [f"config.{field}"]
    assert admin.get("/sources")["count"] == 0
