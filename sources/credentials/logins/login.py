"""What password logins share: where the server is, and how well the connection must be protected."""

import ipaddress
import re
import socket
import ssl
from abc import abstractmethod
from contextlib import suppress
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, ClassVar
from urllib.parse import SplitResult, unquote, urlsplit

from django.db.models import TextChoices
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from pulsvault.config import CaCertificate, Mark, Port, Secret
from pulsvault.errors import Invalid
from pulsvault.inputs import any_case, host_name
from pulsvault.links import host_and_port
from pulsvault.outbound import guard
from pulsvault.outbound.deadline import DeadlineSSLSocket, deadline, tls_context
from pulsvault.outbound.failures import Unreachable, describe
from sources.check import Finding, Outcome
from sources.credentials.answers import UNRECOGNISED
from sources.credentials.provider import AsText, Provider, Username, unwrapped

NO_TLS = "The server offers no TLS, so the password was not sent"
NOT_TESTED = "The server asks for no password, so this one was not tested"
BUSY = "The server is not taking logins just now"


class Tls(TextChoices):
    AUTO = "auto", "Verified, unless the host is in an allowed network"
    ALWAYS = "always", "Always verified"
    NEVER = "never", "Off (allowed networks only)"


class Protection(Enum):
    VERIFIED = auto()
    IF_OFFERED = auto()  # and unverified: private servers mostly have self-signed certificates
    NONE = auto()


def _host(text: str) -> str:
    if text.count(":") == 1:
        raise ValueError("Enter a host name or an IP address alone. The port has its own field.")
    host = host_name(text)
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host
    try:
        return guard.vet([host])[0]
    except guard.Refused as refusal:
        raise ValueError(str(refusal)) from None


@cache
def _unverified_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.sslsocket_class = DeadlineSSLSocket
    return context


class Login(Provider):
    locks_account = True
    scheme: ClassVar[str]  # a pattern for the scheme of its connection URLs

    secret: Annotated[Secret, Field(title="Password", description="Stored encrypted, and never shown again.")]
    host: Annotated[str, StringConstraints(max_length=253), AfterValidator(_host), Mark.ENDPOINT]
    port: Port
    username: Annotated[Username, Field(title="User name")]
    tls: Annotated[Tls, AsText, BeforeValidator(any_case), Field(title="TLS"), Mark.ENDPOINT, Mark.ADVANCED] = Tls.AUTO
    ca_certificate: CaCertificate = ""

    @classmethod
    def evidence(cls, secret: str, variable_name: str) -> int:
        return 2 * bool(re.match(rf"({cls.scheme})://[^/@:\s]*:[^/\s]+@", secret))

    @model_validator(mode="before")
    @classmethod
    def _take_url_apart(cls, given: Any) -> Any:
        """A connection URL in place of the password fills in the other settings."""
        text = unwrapped(str(given.get("secret", ""))) if isinstance(given, dict) else ""
        if not re.match(rf"({cls.scheme})://", text):
            return given
        if re.search(r"[/:@]\$\{[^{}]*\}([:@/?]|$)", text):
            raise Invalid(
                {"secret": "This URL has a ${...} placeholder, which is never expanded. Put its value there."}
            )
        with suppress(ValueError):
            url = urlsplit(text)
            # A later @ means that what was read as the host may be a part of the password.
            if url.password and url.hostname and "@" not in url.path + url.query + url.fragment:
                return given | {name: value for name, value in cls.from_url(url).items() if name in cls.model_fields}
        raise Invalid({"secret": "This URL lacks a password or host, or has a / ? # or @ that is not percent-encoded."})

    @classmethod
    def from_url(cls, url: SplitResult) -> dict[str, Any]:
        texts = {"secret": url.password, "username": url.username, "database": url.path[1:]}
        address = {"host": url.hostname, "port": url.port or cls.model_fields["port"].default}
        wants_tls = url.scheme in ("rediss", "smtps") or "sslmode=verify-" in url.query
        settings = {name: unquote(text or "") for name, text in texts.items()} | address
        return settings | ({"tls": Tls.ALWAYS} if wants_tls else {})

    def target(self) -> str:
        return host_and_port(self.host, self.port)

    @abstractmethod
    def log_in(self, connection: socket.socket, protection: Protection) -> Finding:
        """Makes one attempt, on this connection or to its address."""

    def verify(self) -> Finding:
        try:
            with deadline(), guard.connect(self.host, self.port, cleartext=self.tls == Tls.NEVER) as connection:
                return self.log_in(connection, self._protection(connection.getpeername()[0]))
        except OSError as error:
            raise Unreachable(describe(error)) from None

    def _protection(self, address: str) -> Protection:
        if self.tls == Tls.NEVER:
            return Protection.NONE
        if self.tls == Tls.AUTO and not self.ca_certificate:
            with suppress(guard.Refused):
                guard.vet([address], cleartext=True)
                return Protection.IF_OFFERED
        return Protection.VERIFIED

    def tls_context(self, protection: Protection) -> ssl.SSLContext:
        return tls_context(self.ca_certificate) if protection is Protection.VERIFIED else _unverified_context()

    def accepted(self, but: str = "") -> Finding:
        return Finding(Outcome.OK, f"{self.label} accepted the password" + (f", but {but}" if but else ""))

    def rejected(self, error: str) -> Finding:
        return Finding(Outcome.FAILED, f"{self.label} rejected the login", error)


def undecided(reason: str = UNRECOGNISED, error: str = "") -> Finding:
    return Finding(Outcome.INCONCLUSIVE, reason, error)
