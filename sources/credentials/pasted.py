"""Secrets that carry their own expiry date. Nobody is contacted, so a revocation goes unseen."""

import json
import re
from abc import abstractmethod
from contextlib import suppress
from datetime import timedelta
from typing import Annotated, ClassVar

from django.utils import timezone
from django.utils.http import urlsafe_base64_decode
from pydantic import AfterValidator, Field

from pulsvault.config import Secret
from sources.certificates import first_to_expire
from sources.check import Finding, Outcome
from sources.credentials.expiry import Expiry, from_epoch
from sources.credentials.provider import MultilineSecret, Provider, Unusable, readable_by

CLOCK_SKEW = timedelta(minutes=1)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----")


def _certificates_only(text: str) -> str:
    """Drops a private key that was pasted along, and mends line breaks that were lost or escaped."""
    bodies = ["\n".join(body.split()) for body in _CERTIFICATE.findall(text.replace("\\n", "\n"))]
    return "\n".join(f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----" for body in bodies)


def certificate_expiry(pem: str) -> Expiry:
    """A chain ends with the first of its certificates to expire."""
    with suppress(ValueError):
        first, _ = first_to_expire(_certificates_only(pem))
        return Expiry(first.not_valid_after_utc, first.not_valid_before_utc)
    raise Unusable("This is not a certificate in PEM form, from BEGIN CERTIFICATE to its end.")


def _token_expiry(token: str) -> Expiry:
    with suppress(ValueError, RecursionError):
        _header, payload, _signature = token.split(".")
        claims = json.loads(urlsafe_base64_decode(payload))
        if isinstance(claims, dict):
            expires_at = from_epoch(claims.get("exp"))
            if expires_at or claims.get("exp") is None:
                return Expiry(expires_at, from_epoch(claims.get("iat")))
    raise Unusable("This is not a JWT: three parts with dots between them, and any exp claim in seconds.")


class _Dated(Provider):
    expiry_only = True
    noun: ClassVar[str]

    @abstractmethod
    def expiry(self) -> Expiry: ...

    def target(self) -> str:
        return ""

    def verify(self) -> Finding:
        expiry = self.expiry()
        if expiry.at and expiry.at + CLOCK_SKEW < timezone.now():
            return expiry.added_to(Finding(Outcome.FAILED, f"The {self.noun} has expired"))
        state = "has not expired" if expiry.at else "names no expiry date"
        return expiry.added_to(Finding(Outcome.OK, f"The {self.noun} {state}. Only its date is checked"))


class Certificate(_Dated):
    label, noun = "Certificate (expiry only)", "certificate"
    prefix = r"(?s).*-----BEGIN CERTIFICATE-----"

    secret: Annotated[
        MultilineSecret,
        readable_by(certificate_expiry),
        AfterValidator(_certificates_only),
        Field(title="Certificate", description="In PEM form, alone or with its chain. A private key is not kept."),
    ]

    def expiry(self) -> Expiry:
        return certificate_expiry(self.secret)


class Jwt(_Dated):
    label, noun = "JWT (expiry only)", "token"
    prefix = r"(Bearer )?eyJ[\w-]+\.ey[\w-]+\.[\w-]*$"

    secret: Annotated[Secret, readable_by(_token_expiry), Field(title="Token")]

    def expiry(self) -> Expiry:
        return _token_expiry(self.secret)
