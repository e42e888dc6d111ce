"""AWS access keys, and the Signature Version 4 with which they are used."""

import hashlib
import hmac
from dataclasses import replace
from typing import Annotated, Self
from urllib.parse import quote, urlsplit

from django.utils import timezone
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pulsvault.config import Mark, Secret
from pulsvault.errors import Invalid
from pulsvault.inputs import any_case, matching
from sources.credentials.answers import LIMITING
from sources.credentials.calls import Call, post_form
from sources.credentials.engine import Service
from sources.credentials.provider import Identifier, OptionalSecret
from sources.credentials.rules import CLOCK, Sign, contains, rejected, unclear, valid

DEFAULT_REGION = "us-east-1"
REGION = r"[a-z]{2,4}(?:-[a-z]+){1,2}-\d{1,2}"


def endpoint(service: str, region: str) -> str:
    return f"https://{service}.{region}.amazonaws.com{'.cn' if region.startswith('cn-') else ''}"


def _error(*codes: str) -> Sign:
    return contains(f"<Code>({'|'.join(codes)})</Code>")


class Aws(Service):
    label = "AWS"
    shape, variable = r"[A-Za-z0-9/+]{40}", r"AWS_SECRET_(ACCESS_)?KEY"
    username_shape = r"A[KS]IA[A-Z0-9]{16}"
    rules = (
        valid(200, contains("<Arn>arn:"), contains("</GetCallerIdentityResponse>")),
        unclear((400, 403), contains("Signature expired|not yet current|RequestExpired"), why=CLOCK),
        rejected(403, _error("InvalidClientTokenId", "SignatureDoesNotMatch")),
        rejected((400, 403), _error("ExpiredToken"), why="The temporary AWS key has expired"),
        unclear(400, _error("Throttling"), why=LIMITING),
    )

    secret: Annotated[Secret, Field(title="Secret access key")]
    username: Annotated[Identifier, Field(title="Access key ID")]
    region: Annotated[
        str,
        BeforeValidator(any_case),
        AfterValidator(matching(f"({REGION})?", "Enter a region such as eu-west-1.")),
        Field(description="Needed for GovCloud and China, and to read from Secrets Manager outside us-east-1."),
        Mark.ENDPOINT,
    ] = ""
    session_token: Annotated[OptionalSecret, Field(description="Only for a temporary key."), Mark.ADVANCED] = ""

    @model_validator(mode="after")
    def _temporary_key_has_its_token(self) -> Self:
        if self.username.startswith("ASIA") and not self.session_token:
            raise Invalid({"session_token": "A temporary key works only with its session token."})
        return self

    def usual_address(self) -> str:
        return endpoint("sts", self.region) if self.region else "https://sts.amazonaws.com"

    def call(self) -> Call:
        call = post_form(self.url("/"), {"Action": "GetCallerIdentity", "Version": "2011-06-15"}, Accept="text/xml")
        return self.signed(call, "sts", self.region or DEFAULT_REGION)

    def signed(self, call: Call, service: str, region: str) -> Call:
        """For a call without a query."""
        url, stamp = urlsplit(call.url), f"{timezone.now():%Y%m%dT%H%M%SZ}"
        headers = {**call.headers, "Host": url.netloc, "X-Amz-Date": stamp}
        if self.session_token and not self.username.startswith("AKIA"):  # AWS refuses a lasting key that has one
            headers["X-Amz-Security-Token"] = self.session_token
        covered = sorted((name.lower(), value) for name, value in headers.items() if name != "Accept")
        names, lines = ";".join(name for name, _ in covered), "".join(f"{name}:{value}\n" for name, value in covered)
        canonical = "\n".join([call.method, quote(url.path), "", lines, names, _digest(call.body or b"")])
        scope = f"{stamp[:8]}/{region}/{service}/aws4_request"
        # The key is derived through each part of the scope, and then signs the request.
        key = f"AWS4{self.secret}".encode()
        for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{_digest(canonical.encode())}"):
            key = hmac.digest(key, part.encode(), "sha256")
        proof = f"Credential={self.username}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
        return replace(call, headers={**headers, "Authorization": f"AWS4-HMAC-SHA256 {proof}"})


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
