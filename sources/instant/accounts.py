"""Sessions in accounts' names, kept so that a token serves many calls."""

import json
from collections.abc import Callable
from typing import cast

from pydantic import ValidationError

from pulsvault.accounts.tokens import digest
from pulsvault.errors import Invalid
from sources.credentials.engine import Service
from sources.credentials.stores import Unreadable
from sources.instant.problems import Cause, Problem
from sources.instant.providers.definition import Definition
from sources.instant.providers.session import Login, Session
from sources.models import Source
from sources.running import present_settings


def _log_in(definition: Definition, account: Source | None) -> Callable[[], Login]:
    """What it gives runs on a thread of the pool, so the account must have been read with its store."""

    def log_in() -> Login:
        if account is None:
            raise Problem(Cause.ACCOUNT, "Its account was deleted")
        try:
            settings = present_settings(account)
        except Unreadable as problem:
            raise Problem(Cause.ACCOUNT, f"Its secret could not be read from its store: {problem}") from None
        except (Invalid, ValidationError):
            raise Problem(Cause.ACCOUNT, "The secret in its store could not be used") from None
        return definition.log_in(cast(Service, settings))

    return log_in


def _version(account: Source | None) -> str:
    store = account and account.store and (account.store.config, account.store.enabled)
    return digest(json.dumps(account and (account.config, account.store_path, account.store_field, store)))


class Sessions:
    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], tuple[str, Session]] = {}

    def of(self, definition: Definition, account: Source | None) -> Session:
        key, version = (definition.label, definition.identity()), _version(account)
        if key not in self._kept or self._kept[key][0] != version:
            self._kept[key] = version, Session(_log_in(definition, account), definition.home, definition.headers)
        return self._kept[key][1]
