"""Django's SMTP backend, on sockets that keep the total deadline."""

import smtplib
import socket
import ssl

from django.core.mail.backends import smtp

from pulsvault.outbound import guard
from pulsvault.outbound.deadline import tls_context


class _SMTP(smtplib.SMTP):
    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        return guard.connect_to_own(host, port)


class _SMTPOverTLS(smtplib.SMTP_SSL, _SMTP):
    """SMTP_SSL wraps the socket that the next class in line connects."""


class EmailBackend(smtp.EmailBackend):
    @property
    def connection_class(self) -> type[smtplib.SMTP]:
        return _SMTPOverTLS if self.use_ssl else _SMTP

    @property
    def ssl_context(self) -> ssl.SSLContext:
        return tls_context("")
