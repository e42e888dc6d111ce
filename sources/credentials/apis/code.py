"""Code hosts and registries."""

import re
from contextlib import suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime
from typing import Annotated, Self

from django.utils import timezone
from pydantic import AfterValidator, Field, model_validator

from pulsvault.config import Mark
from pulsvault.errors import Invalid
from pulsvault.inputs import matching
from pulsvault.outbound.http import Answer
from sources.credentials.calls import Call, basic, bearer, post_json
from sources.credentials.engine import OptionalServiceUrl, Service
from sources.credentials.expiry import Expiry, from_text
from sources.credentials.provider import OptionalUsername, Username
from sources.credentials.rules import (
    equals,
    from_its_own_host,
    has,
    header,
    is_json,
    rejected,
    says,
    unclear,
    unscoped,
    valid,
)


class GitHub(Service):
    label = "GitHub"
    home, path = "https://api.github.com", "/user"
    prefix, shape, variable = r"gh[pous]_|github_pat_", r"[0-9a-f]{40}", r"(GITHUB|GH)_(TOKEN|PAT)"
    rules = (
        valid(200, has("login")),
        unscoped(403, says("Resource not accessible")),
        rejected(401, says("Bad credentials")),
        unclear(403, says("login attempts"), why="GitHub is blocking this account's logins for a while"),
    )

    base_url: Annotated[
        OptionalServiceUrl,
        Field(title="Base URL", description="For GitHub Enterprise Server, its address followed by /api/v3."),
        Mark.ADVANCED,
    ] = ""

    def expiry(self, answer: Answer) -> Expiry:
        written = answer.headers.get("GitHub-Authentication-Token-Expiration", "")
        expires_at, now = from_text(re.sub(r" (UTC|(?=[+-]))", "", written)), timezone.now()
        with suppress(ValueError, OverflowError):
            now = from_text(parsedate_to_datetime(answer.headers.get("Date", "")).isoformat()) or now
        # For some tokens GitHub sends the present time instead.
        return Expiry(expires_at if expires_at and abs(expires_at - now) > timedelta(minutes=2) else None)


class GitLab(Service):
    label = "GitLab"
    home, path = "https://gitlab.com", "/api/v4/personal_access_tokens/self"
    domains = (".gitlab.com",)
    prefix = "glpat-"
    rules = (
        valid(200, equals("active", True)),
        rejected(200, equals("active", False)),
        unscoped(403, equals("error", "insufficient_scope")),
        rejected(401, equals("message", "401 Unauthorized")),
        rejected(401, equals("error", "invalid_token")),
        from_its_own_host(rejected(401, is_json)),
        rejected(403, says(r"account (has been|is) blocked"), why="GitLab has blocked the token's account"),
        unclear(400, is_json, why="GitLab can check only personal, project and group access tokens"),
    )

    def headers(self) -> dict[str, str]:
        return {"PRIVATE-TOKEN": self.secret}

    def expiry(self, answer: Answer) -> Expiry:
        end = answer.field("expires_at")
        return Expiry(from_text(end), from_text(answer.field("created_at")), never=answer.status == 200 and end is None)


class Bitbucket(Service):
    label = "Bitbucket"
    home, domains = "https://api.bitbucket.org", (".bitbucket.org",)
    prefix, variable = r"AT[AC]TT|ATBB", r"BITBUCKET\w*"
    rules = (
        valid(200, has("uuid")),
        unscoped(403, says("privilege scopes|not accessible by this authentication mechanism")),
        rejected(401, header("WWW-Authenticate", r'realm="Bitbucket\.org')),  # often with no body
        rejected(401, equals("type", "error"), has("error.message")),
        from_its_own_host(rejected(401)),
    )

    username: Annotated[
        OptionalUsername, Field(title="Email", description="For an API token. Blank for an access token.")
    ] = ""
    repository: Annotated[
        str,
        AfterValidator(matching(r"(\w[\w.-]{0,99}/\w[\w.-]{0,99})?", "Write it as workspace/repository.")),
        Field(description="For a repository access token, as workspace/repository."),
        Mark.ADVANCED,
    ] = ""

    @model_validator(mode="after")
    def _account_is_named(self) -> Self:
        if self.secret.startswith(("ATATT", "ATBB")) and not self.username:
            raise Invalid({"username": "Enter the email address of the token's account."})
        return self

    def headers(self) -> dict[str, str]:
        is_access_token = self.secret.startswith("ATCTT") or not self.username
        return {"Authorization": bearer(self.secret) if is_access_token else basic(self.username, self.secret)}

    def call(self) -> Call:
        return self.get(f"/2.0/repositories/{self.repository}" if self.repository else "/2.0/user")


class DockerHub(Service):
    label = "Docker Hub"
    home, domains = "https://hub.docker.com", (".docker.com",)
    prefix = r"dckr_[po]at_"
    locks_account = True
    rules = (
        valid(200, has("access_token")),
        valid(401, has("login_2fa_token")),
        rejected(401, has("errinfo")),
        rejected(401, says("Incorrect authentication credentials")),
        from_its_own_host(rejected(401)),
    )

    username: Annotated[Username, Field(title="User or organisation name")]

    def call(self) -> Call:
        return post_json(self.url("/v2/auth/token"), {"identifier": self.username, "secret": self.secret})
