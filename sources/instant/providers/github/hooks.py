"""GitHub repository webhooks, whose pushes carry the change itself."""

import hmac
import json
import re
import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from requests.utils import parse_header_links

from pulsvault.inputs import TypedList, matching
from pulsvault.outbound.http import Answer
from sources.credentials.engine import Service
from sources.credentials.rules import says
from sources.instant.problems import Cause, Problem
from sources.instant.providers.definition import (
    Change,
    Definition,
    Distinct,
    Granted,
    Notice,
    Registration,
    Signal,
    SomeTargets,
    verify,
)
from sources.instant.providers.session import Login, Session, accepted

PAGE_SIZE = 100
REREAD_SECRET_SECONDS = 300
_already_exists = says("Hook already exists")


def _repository(text: str) -> str:
    name = re.sub(r"^https?://[^/]+/|(\.git)?/?$", "", text.lower())
    return matching(r"\w[\w-]{0,99}/(?!\.\.?$)[\w.-]{1,100}", "Write a repository as owner/name.")(name)


def next_link(answer: Answer) -> str:
    links = parse_header_links(answer.headers.get("Link", ""))
    return next((link["url"] for link in links if link.get("rel") == "next"), "")


def arrived(status: object) -> bool:
    return isinstance(status, int) and 200 <= status < 300


class Hooked(Definition):
    home = "https://api.github.com"
    headers = {"Accept": "application/vnd.github+json"}
    account_providers = ("github",)
    permission = "admin access to the repository, and its token the permission to write webhooks"
    items_expire = True

    targets: Annotated[
        list[Annotated[str, AfterValidator(_repository)]],
        SomeTargets,
        TypedList,
        Distinct,
        Field(title="Repositories", description="Each as owner/name, with commas between them."),
    ]

    @abstractmethod
    def hook_events(self) -> list[str]: ...

    @classmethod
    @abstractmethod
    def pushed(cls, event: str, delivery: str, payload: dict[str, Any]) -> Change | None: ...

    def log_in(self, account: Service) -> Login:
        return Login(account, account.secret, time.time() + REREAD_SECRET_SECONDS)

    def _hook(self, ours: Registration) -> dict[str, Any]:
        config = {"url": ours.callback_url, "secret": ours.secret, "content_type": "json", "insecure_ssl": "0"}
        return {"active": True, "events": self.hook_events(), "config": config}

    def subscribe(self, session: Session, wanted: Registration) -> Granted:
        # Looking first, because GitHub would accept a twin whose events have been edited since.
        if ours := next(self._made_for(session, wanted), None):
            return Granted(str(ours["id"]))
        answer = session.call("POST", f"/repos/{wanted.target}/hooks", body={"name": "web", **self._hook(wanted)})
        if answer.status == 422 and not _already_exists(answer):
            if re.search(r"\burl\b", str(answer.field("errors")), re.IGNORECASE):
                raise Problem(Cause.CALLBACK, f"GitHub refused the callback address ({answer.status_line})")
            why = "GitHub refused the webhook: an event's name is unknown, or the repository has too many"
            raise Problem(Cause.RESOURCE, f"{why} ({answer.status_line})")
        return Granted(str(accepted(answer)["id"]))

    def _made_for(self, session: Session, ours: Registration) -> Iterator[dict[str, Any]]:
        for page in count(1):
            answer = session.call("GET", f"/repos/{ours.target}/hooks", {"per_page": PAGE_SIZE, "page": page})
            if answer.status == 404:
                why = "The repository does not exist, or the account may not manage its webhooks"
                raise Problem(Cause.RESOURCE, f"{why} ({answer.status_line})")
            yield from (hook for hook in accepted(answer) if hook["config"].get("url") == ours.callback_url)
            if not next_link(answer):
                return

    def confirm(self, session: Session, live: Registration) -> bool:
        path = f"/repos/{live.target}/hooks/{int(live.remote_id)}"
        answer = session.call("GET", path)
        if answer.status == 404:
            return False
        hook, wanted = accepted(answer), self._hook(live)
        code = hook.get("last_response", {}).get("code")
        bounced = not arrived(code) and hook.get("last_response", {}).get("status") not in (None, "unused", "active")
        same_config = all(hook["config"].get(name) == wanted["config"][name] for name in ("url", "content_type"))
        if bounced or not (same_config and hook["active"] and set(hook["events"]) == set(wanted["events"])):
            accepted(session.call("PATCH", path, body=wanted))  # with the secret, which would else be erased
        if bounced:
            accepted(session.call("POST", f"{path}/pings"))  # whose outcome the next pass reads
            raise Problem(Cause.CALLBACK, "GitHub's last delivery to the callback address failed")
        return True

    def stop(self, session: Session, unwanted: Registration) -> None:
        # The listing tells a hook that is gone from one that we may no longer see: both answer 404.
        for ours in list(self._made_for(session, unwanted)):
            accepted(session.call("DELETE", f"/repos/{unwanted.target}/hooks/{int(ours['id'])}"))

    @classmethod
    def notices(cls, secret: str, headers: Mapping[str, str], body: bytes) -> list[Notice]:
        verify(headers.get("X-Hub-Signature-256"), "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest())
        event = headers.get("X-GitHub-Event", "")
        # These two describe the hook itself, with its address.
        if event in ("ping", "meta"):
            return [Notice(Signal.HELLO if event == "ping" else Signal.REMOVED)]
        change = cls.pushed(event, headers.get("X-GitHub-Delivery", ""), json.loads(body))
        return [Notice(Signal.CHANGED, change) if change else Notice(Signal.HELLO)]
