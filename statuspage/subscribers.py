"""Joining and leaving a status page's mail."""

import secrets
from datetime import datetime, timedelta
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone
from django.utils.crypto import salted_hmac
from pydantic import Field

from channels.addresses import StrangersAddress
from channels.models import PERSONAL_TOKEN, Recipient
from pulsvault.accounts.access import Actor, Permission
from pulsvault.accounts.tokens import digest
from pulsvault.db import relock, writing
from pulsvault.inputs import Input
from pulsvault.links import public_link
from pulsvault.worker.jobs import UnhurriedJob
from routes import lists
from routes.outbox.lanes import lock_outbox
from routes.standalone import standalone
from statuspage.broadcasts import subscriber_links
from statuspage.models import StatusPage, Subscriber

CONFIRM_WITHIN = timedelta(days=2)
CONFIRMATION = "subscriber.confirmation"


class Subscription(Input):
    email: Annotated[StrangersAddress, Field(title="Email address")]


def address_digest(page: StatusPage, address: str) -> str:
    """Keyed, since addresses are easy to guess."""
    return salted_hmac(f"subscriber of {page.pk}", address, algorithm="sha256").hexdigest()


def _give_new_token(subscriber: Subscriber, address: str) -> None:
    token = secrets.token_urlsafe(24)
    contact = {"address": address, "token": token}
    subscriber.recipient = Recipient.objects.create(team_id=subscriber.page.team_id, contact=contact)
    subscriber.token_digest = digest(token)


def subscribe(page: StatusPage, address: str) -> None:
    """A known address gets a mail too, so only its owner learns that it was known."""
    with writing():
        lock_outbox([page.team_id])
        relock(page)
        if not page.confirmation_list:
            raise Http404
        key = address_digest(page, address)
        if not (subscriber := page.subscribers.filter(address_digest=key).first()):
            subscriber = Subscriber(page=page, address_digest=key)
            _give_new_token(subscriber, address)
        subscriber.expires_at = None if subscriber.confirmed_at else timezone.now() + CONFIRM_WITHIN
        subscriber.save()
        wording = _already_subscribed(page) if subscriber.confirmed_at else _please_confirm(page)
        notification = standalone(page.team, CONFIRMATION, wording | {"subject": f"{page}: status updates"}, {})
        notification.subject_kind, notification.subject_id = "subscriber", subscriber.pk
        notification.save()
        lists.mail(notification, page.confirmation_list, [subscriber.recipient_id])


def _please_confirm(page: StatusPage) -> dict[str, Any]:
    return {
        "headline": "Please confirm",
        "facts": [
            ("Why", f"Someone asked for mail about incidents and maintenance at {page} to be sent to this address."),
            ("If it was you", f"Confirm within {CONFIRM_WITHIN.days} days."),
            ("If not", "Do nothing, and the address is erased."),
        ],
        "url": public_link("confirm_subscription", PERSONAL_TOKEN),
        "link_label": "Confirm",
    }


def _already_subscribed(page: StatusPage) -> dict[str, Any]:
    facts = [("Why", "Someone asked to subscribe this address again. Nothing has changed.")]
    return {"headline": "Already subscribed", "facts": facts, "url": page.url, **subscriber_links()}


def _holding(token: str) -> QuerySet[Subscriber]:
    return Subscriber.objects.filter(token_digest=digest(token)).select_related("page__team")


def invited_by(token: str) -> Subscriber | None:
    return _holding(token).filter(expires_at__gt=timezone.now(), page__enabled=True, page__subscriptions=True).first()


def subscribed_with(token: str) -> Subscriber | None:
    """Leaving works even while the page is off."""
    return _holding(token).filter(confirmed_at__isnull=False).first()


def confirm(subscriber: Subscriber) -> None:
    team_id = subscriber.page.team_id
    with writing():
        lock_outbox([team_id])
        relock(subscriber)
        if not subscriber.confirmed_at:
            invited = subscriber.recipient_id
            _give_new_token(subscriber, subscriber.address)
            subscriber.confirmed_at, subscriber.expires_at = timezone.now(), None
            subscriber.save()
            lists.forget(team_id, invited)


def unsubscribe(subscriber: Subscriber) -> None:
    with writing():
        lock_outbox([subscriber.page.team_id])
        lists.forget(subscriber.page.team_id, subscriber.recipient_id)


def confirmed(actor: Actor) -> QuerySet[Subscriber]:
    subscribers = Subscriber.objects.filter(page__team=actor.team, confirmed_at__isnull=False)
    return subscribers.select_related("recipient").order_by("-pk")


def remove(actor: Actor, subscriber: Subscriber) -> None:
    actor.require(Permission.MANAGE)
    unsubscribe(subscriber)


class UnconfirmedEraser(UnhurriedJob):
    every = timedelta(minutes=1)

    def look(self, now: datetime) -> bool:
        expired = Subscriber.objects.filter(expires_at__lte=now)
        if not (team_id := expired.order_by("expires_at").values_list("page__team", flat=True).first()):
            return False
        with writing():
            lock_outbox([team_id])
            for recipient_id in expired.filter(page__team=team_id).values_list("recipient", flat=True)[:10]:
                lists.forget(team_id, recipient_id)
        return True
