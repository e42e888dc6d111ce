"""Email through the operator's SMTP server, one recipient at a time."""

import smtplib
from contextlib import suppress
from email.utils import parseaddr
from typing import Annotated, Any

from django.conf import settings
from django.core.mail import EmailMultiAlternatives, get_connection
from django.template.loader import render_to_string
from django.utils.crypto import salted_hmac
from django.utils.encoding import punycode

from channels.addresses import AddressList
from channels.kind import Kind, Pace
from channels.message import COLOURS, Message, Phase, fit
from channels.outcome import Outcome, Verdict
from pulsvault.config import Mark
from pulsvault.outbound.deadline import DEFAULT_SECONDS, remaining
from pulsvault.outbound.failures import describe
from pulsvault.wording import counted

NOT_SET_UP = "Email is not set up on this server: set PULSVAULT_EMAIL_URL."
TOO_MANY_RECIPIENTS = 552
SMTP_SETTINGS = [
    *(f"EMAIL_{name}" for name in ("HOST", "PORT", "HOST_USER", "HOST_PASSWORD", "USE_TLS", "USE_SSL")),
    "DEFAULT_FROM_EMAIL",
]


def _opaque(text: str) -> str:
    return salted_hmac("recipient", text, algorithm="sha256").hexdigest()[:16]


def _compose(message: Message) -> EmailMultiAlternatives:
    domain = punycode(parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2])
    thread_id = f"<{message.thread}@{domain}>"
    headers = {
        "Message-ID": thread_id if message.phase == Phase.OPENS else f"<{message.id}@{domain}>",
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "All",
    }
    if message.phase in (Phase.CONTINUES, Phase.CLOSES):
        headers |= {"In-Reply-To": thread_id, "References": thread_id}
    facts = [(label, "\n".join(fit(line, 2000) for line in text.splitlines())) for label, text in message.facts]
    text = "".join(f"{label}: {text}\n" for label, text in facts)
    text += f"\n{message.link_label}: {message.url}\n"
    if message.unsubscribe_url:
        text += f"\nUnsubscribe: {message.unsubscribe_url}\n"
        headers["List-Unsubscribe"] = f"<{message.unsubscribe_url}>"
        headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"  # RFC 8058
    # Threading by subject ignores a leading [tag] (RFC 5256), so the state goes there.
    subject = f"[{message.headline}] {fit(message.subject, 200)}"
    mail = EmailMultiAlternatives(subject, text, headers=headers)
    context = {"message": message, "facts": facts, "colour": f"#{COLOURS[message.tone]:06x}"}
    mail.attach_alternative(render_to_string("channels/email.html", context), "text/html")
    return mail


def _refusal(code: int, what: str, *, temporary: bool = False) -> Outcome:
    verdict = Verdict.PERMANENT if code >= 500 and not temporary else Verdict.TEMPORARY
    return Outcome(verdict, f"The mail server refused {what} (SMTP {code})")


def server_failure(error: OSError) -> Outcome:
    """What went wrong for all the recipients that are left."""
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return _refusal(error.smtp_code, "the login in PULSVAULT_EMAIL_URL")
    if isinstance(error, smtplib.SMTPSenderRefused):
        return _refusal(error.smtp_code, "the sender in PULSVAULT_EMAIL_FROM")
    if isinstance(error, smtplib.SMTPResponseException):
        return _refusal(error.smtp_code, "the connection")
    if isinstance(error, smtplib.SMTPNotSupportedError):
        return Outcome(Verdict.PERMANENT, "The mail server lacks the TLS or login that PULSVAULT_EMAIL_URL asks for")
    return Outcome(Verdict.TEMPORARY, f"Mail server: {describe(error)}")


def _send_one(connection: Any, mail: EmailMultiAlternatives, number: int) -> Outcome | None:
    """Gives the refusal, if there is one. Recipients are named by their place in the list."""
    try:
        connection.send_messages([mail])
    except smtplib.SMTPRecipientsRefused as refusal:
        code = next(iter(refusal.recipients.values()))[0]
        return _refusal(code, f"recipient {number}", temporary=code == TOO_MANY_RECIPIENTS)
    except smtplib.SMTPDataError as refusal:
        return _refusal(refusal.smtp_code, f"the message to recipient {number}")
    except ValueError:
        return Outcome(Verdict.PERMANENT, f"The address of recipient {number} cannot be written in a mail")
    return None


class Email(Kind):
    label = "Email"
    pace = Pace(seconds=1, burst=10)
    can_be_typed_into_route = True

    addresses: Annotated[AddressList, Mark.RECIPIENT, Mark.MULTILINE]

    def summary(self) -> str:
        return counted(len(self.addresses), "recipient")

    def test_identity(self) -> str:
        server = [getattr(settings, name) for name in SMTP_SETTINGS]
        return _opaque(repr([sorted(self.addresses), server]))

    def send(self, message: Message) -> Outcome:
        if not settings.EMAIL_HOST:
            return Outcome(Verdict.PERMANENT, NOT_SET_UP)
        reached, problems = list(message.already_reached), []
        mail, connection = _compose(message), get_connection()
        try:
            connection.open()
            for number, address in enumerate(self.addresses, start=1):
                if _opaque(address) in reached:
                    continue
                # Stopping between two mails is safe; being cut off inside one could send it twice.
                if len(reached) > len(message.already_reached) and remaining() < DEFAULT_SECONDS / 2:
                    problems.append(Outcome(Verdict.THROTTLED, "The mail server is slow, so the rest follow", 0))
                    break
                mail.to = [address]
                if refusal := _send_one(connection, mail, number):
                    problems.append(refusal)
                else:
                    reached.append(_opaque(address))
        except OSError as error:
            problems.append(server_failure(error))
        finally:
            with suppress(OSError):
                connection.close()
        return self._outcome(reached, problems)

    def _outcome(self, reached: list[str], problems: list[Outcome]) -> Outcome:
        if not problems:
            return Outcome(Verdict.DELIVERED, reached=reached)
        hopeful = next((each for each in reversed(problems) if each.verdict is not Verdict.PERMANENT), problems[0])
        error = ". ".join(problem.error for problem in problems[-3:])
        if count := sum(_opaque(address) in reached for address in self.addresses):
            error = f"Reached {count} of {len(self.addresses)} recipients. {error}"
        return Outcome(hopeful.verdict, error, hopeful.pause_seconds, reached)


KIND = Email
