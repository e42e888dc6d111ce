"""Payments, trackers and documents."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from pulsvault.config import Mark
from pulsvault.errors import Invalid
from pulsvault.links import origin
from sources.credentials.calls import Call, basic, post_json
from sources.credentials.engine import OptionalServiceUrl, Service
from sources.credentials.provider import Identifier, OptionalUsername, OrBlank
from sources.credentials.rules import (
    contains,
    equals,
    from_its_own_host,
    has,
    header,
    rejected,
    says,
    unscoped,
    valid,
)


class Stripe(Service):
    label = "Stripe"
    home, path = "https://api.stripe.com", "/v1/balance"
    prefix, other_variable = r"[sr]k_(live|test)_", "CLERK|PAYSTACK|WORKOS|PAYMONGO|MAGIC|LIVEBLOCKS"
    rules = (
        valid(200, has("object")),
        unscoped(403, says("required permissions|more_permissions_required")),
        rejected(401, equals("error.code", "api_key_expired"), why="The Stripe key has expired"),
        rejected(401, has("error.message")),
    )


class Atlassian(Service):
    label = "Atlassian"
    home, domains = "https://api.atlassian.com", (".atlassian.com", ".atlassian.net")
    prefix, variable = r"AT[AC]TT3", r"(ATLASSIAN|JIRA|CONFLUENCE)\w*"
    rules = (
        valid(200, has("accountId")),
        valid(200, has("data")),
        unscoped(401, says("scope does not match")),
        rejected(401, header("X-Seraph-LoginReason", "AUTHENTICATED_FAILED")),
        rejected(401, contains("Client must be authenticated")),
        rejected(401, header("Atl-Traceid")),
        from_its_own_host(rejected(401)),
    )

    username: Annotated[OptionalUsername, Field(title="Email", description="Blank for an admin API key.")] = ""
    base_url: Annotated[
        OptionalServiceUrl,
        Field(title="Site", description="Such as https://example.atlassian.net, for a token without scopes."),
    ] = ""
    cloud_id: Annotated[
        Identifier,
        OrBlank,
        Field(title="Cloud ID", description="Instead of the site, for a token with scopes."),
        Mark.ENDPOINT,
    ] = ""

    def _is_admin_key(self) -> bool:
        return self.secret.startswith("ATCTT")

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if not self._is_admin_key() and not self.username:
            raise Invalid({"username": "Enter the email address of the token's account."})
        if not self._is_admin_key() and not (self.base_url or self.cloud_id):
            raise Invalid({"base_url": "Enter the site, or the cloud ID for a token with scopes."})
        return self

    def target(self) -> str:
        return origin(self.call().url)

    def call(self) -> Call:
        if self._is_admin_key():
            return Call(self._at_gateway("/admin/v1/orgs"), self.headers())
        path = "/rest/api/3/myself"
        url = self._at_gateway(f"/ex/jira/{self.cloud_id}{path}") if self.cloud_id else self.url(path)
        return Call(url, {"Authorization": basic(self.username, self.secret)})

    def _at_gateway(self, path: str) -> str:
        """A site does not serve these paths, so only a proxy's address replaces the gateway's."""
        return self.home + path if self.base_url.lower().endswith(".atlassian.net") else self.url(path)


class Notion(Service):
    label = "Notion"
    home, path = "https://api.notion.com", "/v1/users/me"
    prefix, shape, variable = r"ntn_|secret_[A-Za-z0-9]{43}$", r"secret_\w+", r"NOTION_(API_)?(TOKEN|KEY|SECRET)"
    rules = (
        valid(200, equals("object", "user")),
        unscoped(403, equals("code", "restricted_resource")),
        rejected(401, equals("code", "unauthorized")),
    )

    def headers(self) -> dict[str, str]:
        return {**super().headers(), "Notion-Version": "2022-06-28"}


class Linear(Service):
    label = "Linear"
    home = "https://api.linear.app"
    prefix = "lin_api_"
    rules = (
        valid(200, has("data.viewer.id")),
        rejected((200, 400, 401), equals("errors.*.extensions.code", "AUTHENTICATION_ERROR")),
    )

    def call(self) -> Call:
        return post_json(self.url("/graphql"), {"query": "{viewer{id}}"}, Authorization=self.secret)
