"""The outbound guard. Only loopback is ever contacted: every other address meets a stubbed resolver and connect."""

import ipaddress
import select
import socket
import threading
from contextlib import suppress

import psutil
import pytest

from pulsvault.outbound import guard, http
from pulsvault.outbound.failures import Unreachable
from tests.support.http import drip_body, reply
from tests.support.waiting import short_deadline

PUBLIC, OTHER_PUBLIC = "93.184.215.14", "2606:4700::1111"


@pytest.fixture
def network(monkeypatch, settings):
    """`answers` is what the resolver says, one list per question. `connected` is where a connection was tried."""

    class Network:
        answers, connected = [], []

    def resolve(host, port, **kwargs):
        with suppress(OSError):  # the spellings that a real resolver reads as a number
            host = socket.inet_ntoa(socket.inet_aton(host))
        addresses = Network.answers.pop(0) if host.endswith(".test") else [host]
        return [(0, 0, 0, "", (address, port)) for address in addresses]

    def connect(address, port, timeout):
        Network.connected.append(address)
        raise ConnectionRefusedError

    settings.ALLOWED_NETWORKS = []
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(guard, "_connect", connect)
    return Network


def test_a_listener_outside_the_allowed_networks_is_never_contacted(server, settings):
    settings.ALLOWED_NETWORKS = [ipaddress.ip_network("127.0.0.2/32")]
    inside, outside = server(host="127.0.0.2"), server()
    assert http.request("GET", inside.url).status == 200
    for url in (outside.url, f"http://localhost:{outside.server_port}"):
        with pytest.raises(guard.Refused, match="PULSVAULT_ALLOWED_NETWORKS"):
            http.request("GET", url)
    assert outside.requests == []


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "0", "0.0.0.0"),
        *("10.0.0.1", "172.16.0.1", "192.168.0.1", "100.64.0.1", "169.254.1.1", "198.18.0.1", "192.0.0.8"),
        *("224.0.0.1", "240.0.0.1", "255.255.255.255"),
        *("[::1]", "[::]", "[fc00::1]", "[fe80::1]", "[fec0::1]", "[ff0e::1]"),
        *("[::ffff:127.0.0.1]", "[::ffff:a00:1]", "[::127.0.0.1]", "[64:ff9b::a00:1]", "[2002:a00:1::]"),
    ],
)
def test_addresses_that_are_not_public_are_refused_however_they_are_spelled(network, host):
    with pytest.raises(guard.Refused, match="PULSVAULT_ALLOWED_NETWORKS"):
        http.request("GET", f"https://{host}/")
    assert network.connected == []


def test_the_address_that_was_vetted_is_the_one_connected_to(network):
    network.answers += [[PUBLIC], ["10.0.0.1"]]
    with pytest.raises(Unreachable):
        http.request("GET", "https://rebinding.test/")
    with pytest.raises(guard.Refused):
        http.request("GET", "https://rebinding.test/")
    assert network.connected == [PUBLIC]


def test_of_mixed_answers_each_public_one_is_tried(network):
    network.answers.append(["10.0.0.1", OTHER_PUBLIC, "::1", PUBLIC])
    with pytest.raises(Unreachable, match="refused"):
        http.request("GET", "https://mixed.test/")
    assert network.connected == [OTHER_PUBLIC, PUBLIC]


def test_plain_http_reaches_only_allowed_networks(network):
    network.answers.append([PUBLIC])
    with pytest.raises(guard.Refused, match="Use https"):
        http.request("POST", "http://public.test/")
    assert network.connected == []


def test_an_allowed_network_covers_its_mapped_spelling(network, settings):
    settings.ALLOWED_NETWORKS = [ipaddress.ip_network("10.0.0.0/8")]
    assert guard.vet(["::ffff:10.1.2.3", "192.168.0.1"], cleartext=True) == ["::ffff:10.1.2.3"]


@pytest.mark.parametrize("url", ["http://example.com/hook", "https://127.0.0.1/hook", "https://[::1]/hook"])
def test_what_is_plain_to_see_is_refused_on_save(admin, network, url):
    refusal = admin.post("/destinations", {"name": "D", "kind": "slack", "config": {"url": url}}, 422)
    assert "PULSVAULT_ALLOWED_NETWORKS" in refusal["detail"]


