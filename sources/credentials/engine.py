"""The one check that every HTTP provider runs: a call, rules for its answer, and where its expiry is."""

from abc import abstractmethod
from contextlib import suppress
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from pulsvault.config import BaseUrl, CaCertificate, Mark
from pulsvault.links import origin
from pulsvault.outbound.failures import Unreachable
from pulsvault.outbound.guard import Refused
from pulsvault.outbound.http import Answer
from sources.check import Finding, Outcome
from sources.credentials.answers import A_WEB_PAGE, BY_A_PROXY, UNRECOGNISED, inconclusive, interference, is_page
from sources.credentials.calls import Call, bearer
from sources.credentials.expiry import Expiry
from sources.credentials.provider import OrBlank, Provider
from sources.credentials.rules import ABOUT_THE_CALLER, BILLING, Rule, is_json, says, unclear


def _is_a_proxys_challenge(answer: Answer) -> bool:
    return not is_json(answer) and "proxy" in answer.headers.get("WWW-Authenticate", "").lower()


# Read before a provider's own rules, since these come with the status of a rejection or a missing scope.
_NOT_ABOUT_THE_KEY = (
    *ABOUT_THE_CALLER,
    unclear(401, _is_a_proxys_challenge, why=BY_A_PROXY),
    unclear(402, why=BILLING),
)
_UNSIGNED_REFUSAL = unclear(401, why="The refusal does not look like {provider}'s own, so it may be a proxy's")
_OUT_OF_CREDIT = unclear(429, says("insufficient_quota"), why=BILLING)


def _without_query(url: str) -> str:
    if "?" in url or "#" in url:
        raise ValueError("Leave out the ? or # and what follows it.")
    return url


ServiceUrl = Annotated[BaseUrl, AfterValidator(_without_query)]
OptionalServiceUrl = Annotated[ServiceUrl, OrBlank]


class Api(Provider):
    rules: ClassVar[tuple[Rule, ...]]

    ca_certificate: CaCertificate = ""

    @abstractmethod
    def call(self) -> Call: ...

    def expiry(self, answer: Answer) -> Expiry:
        """What the answer itself tells."""
        return Expiry()

    def look_up_expiry(self, answer: Answer) -> Expiry:
        """For a provider that tells only in a second call, which is made once the key was accepted."""
        return Expiry()

    def is_direct(self) -> bool:
        """Whether a certificate proves that the provider itself answers."""
        return False

    def send(self, call: Call) -> Answer:
        return call.send(self.ca_certificate)

    def verify(self) -> Finding:
        answer = self.send(self.call())
        finding = self._judge(answer)
        if finding.outcome != Outcome.INCONCLUSIVE:
            finding = self.expiry(answer).added_to(finding)
        if finding.outcome == Outcome.OK:
            with suppress(Refused, Unreachable):  # the verdict stands without a date
                finding = self.look_up_expiry(answer).added_to(finding)
        return finding

    def _judge(self, answer: Answer) -> Finding:
        if _OUT_OF_CREDIT.fits(answer):
            return self._finding(_OUT_OF_CREDIT, answer)
        if reason := interference(answer):
            return inconclusive(reason, answer)
        if is_page(answer):
            return inconclusive(A_WEB_PAGE, answer)
        for rule in (*_NOT_ABOUT_THE_KEY, *self.rules, _UNSIGNED_REFUSAL):
            if rule.fits(answer) and (not rule.only_if_direct or self.is_direct()):
                return self._finding(rule, answer)
        return inconclusive(UNRECOGNISED, answer)

    def _finding(self, rule: Rule, answer: Answer) -> Finding:
        reason = rule.reason.format(provider=self.label)
        if rule.outcome == Outcome.INCONCLUSIVE:
            return inconclusive(reason, answer)
        error = answer.status_line if rule.outcome == Outcome.FAILED else ""
        return Finding(rule.outcome, reason, error, only_if_it_worked=rule.only_if_it_worked)


class Service(Api):
    """An API with an address of its own. Unless told otherwise, it gets a GET of `path` with a bearer token."""

    home: ClassVar[str]
    path: ClassVar[str]
    domains: ClassVar[tuple[str, ...]] = ()  # the provider's own, each with a leading dot

    base_url: Annotated[
        OptionalServiceUrl,
        Field(title="Base URL", description="Only for a self-hosted, regional or proxied service."),
        Mark.ADVANCED,
    ] = ""

    def usual_address(self) -> str:
        return self.home

    def target(self) -> str:
        return origin(self.base_url or self.usual_address())

    def is_direct(self) -> bool:
        address = urlsplit(self.target())
        return address.scheme == "https" and f".{address.hostname}".endswith(self.domains) and not self.ca_certificate

    def url(self, path: str, *, usually_at: str = "") -> str:
        """`base_url` replaces every host. People copy it with the start of the path, such as /v1, already on it."""
        base = self.base_url or usually_at or self.usual_address()
        typed = urlsplit(base).path
        shared = next((typed[at:] for at in range(len(typed)) if path.startswith(f"{typed[at:]}/")), "")
        return base + path.removeprefix(shared)

    def headers(self) -> dict[str, str]:
        return {"Authorization": bearer(self.secret)}

    def call(self) -> Call:
        return self.get(self.path)

    def get(self, path: str) -> Call:
        return Call(self.url(path), self.headers())
