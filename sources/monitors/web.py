"""The `http` monitor."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import unquote, urljoin, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from pulsvault.config import CaCertificate, Mark, SecretUrl
from pulsvault.errors import Invalid
from pulsvault.inputs import Paragraph, TypedList, on_one_line, without_nul
from pulsvault.links import origin
from pulsvault.outbound import http
from sources.check import Finding, Outcome
from sources.credentials.calls import basic
from sources.monitors.assertions import Assertion
from sources.monitors.monitor import Monitor

MOST_REDIRECTS = 10
MAX_BODY_BYTES = 1_000_000
REDIRECTS = (301, 302, 303, 307, 308)
Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


def _lines(typed: object) -> object:
    """A list of lines may also be typed as text, and headers may be given as an object."""
    if isinstance(typed, dict):
        return [f"{name}: {value}" for name, value in typed.items()]
    return [line for line in typed.splitlines() if line.strip()] if isinstance(typed, str) else typed


def _header(line: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+ *:.*", line, re.ASCII):
        raise ValueError("Write each header on a line of its own, as Name: value.")
    return line


def _split(lines: list[str]) -> dict[str, str]:
    return {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


def _assertion(text: str) -> str:
    Assertion.parse(text)
    return text


Line = Annotated[str, StringConstraints(max_length=4000), AfterValidator(on_one_line)]
Headers = Annotated[
    list[Annotated[Line, AfterValidator(_header)]],
    Field(max_length=20),
    BeforeValidator(_lines),
    Mark.MULTILINE,
    Mark.ADVANCED,
]


class Web(Monitor):
    label = "HTTP"

    # Its query and login may be secrets, so only its target is ever shown.
    url: Annotated[SecretUrl, Field(title="URL")]
    body_contains: Annotated[Paragraph, Field(title="Text that the answer must have")] = ""
    body_lacks: Annotated[Paragraph, Field(title="Text that it must not have"), Mark.ADVANCED] = ""
    expected_statuses: Annotated[
        list[Annotated[int, Field(ge=200, le=599)]],
        Field(max_length=50, description="Blank means any 2xx. A redirect that is listed here is not followed."),
        TypedList,
        Mark.ADVANCED,
    ] = []
    expected_headers: Annotated[Headers, Field(description="Each as Name: text that its value must have.")] = []
    json_assertions: Annotated[
        list[Annotated[Line, StringConstraints(max_length=300), AfterValidator(_assertion)]],
        Field(
            max_length=20, title="JSON assertions", description="One to a line, as status = ok or queue.depth < 100."
        ),
        BeforeValidator(_lines),
        Mark.MULTILINE,
        Mark.ADVANCED,
    ] = []
    method: Annotated[Method, BeforeValidator(lambda text: str(text).strip().upper()), Mark.ADVANCED] = "GET"
    headers: Annotated[
        Headers, Field(title="Request headers", description="Each as Name: value. They are kept secret."), Mark.SECRET
    ] = []
    body: Annotated[
        str,
        StringConstraints(max_length=20_000),
        AfterValidator(without_nul),
        Field(title="Request body", description="It is kept secret."),
        Mark.SECRET,
        Mark.MULTILINE,
        Mark.ADVANCED,
    ] = ""
    ca_certificate: CaCertificate = ""

    @model_validator(mode="after")
    def _can_pass(self) -> Self:
        if self.method == "HEAD" and (self.body_contains or self.json_assertions):
            raise Invalid({"method": "The answer to HEAD has no body to look into."})
        return self

    def target(self) -> str:
        return origin(self.url) + urlsplit(self.url).path

    def cap_key(self) -> str:
        return origin(self.url)

    def host_shown(self) -> str:
        return origin(self.url).partition("://")[2]

    def sends_secrets(self) -> bool:
        url = urlsplit(self.url)
        return bool(self.headers or self.body or url.username or url.query)

    def probe(self) -> Finding:
        answer = self._follow()
        if answer.status not in (self.expected_statuses or range(200, 300)):
            endless = " (too many redirects, or one to nowhere)" if answer.status in REDIRECTS else ""
            return Finding(
                Outcome.FAILED, f"{self.host_shown()} gave an unexpected status", answer.status_line + endless
            )
        if problem := self._broken_assertion(answer):
            return Finding(Outcome.FAILED, f"{self.host_shown()} gave an unexpected answer", problem)
        return Finding(Outcome.OK, f"{self.host_shown()} answered {answer.status_line}")

    def _follow(self) -> http.Answer:
        start = urlsplit(self.url)
        url, method, body = self.url, str(self.method), self.body.encode() or None
        headers = {name: value.encode() for name, value in _split(self.headers).items()}
        if start.username:  # as a header, since a redirect's address would not carry it
            login = basic(unquote(start.username), unquote(start.password or ""))
            headers = {"Authorization": login.encode()} | headers
        sends_secrets, jars = self.sends_secrets(), dict[str, dict[str, str]]()
        for _ in range(MOST_REDIRECTS + 1):
            jar = jars.setdefault(origin(url), {})  # some sites redirect until their cookie comes back
            cookies = {"Cookie": "; ".join(f"{name}={value}" for name, value in jar.items()).encode()} if jar else {}
            answer = http.request(
                method,
                url,
                headers=cookies | headers,
                body=body,
                ca_certificate=self.ca_certificate if urlsplit(url).hostname == start.hostname else "",
                max_bytes=MAX_BODY_BYTES,
                probing=http.Probing(sends_secrets),
            )
            if answer.status in self.expected_statuses or not (location := _redirect(url, answer)):
                break
            jar |= answer.cookies
            elsewhere = origin(location) != origin(url)
            if elsewhere or answer.status not in (307, 308):
                method, body = "HEAD" if method == "HEAD" else "GET", None
            if elsewhere:
                headers, sends_secrets = {}, False
            url = location
        return answer

    def _broken_assertion(self, answer: http.Answer) -> str | None:
        """It quotes the assertion and never the answer."""
        within = f" in its first {MAX_BODY_BYTES:,} bytes" if answer.cut_off else ""
        for name, text in _split(self.expected_headers).items():
            if name not in answer.headers or text.lower() not in answer.headers[name].lower():
                return f"Expected the header {name}: {text}"
        if self.body_contains and self.body_contains not in answer.text:
            return f"Expected the text {self.body_contains!r}{within}"
        if self.body_lacks and self.body_lacks in answer.text:
            return f"It has the text {self.body_lacks!r}"
        if self.json_assertions and answer.json is None:
            return f"Expected JSON{within}"
        broken = (text for text in self.json_assertions if not Assertion.parse(text).holds(answer.json))
        return next((f"Expected {text}" for text in broken), None)


def _redirect(url: str, answer: http.Answer) -> str | None:
    if answer.status not in REDIRECTS or not answer.headers.get("Location"):
        return None
    try:
        location = urljoin(url, answer.headers["Location"].encode("latin-1").decode())
        return location if urlsplit(location).scheme in ("http", "https") else None
    except ValueError:
        return None
