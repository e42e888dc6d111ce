"""A real SMTP server on loopback."""

import email
import email.policy

from aiosmtpd.controller import Controller

from tests.support.http import free_port


class Mailbox:
    """Keeps what it accepts. `refuse` maps an address to the answer that its RCPT gets."""

    def __init__(self, **options):
        self.mails, self.refuse, self.envelopes = [], {}, []
        self.on_data = None  # a coroutine that gives the answer to DATA instead
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.controller = Controller(
            self, "127.0.0.1", self.port, server_hostname="localhost", ready_timeout=30, **options
        )

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *args):
        self.controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refuse:
            return self.refuse[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.on_data and (answer := await self.on_data(server, envelope)):
            return answer
        self.envelopes.append(envelope.rcpt_tos)
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def subjects(self):
        return [mail["Subject"] for mail in self.mails]
