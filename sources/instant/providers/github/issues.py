"""A repository's issues, pushed or polled."""

import hashlib
import json
from datetime import datetime, timedelta
from typing import Any

from pulsvault.wording import rfc3339
from sources.instant.providers.definition import (
    Change,
    Cursor,
    Page,
    Pollable,
)
from sources.instant.providers.github.hooks import PAGE_SIZE, Hooked, next_link
from sources.instant.providers.session import Session, accepted

OVERLAP = timedelta(minutes=1)  # a change can be listed a little after a later one


def _issue_change(issue: dict[str, Any], kind: str = "changed") -> Change:
    """Its identity holds only what a push and a listing share. Times are in whole seconds, hence the digest."""
    labels = sorted(label["name"] for label in issue.get("labels") or [])
    assignees = sorted(user["login"] for user in issue.get("assignees") or [])
    digest = hashlib.sha256(json.dumps([issue.get("state"), issue.get("title"), labels, assignees]).encode())
    item = f"{issue['number']} {issue['updated_at']} {kind} {digest.hexdigest()[:16]}"
    title = f"#{issue['number']} {issue.get('title', '')}"
    return Change(item, "", f"issue.{kind}", title, issue)


class Issues(Hooked, Pollable):
    label = "GitHub issues"
    permission = f"{Hooked.permission} and read issues"

    def hook_events(self) -> list[str]:
        return ["issues"]

    @classmethod
    def pushed(cls, event: str, delivery: str, payload: dict[str, Any]) -> Change | None:
        if event != "issues":
            return None
        # No listing shows these two, and they need not move the time of update.
        leaves = payload.get("action") in ("deleted", "transferred")
        return _issue_change(payload["issue"], payload["action"] if leaves else "changed")

    def read(self, session: Session, target: str, cursor: Cursor) -> Page:
        path, query = f"/repos/{target}/issues", {"state": "all", "sort": "updated"}
        if not cursor:
            newest = accepted(session.call("GET", path, query | {"direction": "desc", "per_page": "1"}))
            return Page([], {"since": _overlapping(newest[0]) if newest else "2000-01-01T00:00:00Z"}, more=True)
        since, page, is_paging = cursor["since"], cursor.get("page", 1), "reached" in cursor
        reached = cursor.get("reached", since)
        # Newest first, since an ETag covers one page: oldest first, a full page would hide all that came after it.
        place = {"direction": "asc" if is_paging else "desc", "since": reached, "per_page": PAGE_SIZE, "page": page}
        unchanged = {"If-None-Match": cursor["etag"]} if cursor.get("etag") else {}
        answer = session.call("GET", path, query | place, headers=unchanged)
        if answer.status == 304:
            return Page([], cursor)
        listed = accepted(answer)
        if not is_paging:
            if next_link(answer):
                return Page([], {"since": since, "reached": since}, more=True)
            listed.reverse()
        changes = [_issue_change(issue) for issue in listed if "pull_request" not in issue]
        if listed and next_link(answer):
            # By time where possible: an update moves an issue to the end, and the rest up across page numbers.
            last = listed[-1]["updated_at"]
            onward = {"since": since, "reached": last, "page": page + 1 if last == reached else 1}
            return Page(changes, onward, more=True)
        following = max(since, _overlapping(listed[-1])) if listed else since
        same_request = following == since and not is_paging
        return Page(changes, {"since": following, "etag": answer.headers.get("ETag") if same_request else None})


def _overlapping(issue: dict[str, Any]) -> str:
    return rfc3339(datetime.fromisoformat(issue["updated_at"]) - OVERLAP)
