"""Chat and text messages."""

from typing import Annotated
from urllib.parse import quote

from django.conf import settings
from pydantic import Field

from sources.credentials.calls import Call, basic, post_form
from sources.credentials.engine import Service
from sources.credentials.provider import Username
from sources.credentials.rules import equals, has, rejected, unclear, valid


class Slack(Service):
    label = "Slack"
    home = "https://slack.com"
    prefix = r"(xoxe\.)?xox[bp]-"
    rules = (
        valid(200, equals("ok", True)),
        rejected(200, equals("error", "token_revoked", "token_expired", "account_inactive")),
        rejected(200, equals("error", "invalid_auth"), why="Slack rejected the key, or its use from this IP address"),
        unclear(200, equals("ok", False), why="Slack answered with an error that is not about the key"),
    )

    def call(self) -> Call:
        return post_form(self.url("/api/auth.test"), {}, **self.headers())


class Discord(Service):
    label = "Discord"
    home, path = "https://discord.com", "/api/v10/users/@me"
    prefix = r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}$"
    rules = (valid(200, has("id")), rejected(401, has("code"), has("message")))

    def headers(self) -> dict[str, str]:
        # Discord's firewall wants a User-Agent of this form.
        agent = f"DiscordBot ({settings.PUBLIC_ORIGIN}, 1) PulsVault"
        return {"Authorization": f"Bot {self.secret.removeprefix('Bot ')}", "User-Agent": agent}


class Telegram(Service):
    label = "Telegram"
    home = "https://api.telegram.org"
    prefix = r"\d{6,12}:[\w-]{35}$"
    rules = (
        valid(200, equals("ok", True)),
        rejected(401, equals("ok", False)),
        unclear(404, equals("ok", False), why="Telegram does not take this for a bot token"),
    )

    def call(self) -> Call:
        return Call(self.url(f"/bot{quote(self.secret.removeprefix('bot'), safe=':')}/getMe"), {})


class Twilio(Service):
    label = "Twilio"
    home, path = "https://verify.twilio.com", "/v2/Services?PageSize=1"
    shape, variable = r"[A-Za-z0-9]{32}", r"TWILIO_(AUTH_TOKEN|API_(KEY_)?SECRET)"
    username_shape = r"(AC|SK)[0-9a-f]{32}"
    rules = (
        valid(200, has("services")),
        rejected(401, equals("code", 20003)),
        unclear((401, 403), equals("code", 70051), why="Twilio answers restricted and suspended keys alike"),
    )

    username: Annotated[Username, Field(title="SID", description="The account's (AC…) or the API key's (SK…).")]

    def headers(self) -> dict[str, str]:
        return {"Authorization": basic(self.username, self.secret)}
