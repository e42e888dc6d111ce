"""Google's service-account keys and refresh tokens."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Self
from urllib.parse import quote

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pydantic import Field

from pulsvault.config import Secret
from pulsvault.outbound.http import Answer
from sources.credentials.apis.oauth import ClientId
from sources.credentials.calls import Call, post_form
from sources.credentials.engine import Service
from sources.credentials.expiry import Expiry, from_now
from sources.credentials.pasted import certificate_expiry
from sources.credentials.provider import MultilineSecret, Unusable, readable_by
from sources.credentials.rules import CLOCK, equals, has, rejected, says, unclear, valid

TOKEN_HOST = "https://oauth2.googleapis.com"


@dataclass(frozen=True, repr=False)
class KeyFile:
    """Its `token_uri` is ignored: a file must not choose where we connect."""

    email: str
    key_id: str
    pem: str

    @classmethod
    def read(cls, text: str) -> Self:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            # A .env file's double quotes turn the key's \n into real line breaks.
            file = json.loads(text.removeprefix("\ufeff"), strict=False)
            return cls(str(file["client_email"]), str(file.get("private_key_id", "")), str(file["private_key"]))
        raise Unusable("This is not a service account's whole JSON key file.")

    def private_key(self) -> rsa.RSAPrivateKey:
        with suppress(ValueError, TypeError, UnsupportedAlgorithm):
            if isinstance(key := serialization.load_pem_private_key(self.pem.encode(), None), rsa.RSAPrivateKey):
                return key
        raise Unusable("The private key in this file is damaged.")

    def assertion(self, scope: str, subject: str) -> str:
        now = int(time.time())
        claims = {"iss": self.email, "aud": f"{TOKEN_HOST}/token", "scope": scope, "iat": now, "exp": now + 600}
        claims |= {"sub": subject} if subject else {}
        return jwt.encode(claims, self.private_key(), "RS256", {"kid": self.key_id})


class ServiceAccount(Service):
    label = "Google Cloud"
    home = TOKEN_HOST
    prefix = r'(?s)\ufeff?\{.*"type"\s*:\s*"service_account"'
    rules = (
        valid(200, has("access_token")),
        unclear(400, says("short-lived token"), why=CLOCK),
        rejected(400, equals("error", "invalid_grant"), says("Invalid JWT Signature")),
        rejected(400, equals("error", "invalid_grant"), says("account not found"), why="The service account is gone"),
    )

    secret: Annotated[
        MultilineSecret, readable_by(lambda text: KeyFile.read(text).private_key()), Field(title="JSON key file")
    ]

    def call(self, scope: str = "https://www.googleapis.com/auth/userinfo.email", subject: str = "") -> Call:
        grant = "urn:ietf:params:oauth:grant-type:jwt-bearer"
        assertion = KeyFile.read(self.secret).assertion(scope, subject)
        return post_form(self.url("/token"), {"grant_type": grant, "assertion": assertion})

    def look_up_expiry(self, answer: Answer) -> Expiry:
        file = KeyFile.read(self.secret)
        path = f"/robot/v1/metadata/x509/{quote(file.email, safe='')}"
        published = self.send(Call(self.url(path, usually_at="https://www.googleapis.com"), {}))
        with suppress(Unusable):
            return certificate_expiry(str(published.field(file.key_id)))
        return Expiry()


class RefreshToken(Service):
    """Unlike most, Google's refresh tokens do not rotate, so using one changes nothing."""

    label = "Google OAuth"
    home = TOKEN_HOST
    prefix = r"1//[\w-]{20}"
    rules = (
        valid(200, has("access_token"), why="Google accepted the refresh token"),
        rejected(400, equals("error", "invalid_grant"), why="The refresh token has expired or was revoked"),
        rejected(
            (400, 401),
            equals("error", "invalid_client", "deleted_client", "disabled_client"),
            why="Google rejected the OAuth client",
        ),
        unclear((400, 401), equals("error", "unauthorized_client"), why="The token may belong to another client"),
    )

    secret: Annotated[Secret, Field(title="Refresh token")]
    username: ClientId
    client_secret: Secret

    def call(self) -> Call:
        client = {"client_id": self.username, "client_secret": self.client_secret}
        return post_form(self.url("/token"), {"grant_type": "refresh_token", "refresh_token": self.secret, **client})

    def expiry(self, answer: Answer) -> Expiry:
        return Expiry(from_now(answer.number("refresh_token_expires_in")))
