"""What every trigger definition has in common. A definition talks to its provider and never to the database."""

import math
import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum, auto
from typing import Annotated, Any, ClassVar

from django.utils.crypto import constant_time_compare
from pydantic import AfterValidator, Field

from pulsvault.config import Config
from pulsvault.inputs import RowId, TypedList
from pulsvault.links import origin
from sources.credentials.engine import Service
from sources.instant.providers.session import Login, Session

MAX_TARGETS = 50
MAX_DEPTH, MAX_TEXT = 100, 500
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
Cursor = dict[str, Any]
# The rules of a list of targets. Each definition adds what one target looks like.
SomeTargets = Field(min_length=1, max_length=MAX_TARGETS)
Distinct = AfterValidator(lambda names: list(dict.fromkeys(names)))


@dataclass(frozen=True, repr=False)
class Registration:
    """A subscription, as its provider's client needs it. All but `remote_id` is stored before the first call."""

    target: str
    name: str
    callback_url: str
    secret: str
    remote_id: str = ""


@dataclass(frozen=True)
class Granted:
    remote_id: str
    expires_at: datetime | None = None


class NameTaken(Exception):
    """An attempt that a crash cut off did make this subscription, and the provider will not describe it."""


def _storable(value: Any, depth: int = 0) -> Any:
    """Without a NUL, half a surrogate pair or an infinite number, which a database refuses."""
    if depth > MAX_DEPTH:
        raise ValueError("It is nested too deeply.")
    if isinstance(value, dict):
        return {_storable(name): _storable(each, depth + 1) for name, each in value.items()}
    if isinstance(value, list):
        return [_storable(each, depth + 1) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return _UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value


@dataclass(repr=False)
class Change:
    """It is forwarded unless its item was last seen in this version, by push or by poll."""

    item: str
    version: str
    kind: str
    title: str
    event: dict[str, Any]

    def __post_init__(self) -> None:
        """Many sources' changes are saved together, so one that could not be would hold up them all."""
        texts = (_storable(str(each)[:MAX_TEXT]) for each in (self.item, self.version, self.kind, self.title))
        self.item, self.version, self.kind, self.title = texts
        self.event = _storable(self.event)


@dataclass(frozen=True, repr=False)
class Page:
    changes: list[Change]
    cursor: Cursor
    more: bool = False
    cursor_expired: bool = False  # `cursor` then starts a fresh listing


class Signal(StrEnum):
    HELLO = auto()  # proves that the address works, and reports no change
    CHANGED = auto()
    MISSED = auto()
    RENEW = auto()
    REMOVED = auto()


@dataclass(frozen=True, repr=False)
class Notice:
    """What a verified push said. CHANGED without a change means "read now"."""

    signal: str
    change: Change | None = None
    remote_id: str = ""


class Unverified(Exception):
    """The push does not prove that it came from the provider."""


def verify(given: object, expected: str) -> None:
    if not (isinstance(given, str) and given.isascii() and constant_time_compare(given, expected)):
        raise Unverified


class Definition(Config):
    label: ClassVar[str]
    home: ClassVar[str]
    headers: ClassVar[Mapping[str, str]] = {}
    account_providers: ClassVar[tuple[str, ...]]
    permission: ClassVar[str]  # completes "Grant the account ..."
    renewal_window: ClassVar[timedelta] = timedelta(0)
    longest_life: ClassVar[timedelta] = timedelta(days=30)  # for how long stopping one is worth trying
    renews_by_replacing: ClassVar[bool] = False
    allows_overlap: ClassVar[bool] = True  # two subscriptions to one target
    handshake_parameter: ClassVar[str] = ""
    own_targets: ClassVar[tuple[str, ...]] = ()  # those that mean something else to each account
    items_expire: ClassVar[bool] = False  # each change is an item of its own, which need not be remembered for good

    account: RowId
    targets: Annotated[list[str], TypedList]
    forward_to: RowId

    def identity(self) -> str:
        """In whose name it calls."""
        return str(self.account)

    def origin_for(self, account_config: Mapping[str, Any]) -> str:
        return origin(account_config.get("base_url", self.home))

    @abstractmethod
    def log_in(self, account: Service) -> Login: ...

    @abstractmethod
    def subscribe(self, session: Session, wanted: Registration) -> Granted:
        """Safe to repeat: it finds what an earlier attempt with this registration made."""

    def renew(self, session: Session, live: Registration) -> Granted | None:
        """Extends it in place. None means that it has to be made anew."""
        return None

    def confirm(self, session: Session, live: Registration) -> bool:
        """Whether the provider still has it, as far as it tells."""
        session.login()
        return True

    @abstractmethod
    def stop(self, session: Session, unwanted: Registration) -> None:
        """Safe to repeat, and to call when nothing is known to have been made."""

    @classmethod
    @abstractmethod
    def notices(cls, secret: str, headers: Mapping[str, str], body: bytes) -> list[Notice]:
        """Reads a push, or raises `Unverified`."""


class Pollable(Definition):
    """A definition with a polling counterpart."""

    @abstractmethod
    def read(self, session: Session, target: str, cursor: Cursor) -> Page:
        """One page of changes. An empty cursor starts the first listing."""

    def removal(self, item: str) -> Change | None:
        """What to forward for an item that a fresh listing no longer holds."""
        return None
