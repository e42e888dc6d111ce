"""API tokens. They are long and random, so a plain hash is enough to store them safely."""

import hashlib
import secrets
from typing import Annotated

from django.db.models import QuerySet
from pydantic import Field

from pulsvault.accounts.access import Actor
from pulsvault.accounts.models import ApiToken, Membership, Scope
from pulsvault.db import prepared
from pulsvault.inputs import Input, Name
from pulsvault.rates import Ceiling

REQUESTS = Ceiling("requests with one token")


class NewToken(Input):
    name: Annotated[Name, Field(description="What will use it, such as nightly backup.")]
    scope: Annotated[Scope, Field(title="Allowed to do")] = Scope.FULL


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def create_token(membership: Membership, new: NewToken) -> str:
    """Returns the token, which cannot be read again."""
    token = f"pv_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(membership=membership, name=new.name, scope=new.scope, digest=digest(token))
    return token


def revocable_tokens(actor: Actor) -> QuerySet[ApiToken]:
    """One's own, and for an admin the whole team's."""
    tokens = ApiToken.objects.filter(membership__team=actor.team).select_related("membership__user")
    return (tokens if actor.can_manage else tokens.filter(membership=actor.membership)).order_by("-pk")


@prepared
def _with_digest(digest: str) -> QuerySet[ApiToken]:
    return ApiToken.objects.filter(digest=digest).select_related("membership__user", "membership__team")


def actor_for_token(token: str) -> Actor | None:
    for found in _with_digest(digest(token.strip())):
        if found.membership.user.is_active:
            REQUESTS.take(found.pk)
            return Actor(found.membership, found.scope)
    return None
