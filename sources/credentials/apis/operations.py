"""Monitoring and on-call services."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from pulsvault.config import Mark
from pulsvault.inputs import any_case
from pulsvault.outbound.http import Answer
from sources.credentials.calls import Call
from sources.credentials.engine import Service
from sources.credentials.provider import OptionalSecret
from sources.credentials.rules import equals, from_its_own_host, has, is_json, rejected, unclear, unscoped, valid

DatadogSite = Literal[
    "datadoghq.com",
    "us3.datadoghq.com",
    "us5.datadoghq.com",
    "datadoghq.eu",
    "uk1.datadoghq.com",
    "ap1.datadoghq.com",
    "ap2.datadoghq.com",
    "ddog-gov.com",
    "us2.ddog-gov.com",
]


class Datadog(Service):
    label = "Datadog"
    shape, variable = r"[0-9a-f]{32}", r"(DD|DATADOG)_API_KEY"
    rules = (valid(200, equals("valid", True)), valid(200, equals("status", "ok")), rejected((401, 403), has("errors")))

    site: Annotated[
        DatadogSite, BeforeValidator(any_case), Field(description="A key works on its own site only."), Mark.ENDPOINT
    ] = "datadoghq.com"
    application_key: Annotated[
        OptionalSecret, Field(description="To check it together with the API key."), Mark.ADVANCED
    ] = ""

    def usual_address(self) -> str:
        return f"https://api.{self.site}"

    def call(self) -> Call:
        if self.application_key:
            both = {"DD-API-KEY": self.secret, "DD-APPLICATION-KEY": self.application_key}
            return Call(self.url("/api/v2/validate_keys"), both)
        return Call(self.url("/api/v1/validate"), {"DD-API-KEY": self.secret})


class PagerDuty(Service):
    label = "PagerDuty"
    home, path = "https://api.pagerduty.com", "/abilities"
    domains = (".pagerduty.com",)
    # Routing keys are longer, and have no harmless check.
    prefix, shape, variable = r"u\+[\w+-]{18}$", r"[\w+-]{20}", r"(PAGERDUTY|PD)_(API_)?(TOKEN|KEY)"
    rules = (
        valid(200, has("abilities")),
        unscoped(403, has("error.code")),
        rejected(401, has("error.message")),
        from_its_own_host(rejected(401)),
    )

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Token token={self.secret}", "Accept": "application/vnd.pagerduty+json;version=2"}


def _is_empty(answer: Answer) -> bool:
    return not answer.body and "html" not in answer.headers.get("Content-Type", "")


class Sentry(Service):
    label = "Sentry"
    home, path = "https://sentry.io", "/api/0/auth/validate/"
    prefix, shape, variable = r"sntry[us]_", r"[0-9a-f]{64}", "SENTRY_AUTH_TOKEN"
    rules = (
        valid(200, _is_empty),
        rejected(401, has("detail")),
        unclear(403, is_json, why="Sentry does not take this for a token"),
    )