def test_the_deadline_covers_a_resolver_that_hangs(network, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: released.wait(30) and [])
    with short_deadline(), pytest.raises(Unreachable, match="in time"):
        http.request("GET", "https://slow.test/")
    released.set()


def test_idle_connections_are_closed(server, monkeypatch):
    def open_to_it():
        connections = psutil.Process().net_connections()
        return sum(bool(each.raddr) and each.raddr.port == listener.server_port for each in connections)

    listener = server()
    http.request("GET", listener.url)
    http.close_idle_connections()
    assert open_to_it() == 1
    monkeypatch.setattr(http, "MAX_IDLE_SECONDS", 0)
    http.close_idle_connections()
    assert open_to_it() == 0


def test_an_answer_is_read_up_to_a_cap(server):
    answer = http.request("GET", server(reply(200, b"x" * 5_000_000)).url)
    assert (len(answer.body), answer.cut_off) == (http.MAX_ANSWER_BYTES, True)


def test_a_body_shorter_than_declared_is_no_answer(server):
    def cut_short(handler):
        reply(200, "abc", {"Content-Length": 10})(handler)
        handler.close_connection = True

    with pytest.raises(Unreachable):
        http.request("GET", server(cut_short).url)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_refusal_that_comes_before_a_large_body_is_sent_is_heard(server_tls, ca, scheme):
    def refuse():
        plain, _ = listener.accept()
        with server_tls.wrap_socket(plain, server_side=True) if scheme == "https" else plain as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or closing would discard the answer
            connection.recv(500)
            connection.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, daemon=True).start()
        url, pem = f"{scheme}://127.0.0.1:{listener.getsockname()[1]}", ca.cert_pem.bytes().decode()
        assert http.request("POST", url, body=b"x" * 9_000_000, ca_certificate=pem).status == 413


def test_the_deadline_holds_over_tls_and_on_a_kept_connection(server, ca):
    listener, pem = server(drip_body, ca=ca), ca.cert_pem.bytes().decode()
    ports = []
    listener.script = [lambda handler: ports.append(handler.client_address) or reply()(handler)] * 2
    for _ in range(2):
        http.request("GET", listener.url, ca_certificate=pem)
    assert ports[0] == ports[1]
    with short_deadline(), pytest.raises(Unreachable, match="in time"):
        http.request("GET", listener.url, ca_certificate=pem)


def test_a_certificate_for_another_host_is_refused(server, ca):
    listener = server(ca=ca, host="127.0.0.2")
    ca.issue_cert("other.test").configure_cert(listener.socket.context)
    with pytest.raises(Unreachable, match="for another host"):
        http.request("GET", listener.url, ca_certificate=ca.cert_pem.bytes().decode())


@pytest.fixture
def proxy(server, monkeypatch, settings):
    """A CONNECT proxy outside the allowed network, which tunnels to loopback."""

    def tunnel(handler):
        host, port = handler.path.split(":")
        with socket.create_connection((host, int(port))) as upstream:
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {upstream: handler.connection, handler.connection: upstream}
            while (ready := select.select(list(other), [], [], 5)[0]) and (data := ready[0].recv(65536)):
                other[ready[0]].sendall(data)
        handler.close_connection = True

    proxy = server(tunnel, host="127.0.0.9")
    settings.ALLOWED_NETWORKS = [ipaddress.ip_network("127.0.0.2/31")]
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.3")
    return proxy


def test_the_operators_proxy_is_exempt_but_what_lies_behind_it_is_not(proxy, server, ca):
    pem = ca.cert_pem.bytes().decode()
    proxied, direct, forbidden = (server(ca=ca, host=f"127.0.0.{number}") for number in (2, 3, 4))
    assert [http.request("GET", each.url, ca_certificate=pem).status for each in (proxied, direct)] == [200, 200]
    with pytest.raises(guard.Refused):
        http.request("GET", forbidden.url, ca_certificate=pem)
    assert [request.path for request in proxy.requests] == [proxied.url.removeprefix("https://")]
