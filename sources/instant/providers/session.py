"""Calls to a provider's API in an account's name."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urljoin

from pulsvault.links import origin
from pulsvault.outbound import http
from pulsvault.outbound.http import Answer
from sources.check import Outcome
from sources.credentials.answers import asked_pause, interference
from sources.credentials.calls import Call, bearer
from sources.credentials.engine import Service
from sources.credentials.rules import says
from sources.instant.problems import Cause, Problem

MAX_ANSWER_BYTES = 32 * 1024 * 1024  # a page of objects that each hold a long text
MOVED = (301, 307, 308)
_is_throttled = says(r"rate ?limit|quotaExceeded|dailyLimitExceeded")
_CAUSES = {
    401: (Cause.ACCOUNT, "The provider rejected the account"),
    403: (Cause.PERMISSION, "The account is not allowed to do this"),
    404: (Cause.RESOURCE, "It does not exist, or the account cannot see it"),
    410: (Cause.RESOURCE, "It no longer exists"),
}


@dataclass(frozen=True, repr=False)
class Login:
    account: Service
    token: str
    good_until: float


def problem_with(answer: Answer) -> Problem:
    pause = asked_pause(answer)
    if answer.status == 429 or (answer.status == 403 and (pause is not None or _is_throttled(answer))):
        return Problem(Cause.THROTTLED, f"The provider is limiting requests ({answer.status_line})", pause or 60)
    cause, text = _CAUSES.get(answer.status, (Cause.PROVIDER, "The provider refused the request"))
    if reason := interference(answer):
        cause, text = Cause.PROVIDER, reason
    return Problem(cause, f"{text} ({answer.status_line})", pause)


def accepted(answer: Answer) -> Any:
    """The JSON body of a successful answer."""
    if not 200 <= answer.status < 300:
        raise problem_with(answer)
    return answer.json


def exchange(account: Service, call: Call) -> Login:
    """Trades the account's secret for an access token."""
    answer = account.send(call)
    if answer.status == 200:
        lifetime = answer.number("expires_in") or 600
        return Login(account, str(answer.json["access_token"]), time.time() + lifetime * 0.9)
    if answer.status not in (400, 401):
        raise problem_with(answer)
    known = (rule.reason for rule in account.rules if rule.outcome != Outcome.OK and rule.fits(answer))
    reason = next(known, "{provider} gave the account no token").format(provider=account.label)
    raise Problem(Cause.ACCOUNT, f"{reason} ({answer.status_line})")


class Session:
    """Keeps its token for as long as that lasts. Several threads may share it."""

    def __init__(self, log_in: Callable[[], Login], home: str, headers: Mapping[str, str]) -> None:
        self._log_in, self._home, self._headers = log_in, home, headers
        self._login: Login | None = None

    def login(self) -> Login:
        login = self._login
        if login is None or login.good_until <= time.time():
            login = self._login = self._log_in()
        return login

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> Answer:
        def send(login: Login, url: str) -> Answer:
            own = {"Authorization": bearer(login.token), "Accept": "application/json"}
            typed = {} if body is None else {"Content-Type": "application/json"}
            return http.request(
                method,
                url,
                headers={**own, **typed, **self._headers, **(headers or {})},
                body=None if body is None else json.dumps(body).encode(),
                ca_certificate=login.account.ca_certificate,
                max_bytes=MAX_ANSWER_BYTES,
            )

        login = self.login()
        url = login.account.url(path, usually_at=self._home) + (f"?{urlencode(query)}" if query else "")
        answer = send(login, url)
        if answer.status == 401:
            self._login = None
            # Repeating a token that was rejected makes GitHub block its owner's other tokens.
            if (fresh := self.login()).token != login.token:
                login, answer = fresh, send(fresh, url)
        # A renamed repository answers from a new path. The token never goes to another host.
        # Compared as text, because URL parsers disagree on which host an address with a backslash names.
        if answer.status in MOVED:
            moved = urljoin(url, answer.headers.get("Location", ""))
            if moved.lower().startswith(f"{origin(url)}/"):
                answer = send(login, moved)
        return answer
