"""What `pulsvault doctor` says about email."""

import smtplib
from email.utils import parseaddr
from typing import Any

from django.conf import settings
from django.core.mail import get_connection
from django.core.mail.message import sanitize_address

from channels.kinds.email import server_failure
from channels.models import Destination
from pulsvault.operations.doctor import Finding, Level
from pulsvault.outbound.deadline import deadline

FIX = "Check that server, PULSVAULT_EMAIL_URL and PULSVAULT_EMAIL_FROM."


def _offer_sender() -> None:
    """Signs in and names the sender, as a mail would, and sends nothing."""
    sender = sanitize_address(parseaddr(settings.DEFAULT_FROM_EMAIL)[1], "utf-8")
    backend: Any = get_connection()
    with deadline(), backend:
        backend.connection.ehlo_or_helo_if_needed()
        code, words = backend.connection.mail(sender)
        if code != 250:
            raise smtplib.SMTPSenderRefused(code, words, sender)


def mail_server(*, database_works: bool) -> Finding:
    if not settings.EMAIL_HOST:
        if database_works and Destination.objects.filter(kind="email").exists():
            return Finding(Level.PROBLEM, "email", "Email destinations get nothing. Set PULSVAULT_EMAIL_URL.")
        return Finding(Level.NOTE, "email", "There is no mail server. To send email, set PULSVAULT_EMAIL_URL.")
    try:
        _offer_sender()
    except OSError as error:
        return Finding(Level.PROBLEM, "email", f"{server_failure(error).error}. {FIX}")
    return Finding(Level.OK, "email", f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT} accepts mail from this sender.")
