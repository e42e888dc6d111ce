"""The general credential check: send the secret to any URL, and read the status."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlencode, urlsplit

from django.db.models import TextChoices
from pydantic import AfterValidator, Field, StringConstraints

from pulsvault.config import CaCertificate, Mark, Url
from pulsvault.inputs import OptionalName, TypedList, matching
from pulsvault.links import origin
from pulsvault.outbound import http
from sources.check import Finding, Outcome
from sources.credentials.answers import A_WEB_PAGE, NEVER_A_VERDICT, UNRECOGNISED, inconclusive, interference, is_page
from sources.credentials.calls import Call, basic, bearer
from sources.credentials.provider import AsText, Provider
from sources.credentials.rules import ABOUT_THE_CALLER


class Placement(TextChoices):
    BEARER = "bearer", "As a bearer token"
    HEADER = "header", "In a header"
    BASIC = "basic", "As the basic-auth password"
    QUERY = "query", "In a query parameter"


def _verdicts(statuses: list[int]) -> list[int]:
    if unusable := NEVER_A_VERDICT.intersection(statuses):
        raise ValueError(f"{min(unusable)} says nothing about a key, so it is always inconclusive.")
    return statuses


Statuses = Annotated[
    list[Annotated[int, Field(ge=100, le=599)]],
    Field(max_length=50),
    TypedList,
    AfterValidator(_verdicts),
    Mark.ADVANCED,
]


class HttpCredential(Provider):
    label = "Any HTTP API"

    url: Annotated[Url, Field(title="URL", description="A read-only address that answers 401 without a valid key.")]
    method: Annotated[Literal["GET", "HEAD", "POST"], Mark.ADVANCED] = "GET"
    placement: Annotated[Placement, AsText, Field(title="Send the secret"), Mark.ADVANCED] = Placement.BEARER
    name: Annotated[
        str,
        StringConstraints(max_length=100),
        AfterValidator(matching(r"[\w.-]*", "Use letters, digits, dots, hyphens and underscores.")),
        Field(title="Header or parameter name", description="Blank means X-API-Key, or api_key in a query."),
        Mark.ADVANCED,
    ] = ""
    username: Annotated[OptionalName, Field(title="Basic-auth user name"), Mark.ADVANCED] = ""
    valid_statuses: Annotated[Statuses, Field(description="Blank means any 2xx.")] = []
    rejected_statuses: Annotated[Statuses, Field(min_length=1)] = [401]
    valid_text: Annotated[
        OptionalName,
        Field(title="Text in a valid answer", description="A web page counts as valid only if it has this."),
        Mark.ADVANCED,
    ] = ""
    rejected_text: Annotated[
        OptionalName,
        Field(title="Text in a rejection", description="A web page counts as a rejection if it has this."),
        Mark.ADVANCED,
    ] = ""
    ca_certificate: CaCertificate = ""

    @classmethod
    def may_be_a_password(cls, given: dict[str, Any]) -> bool:
        return given.get("placement") == Placement.BASIC

    def target(self) -> str:
        return origin(self.url)

    def verify(self) -> Finding:
        answer = self._ask()
        host = urlsplit(self.url).hostname
        if reason := interference(answer):
            return inconclusive(reason, answer)
        if answer.status in self.rejected_statuses:
            if rule := next((rule for rule in ABOUT_THE_CALLER if rule.fits(answer)), None):
                return inconclusive(rule.reason.format(provider=host), answer)
            if not self._is_about_the_key(answer):
                return inconclusive("The refusal was a web page, which may be a firewall's or a gateway's", answer)
            return Finding(Outcome.FAILED, f"{host} rejected the key", answer.status_line)
        if answer.status in (self.valid_statuses or range(200, 300)):
            if self.valid_text.encode() not in answer.body:
                return inconclusive("The answer lacks the expected text", answer)
            # Sign-in pages and captive portals answer 200 to anything.
            if is_page(answer, self.method) and not self.valid_text:
                return inconclusive(A_WEB_PAGE, answer)
            return Finding(Outcome.OK, f"{host} accepted the key")
        return inconclusive(UNRECOGNISED, answer)

    def _is_about_the_key(self, refusal: http.Answer) -> bool:
        if not is_page(refusal, self.method):
            return True
        if self.rejected_text and self.rejected_text.encode() in refusal.body:
            return True
        challenges = re.sub(r'"[^"]*"', "", refusal.headers.get("WWW-Authenticate", ""))
        schemes = re.findall(r"(?:^|,)\s*(basic|bearer)(?=\s|,|$)", challenges.lower())
        return refusal.status == 401 and self.placement in schemes

    def _ask(self) -> http.Answer:
        url = urlsplit(self.url)
        headers: dict[str, str] = {"Accept": "application/json, */*;q=0.5"}
        match self.placement:
            case Placement.BEARER:
                headers["Authorization"] = bearer(self.secret)
            case Placement.HEADER:
                headers[self.name or "X-API-Key"] = self.secret
            case Placement.BASIC:
                headers["Authorization"] = basic(self.username, self.secret)
            case Placement.QUERY:
                parameter = urlencode({self.name or "api_key": self.secret})
                url = url._replace(query=f"{url.query}&{parameter}" if url.query else parameter)
        return Call(url.geturl(), headers, self.method).send(self.ca_certificate)
