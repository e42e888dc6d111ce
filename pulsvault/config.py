"""The settings of a channel kind or a provider. Marks on its fields drive masking and editing."""

import ssl
from collections.abc import Mapping
from enum import Enum, auto
from typing import Annotated, Any, Self, cast
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints

from pulsvault.errors import Invalid
from pulsvault.inputs import Input, nested, on_one_line, web_address
from pulsvault.outbound import guard


class Mark(Enum):
    SECRET = auto()  # written and never read back
    NEVER_SENT = auto()  # a secret that stays here, such as a signing key
    ENDPOINT = auto()  # decides where secrets are sent
    RECIPIENT = auto()  # decides who hears a notification
    MULTILINE = auto()  # drawn as a text area
    ADVANCED = auto()  # folded away in the form


class Config(Input):
    @classmethod
    def marked(cls, *marks: Mark) -> set[str]:
        return {name for name, field in cls.model_fields.items() if any(m in field.metadata for m in marks)}

    @classmethod
    def entered(cls, given: Mapping[str, Any], stored: Mapping[str, Any] | None = None) -> Self:
        """Validates what a user entered, on top of the stored settings when it is an edit."""
        with nested("config"):
            # An explicit null returns a setting to its default, which is how a secret is removed.
            merged = {name: value for name, value in {**(stored or {}), **given}.items() if value is not None}
            config = cls.model_validate(merged)
            for name in cls.marked(Mark.ENDPOINT):
                if name in given or (stored and config.sends_secrets() != cls.load(stored).sends_secrets()):
                    _refuse_unreachable(name, getattr(config, name), config.sends_secrets())
            # Otherwise an editor could have a secret that they never knew sent to a server of their own.
            if stored and config.differs(stored, Mark.ENDPOINT):
                kept = cls.marked(Mark.SECRET) - cls.marked(Mark.NEVER_SENT) - set(given)
                if again := sorted(name for name in kept if stored.get(name)):
                    raise Invalid(dict.fromkeys(again, "Enter this again to change where it is sent."))
        return config

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        """Stored settings were valid when saved, and a stricter rule must not stop them working."""
        return cast(Self, cls.model_construct(**stored))

    def sends_secrets(self) -> bool:
        """Or a notification. Either needs HTTPS."""
        return True

    def differs(self, stored: Mapping[str, Any], *marks: Mark) -> bool:
        def settled(config: Config, name: str) -> object:
            value = getattr(config, name)
            return sorted(value) if isinstance(value, list) else value

        before = self.load(stored)
        return any(settled(self, name) != settled(before, name) for name in self.marked(*marks))

    def stored(self) -> dict[str, Any]:
        """Optional settings that are empty are left out, so that they validate again as "not given"."""
        return {name: value for name, value in self.model_dump(mode="json").items() if value != ""}

    def readable(self) -> dict[str, Any]:
        secret = self.marked(Mark.SECRET)
        return {name: value for name, value in self if name not in secret}


def _refuse_unreachable(field: str, value: object, sends_secrets: bool) -> None:
    if isinstance(value, str) and value.lower().startswith(("http://", "https://")):
        try:
            guard.vet_url(value, sends_secrets=sends_secrets)
        except guard.Refused as refusal:
            raise Invalid({field: str(refusal)}) from None
        except ValueError:
            raise Invalid({field: "This starts like an address, but is not one."}) from None


def _certificates(pem: str) -> str:
    if pem:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
        except (ssl.SSLError, TypeError, ValueError):
            raise ValueError("Paste certificates in PEM form, from BEGIN CERTIFICATE to its end.") from None
    # A browser sends a text area back with CRLF, which must not count as a change.
    return "\n".join(pem.splitlines())


def _without_login(url: str) -> str:
    if "@" in urlsplit(url).netloc:
        raise ValueError("Leave the user name and password out of this address, which is not kept secret.")
    return url


Port = Annotated[int, Field(ge=1, le=65535), Mark.ENDPOINT]
_Address = Annotated[str, StringConstraints(max_length=2000), AfterValidator(web_address), Mark.ENDPOINT]
Url = Annotated[_Address, AfterValidator(_without_login)]
BaseUrl = Annotated[Url, AfterValidator(lambda url: url.rstrip("/"))]
SecretUrl = Annotated[_Address, Mark.SECRET]
Secret = Annotated[str, StringConstraints(min_length=1, max_length=8000), AfterValidator(on_one_line), Mark.SECRET]
CaCertificate = Annotated[
    str,
    Field(
        max_length=20_000,
        title="CA certificate",
        description="Only for a server with a private certificate authority, in PEM form.",
    ),
    AfterValidator(_certificates),
    Mark.ENDPOINT,
    Mark.MULTILINE,
    Mark.ADVANCED,
]
