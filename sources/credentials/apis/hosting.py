"""Hosting platforms."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from pulsvault.errors import Invalid
from pulsvault.outbound.http import Answer
from sources.credentials.calls import Call
from sources.credentials.engine import Service
from sources.credentials.expiry import Expiry, from_epoch, from_now, from_text
from sources.credentials.provider import Identifier, OrBlank
from sources.credentials.rules import equals, has, is_json, rejected, unclear, unscoped, valid


class Cloudflare(Service):
    label = "Cloudflare"
    home = "https://api.cloudflare.com"
    prefix, shape, variable = r"cf[ua]t_", r"[\w-]{40}", r"(CLOUDFLARE|CF)_API_TOKEN"
    rules = (
        valid(200, equals("result.status", "active")),
        rejected(200, equals("result.status", "expired"), why="The Cloudflare token has expired"),
        rejected(200, equals("result.status", "disabled"), why="The Cloudflare token is disabled"),
        rejected(401, equals("errors.*.code", 1000)),
        unclear(400, equals("errors.*.code", 6003), why="Cloudflare does not take this for an API token"),
    )

    account_id: Annotated[
        Identifier, OrBlank, Field(title="Account ID", description="Only for a token that an account owns.")
    ] = ""

    @model_validator(mode="after")
    def _account_is_named(self) -> Self:
        if self.secret.startswith("cfat_") and not self.account_id:
            raise Invalid({"account_id": "An account's token can be checked only with the account's ID."})
        return self

    def call(self) -> Call:
        # At the wrong one of these, a good token gets the answer of a dead one.
        is_accounts = self.account_id and not self.secret.startswith("cfut_")
        return self.get(f"/client/v4/{f'accounts/{self.account_id}' if is_accounts else 'user'}/tokens/verify")

    def expiry(self, answer: Answer) -> Expiry:
        end = answer.field("result", "expires_on")
        return Expiry(from_text(end), from_text(answer.field("result", "not_before")), never=end is None)


class DigitalOcean(Service):
    label = "DigitalOcean"
    home, path = "https://api.digitalocean.com", "/v2/account"
    prefix = r"do[po]_v1_"
    rules = (valid(200, has("account")), unscoped(403, has("id"), has("message")), rejected(401, has("id")))

    @model_validator(mode="after")
    def _is_not_a_refresh_token(self) -> Self:
        if self.secret.startswith("dor_v1_"):
            raise Invalid({"secret": "This is a refresh token, which a check would use up. Enter an access token."})
        return self

    def look_up_expiry(self, answer: Answer) -> Expiry:
        url = self.url("/v1/oauth/token/info", usually_at="https://cloud.digitalocean.com")
        token = self.send(Call(url, self.headers()))
        return Expiry(from_now(token.number("expires_in_seconds")), from_epoch(token.field("created_at")))


class Heroku(Service):
    label = "Heroku"
    home, path = "https://api.heroku.com", "/account/rate-limits"
    prefix, shape, variable = "HRKU-", r"[0-9a-f-]{36}", r"HEROKU_API_(KEY|TOKEN)"
    rules = (
        valid(200, has("remaining")),
        rejected(401, has("id")),
        unclear(403, is_json, why="Either the token lacks a scope or Heroku has suspended the account"),
    )

    def headers(self) -> dict[str, str]:
        return {**super().headers(), "Accept": "application/vnd.heroku+json; version=3"}


class Vercel(Service):
    label = "Vercel"
    home, path = "https://api.vercel.com", "/v5/user/tokens/current"
    prefix, shape, variable = "vcp_", r"[A-Za-z0-9]{24}", r"VERCEL_(API_|ACCESS_)?TOKEN"
    rules = (valid(200, has("token")), rejected(403, equals("error.invalidToken", True)))

    def expiry(self, answer: Answer) -> Expiry:
        end, start = answer.field("token", "expiresAt"), answer.field("token", "createdAt")
        return Expiry(from_epoch(end, per_second=1000), from_epoch(start, per_second=1000), never=end is None)
