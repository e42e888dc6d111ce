"""Any of a repository's events. They can only be pushed."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator, Field

from pulsvault.inputs import Keyword, TypedList, matching
from sources.instant.providers.definition import (
    Change,
    Distinct,
    Registration,
)
from sources.instant.providers.github.hooks import PAGE_SIZE, Hooked, arrived, next_link
from sources.instant.providers.session import Session, accepted

MOST_REDELIVERIES, MOST_ATTEMPTS, MOST_DELIVERY_PAGES = 20, 4, 5


def _latest_deliveries(session: Session, path: str) -> Iterator[dict[str, Any]]:
    """Newest first, back to a page on which everything arrived at the first attempt."""
    place: dict[str, str] = {}
    for _ in range(MOST_DELIVERY_PAGES):
        answer = session.call("GET", path, {"per_page": PAGE_SIZE, **place})
        if answer.status == 404:  # a server that keeps no deliveries
            return
        yield from (listed := accepted(answer))
        following = parse_qs(urlsplit(next_link(answer)).query).get("cursor")
        if not following or all(arrived(each["status_code"]) and not each["redelivery"] for each in listed):
            return
        place = {"cursor": following[0]}


class Events(Hooked):
    label = "GitHub events"

    events: Annotated[
        list[Annotated[Keyword, AfterValidator(matching(r"[a-z0-9_]+|\*", "Use names such as push or release."))]],
        Field(min_length=1, max_length=100, description="GitHub's names, such as push, release. * means all."),
        TypedList,
        Distinct,
    ] = ["push"]

    def hook_events(self) -> list[str]:
        return self.events

    @classmethod
    def pushed(cls, event: str, delivery: str, payload: dict[str, Any]) -> Change:
        """An event has one delivery id, across redeliveries and across hooks."""
        if not delivery:
            raise ValueError
        kind = f"{event}.{payload['action']}" if payload.get("action") else event
        return Change(delivery, "", kind, kind, payload)

    def confirm(self, session: Session, live: Registration) -> bool:
        """GitHub never retries by itself and nothing can be polled, so it is asked again for what did not arrive."""
        if not super().confirm(session, live):
            return False
        path, attempts = f"/repos/{live.target}/hooks/{int(live.remote_id)}/deliveries", defaultdict(list)
        for delivery in _latest_deliveries(session, path):
            if delivery["event"] != "ping":
                attempts[delivery["guid"]].append(delivery)
        missed = [
            tries[0]["id"]
            for tries in attempts.values()
            if len(tries) < MOST_ATTEMPTS and not any(arrived(each["status_code"]) for each in tries)
        ]
        for delivery_id in sorted(missed)[:MOST_REDELIVERIES]:
            session.call("POST", f"{path}/{int(delivery_id)}/attempts")
        return True
