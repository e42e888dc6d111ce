"""One SMTP login. No mail is sent."""

import smtplib
import socket
from base64 import b64encode
from contextlib import closing, suppress
from typing import Annotated, Any
from urllib.parse import SplitResult

from pydantic import Field

from pulsvault.config import Mark, Port
from sources.check import Finding
from sources.credentials.logins.login import BUSY, NO_TLS, Login, Protection, undecided

IMPLICIT_TLS_PORTS = (465, 2465)


class _Session(smtplib.SMTP):
    def __init__(self, connection: socket.socket, host: str) -> None:
        self._guarded, address = connection, connection.getsockname()[0]
        super().__init__(host, local_hostname=f"[IPv6:{address}]" if ":" in address else f"[{address}]")

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        return self._guarded


def _encoded(text: str) -> str:
    return b64encode(text.encode()).decode()


class Smtp(Login):
    label, scheme = "SMTP", r"smtps?"

    port: Port = 587
    implicit_tls: Annotated[
        bool,
        Field(title="TLS from the start", description="Instead of STARTTLS. Ports 465 and 2465 need no tick."),
        Mark.ENDPOINT,
        Mark.ADVANCED,
    ] = False

    @classmethod
    def from_url(cls, url: SplitResult) -> dict[str, Any]:
        implicit = {"implicit_tls": True, "port": url.port or 465} if url.scheme == "smtps" else {}
        return super().from_url(url) | implicit

    def log_in(self, connection: socket.socket, protection: Protection) -> Finding:
        context, needs_tls = self.tls_context(protection), protection is not Protection.NONE
        if needs_tls and (self.implicit_tls or self.port in IMPLICIT_TLS_PORTS):
            connection, needs_tls = context.wrap_socket(connection, server_hostname=self.host), False
        try:
            with connection, closing(_Session(connection, self.host)) as session:
                session.ehlo_or_helo_if_needed()
                if needs_tls and session.has_extn("starttls"):
                    session.starttls(context=context)
                    session.ehlo_or_helo_if_needed()
                elif needs_tls and protection is Protection.VERIFIED:
                    return undecided(NO_TLS)
                finding = self._authenticate(session)
                with suppress(OSError):
                    session.quit()
                return finding
        except smtplib.SMTPResponseException as refusal:
            return undecided("The server refused the connection", f"SMTP {refusal.smtp_code}")

    def _authenticate(self, session: smtplib.SMTP) -> Finding:
        # Not smtplib's login(), which tries three mechanisms in turn and takes only ASCII.
        offered = session.esmtp_features.get("auth", "").upper().split()
        if "PLAIN" in offered:
            steps = ["AUTH PLAIN " + _encoded(f"\0{self.username}\0{self.secret}")]
        elif "LOGIN" in offered:
            steps = ["AUTH LOGIN", _encoded(self.username), _encoded(self.secret)]
        else:
            return undecided("The server offers neither PLAIN nor LOGIN on this connection")
        for step in steps:
            code, _ = session.docmd(step)
            if code != 334:
                break
        if code == 235:
            return self.accepted()
        if code == 535:
            return self.rejected("SMTP 535")
        return undecided(BUSY, f"SMTP {code}") if 400 <= code < 500 else undecided(error=f"SMTP {code}")
