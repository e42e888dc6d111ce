"""Inviting someone to a team. A link makes a new account or adds a signed-in one, and never signs in to one."""

import secrets
from datetime import timedelta

from allauth.account.adapter import get_adapter
from django.conf import settings
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone

from pulsvault.accounts import addresses, mail
from pulsvault.accounts.access import Actor, Permission
from pulsvault.accounts.members import Email, Password, RoleChange, set_password
from pulsvault.accounts.models import Invitation, Membership, User
from pulsvault.accounts.tokens import digest
from pulsvault.db import writing
from pulsvault.errors import Invalid
from pulsvault.inputs import Input
from pulsvault.links import public_link
from pulsvault.rates import Rate

LIFETIME = timedelta(days=7)
INVITATIONS = Rate(200, "invitations by one team", "an hour")


class NewInvitation(RoleChange):
    email: Email


class NewAccount(Input):
    password: Password


def invite(actor: Actor, new: NewInvitation) -> str | None:
    """Replaces any earlier invitation to that address. Gives the link only if it could not be mailed."""
    actor.require(Permission.MANAGE)
    if actor.team.memberships.filter(user__email=new.email).exists():
        raise Invalid({"email": f"{new.email} is a member already."})
    token = secrets.token_urlsafe(32)
    fresh = {"digest": digest(token), "mailed": False, "expires_at": timezone.now() + LIFETIME}
    with writing():
        invitation, _ = actor.team.invitations.update_or_create(
            email=new.email, defaults={"role": new.role, "invited_by": actor.membership, **fresh}
        )
        INVITATIONS.take(actor.team.pk)
    link = public_link("join", token)
    context = {"invitation": invitation, "link": link, "days": LIFETIME.days}
    if settings.EMAIL_HOST and mail.send(get_adapter().render_mail("accounts/email/invitation", new.email, context)):
        Invitation.objects.filter(digest=invitation.digest).update(mailed=True)
        return None
    return link


def revoke(actor: Actor, invitation: Invitation) -> None:
    actor.require(Permission.MANAGE)
    invitation.delete()


def _open() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now(), invited_by__user__is_active=True).order_by("pk")


def behind_link(token: str) -> Invitation | None:
    return _open().filter(digest=digest(token)).first()


def accept(invitation: Invitation, user: User) -> None:
    """For the user who has the invited address."""
    with writing():
        used, _ = _open().filter(digest=invitation.digest, email=user.email).delete()
        if not used:
            raise Http404
        Membership.objects.get_or_create(user=user, team=invitation.team, defaults={"role": invitation.role})


def _sign_up(user: User, invitations: list[Invitation], *, proved: bool) -> User:
    with writing():
        user, is_new = User.objects.get_or_create(email=user.email, defaults={"password": user.password})
        if not is_new:
            raise Invalid({"account": "This address has an account already. Sign in to accept the invitation."})
        addresses.record(user, proved=proved)
        for invitation in invitations:
            accept(invitation, user)
    return user


def accept_as_new_user(invitation: Invitation, account: NewAccount) -> User:
    user = User(email=invitation.email)
    set_password(user, account.password)
    return _sign_up(user, [invitation], proved=invitation.mailed)


def accept_for_proved_address(email: str) -> User | None:
    """Makes the account of someone whom the identity provider vouches for, if they are invited."""
    invitations, user = list(_open().filter(email=email)), User(email=email)
    user.set_unusable_password()
    return _sign_up(user, invitations, proved=True) if invitations else None
