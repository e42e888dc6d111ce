"""Mail services."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from pulsvault.inputs import any_case
from sources.credentials.calls import Call, basic
from sources.credentials.engine import Service
from sources.credentials.rules import (
    BILLING,
    contains,
    equals,
    from_its_own_host,
    has,
    header,
    is_json,
    rejected,
    says,
    unclear,
    unscoped,
    valid,
)


class SendGrid(Service):
    label = "SendGrid"
    home, path = "https://api.sendgrid.com", "/v3/scopes"
    prefix = r"SG\.[\w-]+\.[\w-]"
    rules = (
        valid(200, has("scopes")),
        unclear(401, says("Maximum credits exceeded"), why=BILLING),
        rejected(401, has("errors.*.message")),
        unclear(403, is_json, why="Either the key lacks a scope or SendGrid blocks PulsVault's IP address"),
    )


class Mailgun(Service):
    label = "Mailgun"
    home, path = "https://api.mailgun.net", "/v3/domains?limit=1"
    domains = (".mailgun.net",)
    prefix = r"(key-[0-9a-z]{32}|[0-9a-f]{32}-[0-9a-f]{8}-[0-9a-f]{8})$"
    shape, variable = r"key-\w+", r"MAILGUN_(API_KEY|KEY|SECRET)"
    other_variable = "SIGNING|WEBHOOK"
    rules = (
        valid(200, has("items")),
        rejected(401, contains(r"\AForbidden\s*\Z")),
        rejected(401, says("Invalid private key")),
        rejected(401, header("WWW-Authenticate", 'realm="MG API"')),
        from_its_own_host(rejected(401)),
    )

    def headers(self) -> dict[str, str]:
        return {"Authorization": basic("api", self.secret)}


class Postmark(Service):
    label = "Postmark"
    home = "https://api.postmarkapp.com"
    shape, variable = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", r"POSTMARK_(SERVER_)?(API_)?(TOKEN|KEY)"
    rules = (valid(200, has("InactiveMails")), valid(200, has("Domains")), rejected(401, equals("ErrorCode", 10)))

    token_type: Annotated[Literal["server", "account"], BeforeValidator(any_case)] = "server"

    def headers(self) -> dict[str, str]:
        return {f"X-Postmark-{self.token_type.title()}-Token": self.secret}

    def call(self) -> Call:
        return self.get("/deliverystats" if self.token_type == "server" else "/domains?count=1&offset=0")


class Resend(Service):
    label = "Resend"
    home, path = "https://api.resend.com", "/domains"
    prefix, shape, variable = r"re_[A-Za-z0-9]{6,12}_[A-Za-z0-9]{16,}$", r"re_\w+", r"RESEND_(API_)?KEY"
    rules = (
        valid(200, has("data")),
        unscoped(401, equals("name", "restricted_api_key"), says("only send")),
        rejected((400, 401, 403), says("API key is (invalid|not active)|invalid[ _]API[ _]key")),
    )
