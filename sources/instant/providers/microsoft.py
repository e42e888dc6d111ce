"""New mail through Microsoft Graph: subscriptions that are renewed in place, and a delta query."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from django.utils import timezone
from pydantic import AfterValidator, Field

from pulsvault.inputs import TypedList, matching
from pulsvault.wording import rfc3339
from sources.credentials.engine import Service
from sources.credentials.rules import says
from sources.instant.problems import Cause, Problem
from sources.instant.providers.definition import (
    Change,
    Cursor,
    Distinct,
    Granted,
    Notice,
    Page,
    Pollable,
    Registration,
    Signal,
    SomeTargets,
    Unverified,
    verify,
)
from sources.instant.providers.session import Login, Session, accepted, exchange

SUBSCRIPTIONS = "/v1.0/subscriptions"
LIFETIME = timedelta(minutes=4200)  # below both the present maximum and the former one
LOOK_BACK = timedelta(days=1)  # a fresh listing starts this early, since mail can show up late
# Mail comes again whenever it is marked or moved. After this long it is not news, and need not be remembered.
NEW_FOR = timedelta(days=30)
PROPERTIES = (
    "subject,from,toRecipients,ccRecipients,receivedDateTime,bodyPreview,hasAttachments,importance,"
    "conversationId,internetMessageId,webLink"
)
LIFECYCLE = {"reauthorizationRequired": Signal.RENEW, "subscriptionRemoved": Signal.REMOVED}
_refuses_address = says(r"validation ?(request|token)|notification ?(url|endpoint)")
_lost_its_place = says("syncStateNotFound|syncStateInvalid|resyncRequired")


def _mailbox(text: str) -> str:
    otherwise = "Use a mailbox's address or ID, and after it /FOLDER for another folder than the inbox."
    mailbox, _, folder = matching(r"\w[\w.@#+'-]{0,99}(/[\w=-]{1,154})?", otherwise)(text).partition("/")
    return mailbox.lower() + ("" if folder.lower() in ("", "inbox") else f"/{folder}")


def _messages(target: str) -> str:
    mailbox, _, folder = target.partition("/")
    return f"/users/{quote(mailbox, safe='@')}/mailFolders/{folder or 'inbox'}/messages"


def _path_of(link: str) -> str:
    """Only the path of a link is kept, so the token goes to the account's own host whatever an answer says."""
    return link[link.index("/v1.0/") :]


def _granted(subscription: dict[str, Any]) -> Granted:
    return Granted(subscription["id"], datetime.fromisoformat(subscription["expirationDateTime"]).astimezone())


class Mail(Pollable):
    label = "Microsoft 365 mail"
    home = "https://graph.microsoft.com"
    # Without immutable ids, a message that is moved and moved back would be new again.
    headers = {"Prefer": 'IdType="ImmutableId", odata.maxpagesize=100'}
    account_providers = ("entra",)
    permission = "the application permission Mail.Read, with an administrator's consent"
    renewal_window, longest_life = timedelta(hours=12), LIFETIME
    allows_overlap = False
    items_expire = True
    handshake_parameter = "validationToken"

    targets: Annotated[
        list[Annotated[str, AfterValidator(_mailbox)]],
        SomeTargets,
        TypedList,
        Distinct,
        Field(title="Mailboxes", description="Addresses, with commas between them. Add /FOLDER for another folder."),
    ]

    def log_in(self, account: Service) -> Login:
        return exchange(account, account.call())

    def subscribe(self, session: Session, wanted: Registration) -> Granted:
        subscription = {
            "changeType": "created",
            "resource": _messages(wanted.target),
            "notificationUrl": wanted.callback_url,
            "lifecycleNotificationUrl": wanted.callback_url,
            "expirationDateTime": rfc3339(timezone.now() + LIFETIME),
            "clientState": wanted.secret,
        }
        answer = session.call("POST", SUBSCRIPTIONS, body=subscription)
        if answer.status == 409:
            # Deleting someone else's would break them, and two sources would delete each other's for ever.
            if ours := next(self._made_for(session, wanted), None):
                return _granted(ours)
            raise Problem(Cause.DUPLICATE, "This application already has another subscription to this folder")
        if answer.status == 400 and _refuses_address(answer):
            raise Problem(Cause.CALLBACK, f"Microsoft could not validate the callback address ({answer.status_line})")
        return _granted(accepted(answer))

    def _made_for(self, session: Session, registration: Registration) -> Iterator[dict[str, Any]]:
        link = SUBSCRIPTIONS
        while link:
            page = accepted(session.call("GET", _path_of(link)))
            yield from (each for each in page["value"] if each.get("notificationUrl") == registration.callback_url)
            link = page.get("@odata.nextLink")

    def renew(self, session: Session, live: Registration) -> Granted | None:
        later = {"expirationDateTime": rfc3339(timezone.now() + LIFETIME)}
        answer = session.call("PATCH", f"{SUBSCRIPTIONS}/{quote(live.remote_id)}", body=later)
        return None if answer.status == 404 else _granted(accepted(answer))

    def confirm(self, session: Session, live: Registration) -> bool:
        answer = session.call("GET", f"{SUBSCRIPTIONS}/{quote(live.remote_id)}")
        return answer.status != 404 and bool(accepted(answer))

    def stop(self, session: Session, unwanted: Registration) -> None:
        # By address, not by id: a crash may have hidden from us that it was made again.
        for ours in list(self._made_for(session, unwanted)):
            answer = session.call("DELETE", f"{SUBSCRIPTIONS}/{quote(ours['id'])}")
            if answer.status != 404:
                accepted(answer)

    def read(self, session: Session, target: str, cursor: Cursor) -> Page:
        now = timezone.now()
        since = cursor.get("since") or rfc3339(now - LOOK_BACK)
        query = urlencode(
            {"$select": PROPERTIES, "$filter": f"receivedDateTime ge {since}"}, safe="$,", quote_via=quote
        )
        answer = session.call("GET", cursor.get("link") or f"/v1.0{_messages(target)}/delta?{query}")
        if cursor.get("link") and (answer.status == 410 or (400 <= answer.status < 500 and _lost_its_place(answer))):
            return Page([], {"since": cursor.get("restart", since)}, more=True, cursor_expired=True)
        page, earliest = accepted(answer), datetime.fromisoformat(since)
        # Removals and read marks come without a time of receipt, also for mail from before the filter.
        changes = [
            Change(each["id"], "", "mail.received", each.get("subject") or "No subject", each)
            for each in page["value"]
            if each.get("receivedDateTime") and datetime.fromisoformat(each["receivedDateTime"]) >= earliest
        ]
        if following := page.get("@odata.nextLink"):
            return Page(changes, cursor | {"since": since, "link": _path_of(following)}, more=True)
        # Both move on only when all has been read, so a pause of any length loses nothing.
        since, restart = rfc3339(max(earliest, now - NEW_FOR)), rfc3339(max(earliest, now - LOOK_BACK))
        return Page(changes, {"since": since, "restart": restart, "link": _path_of(page["@odata.deltaLink"])})

    @classmethod
    def notices(cls, secret: str, headers: Mapping[str, str], body: bytes) -> list[Notice]:
        notices = []
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            for item in json.loads(body)["value"]:
                with suppress(Unverified):
                    verify(item.get("clientState"), secret)
                    lifecycle = item.get("lifecycleEvent")
                    notices.append(Notice(LIFECYCLE.get(lifecycle, Signal.MISSED) if lifecycle else Signal.CHANGED))
        if not notices:
            raise Unverified
        return notices
