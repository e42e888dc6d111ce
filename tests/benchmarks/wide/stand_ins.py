"""Everything that the installation checks or notifies, on loopback."""

import socketserver
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import dns.message
import dns.rrset
import trustme

from tests.sources.instant.stand_ins import ALL, Issues
from tests.support.http import Server, reply
from tests.support.smtp import Mailbox


class _Resolver(socketserver.BaseRequestHandler):
    def handle(self):
        query = dns.message.from_wire(self.request[0])
        response = dns.message.make_response(query)
        response.answer.append(dns.rrset.from_text(query.question[0].name, 60, "IN", "A", "127.0.0.1"))
        self.request[1].sendto(response.to_wire(), self.client_address)


def _receive(handler):
    reply(*((410, "gone") if handler.path == "/gone" else (200, "ok")))(handler)


class StandIns(ExitStack):
    def __enter__(self):
        self.refusing, self.ca = False, trustme.CA()
        self.site = self.enter_context(Server(self._answer))
        self.tls_site = self.enter_context(Server(ca=self.ca))
        self.receiver = self.enter_context(Server(_receive))
        self.mailbox = self.enter_context(Mailbox())
        self.providers = {kind.definition: self.enter_context(kind()) for kind in ALL}
        self.code_host = self.providers[Issues.definition]
        self.resolver = self.enter_context(socketserver.UDPServer(("127.0.0.1", 0), _Resolver))
        threading.Thread(target=self.resolver.serve_forever, args=[0.1], daemon=True).start()
        self.callback(self.resolver.shutdown)
        return self

    def _answer(self, handler):
        reply(*((401, {"error": "invalid key"}) if self.refusing else (200, {"account": 1})))(handler)

    def checked(self, name, components=()):
        """What to post for a source of that type."""
        config = {
            "credential": {"url": self.site.url, "secret": "sk-good"},
            "http": {"url": self.site.url},
            "ssl": {"host": self.tls_site.url, "ca_certificate": self.ca.cert_pem.bytes().decode()},
            "tcp": {"host": "127.0.0.1", "port": urlsplit(self.site.url).port},
            "dns": {"name": "shop.test", "resolver": f"127.0.0.1:{self.resolver.server_address[1]}"},
            "composite": {"components": components},
            "heartbeat": {"period_seconds": 86400},
        }[name]
        kind, provider = ("credential", "http") if name == "credential" else ("monitor", name)
        return {"kind": kind, "provider": provider, "config": config}
