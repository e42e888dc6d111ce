"""The kinds of source, and what differs between them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pulsvault.config import Config
from pulsvault.errors import Invalid
from sources.check import Check
from sources.credentials.registry import PROVIDERS
from sources.instant.providers.registry import DEFINITIONS
from sources.monitors.registry import TYPES

CREDENTIAL, REPORTED = "credential", "reported"
MONITOR, INSTANT = "monitor", "instant"


@dataclass(frozen=True)
class SourceKind:
    label: str
    event_type: str
    threshold: int
    interval_seconds: int | None
    providers: Mapping[str, type[Check]]  # none for a kind that PulsVault does not check itself
    expiry_event_type: str = ""  # none for a kind that has no expiry date
    behaviour: str = ""  # the dotted name of its Behaviour
    definitions: Mapping[str, type[Config]] = field(default_factory=dict)  # providers with settings but no check


KINDS = {
    CREDENTIAL: SourceKind(
        "Credential",
        "credential.failing",
        2,
        15 * 60,
        PROVIDERS,
        "credential.expiring",
        behaviour="sources.instant.moving.AccountBehaviour",
    ),
    MONITOR: SourceKind(
        "Monitor", "monitor.down", 3, 60, TYPES, "ssl.expiring", behaviour="sources.monitors.behaviour.MonitorBehaviour"
    ),
    INSTANT: SourceKind(
        "Instant",
        "subscription.failing",
        2,
        None,
        {},
        behaviour="sources.instant.editing.InstantBehaviour",
        definitions=DEFINITIONS,
    ),
    REPORTED: SourceKind("Reported", "check.failing", 2, None, {}),
}


def kind_choices() -> list[tuple[str, str]]:
    return [(name, kind.label) for name, kind in KINDS.items()]


def require_provider(kind: str, provider: str) -> None:
    addable = {name: known for name, each in KINDS.items() if (known := [*each.providers, *each.definitions])}
    if kind not in addable:
        hint = "A reported source is made by the first result posted for its path."
        raise Invalid({"kind": f"Choose one of: {', '.join(addable)}. {hint}"})
    if provider not in addable[kind]:
        raise Invalid({"provider": f"Choose one of: {', '.join(addable[kind])}."})


def named_check(kind: str, provider: str) -> type[Check]:
    require_provider(kind, provider)
    return KINDS[kind].providers[provider]
