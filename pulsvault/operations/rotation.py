"""Changing the keys."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from allauth.mfa.models import Authenticator
from cryptography.fernet import Fernet, InvalidToken
from django.apps import apps
from django.conf import settings
from django.core.management import CommandError
from django.db import models
from django.db.models import ExpressionWrapper, F, Field, Value

from pulsvault.db import locked, writing
from pulsvault.encryption import EncryptedJSONField, decrypt, encrypt
from pulsvault.keys import SIGNING, fingerprint
from pulsvault.models import Installation
from pulsvault.server import keyring
from pulsvault.server.prepare import one_at_a_time, prepare_database

BATCH_ROWS = 200
Rewrite = Callable[[str], str]


@dataclass(frozen=True)
class Column:
    """One that holds ciphertext, read and written as it is stored."""

    model: type[models.Model]
    name: str
    stored_as: "Field[Any, Any]"
    rewritten: Callable[[Any, Rewrite], Any]

    def rows(self) -> models.QuerySet[Any]:
        rows: models.QuerySet[Any] = self.model._base_manager.filter(**{f"{self.name}__isnull": False})
        rows = rows.annotate(stored=ExpressionWrapper(F(self.name), self.stored_as))
        return rows.order_by("pk")

    def batches(self) -> Iterator[list[tuple[Any, Any]]]:
        rows = self.rows()
        while batch := list(rows.values_list("pk", "stored")[:BATCH_ROWS]):
            yield batch
            rows = self.rows().filter(pk__gt=batch[-1][0])

    def replace(self, changes: list[tuple[Any, Any, Any]]) -> None:
        """Leaves a row that has been edited since it was read, and one that is being edited, to the next pass."""
        rows = locked(self.rows().filter(pk__in=[pk for pk, _, _ in changes]), skip_locked=True)
        present = dict(rows.values_list("pk", "stored"))
        for pk, old, new in changes:
            if present.get(pk) == old:
                self.model._base_manager.filter(pk=pk).update(**{self.name: Value(new, self.stored_as)})


def _second_factor(data: dict[str, Any], rewrite: Rewrite) -> dict[str, Any]:
    return data | {name: rewrite(data[name]) for name in ("secret", "seed") if name in data}


def encrypted_columns() -> list[Column]:
    columns = [
        Column(model, field.name, models.TextField(), lambda ciphertext, rewrite: rewrite(ciphertext))
        for model in apps.get_models()
        for field in model._meta.local_fields
        if isinstance(field, EncryptedJSONField)
    ]
    # allauth keeps its ciphertext inside plain JSON, where no field's type gives it away.
    return [*columns, Column(Authenticator, "data", models.JSONField(), _second_factor)]


def _with_first_key(ciphertext: str) -> str:
    try:
        Fernet(settings.ENCRYPTION_KEYS[0]).extract_timestamp(ciphertext)  # which checks the signature
    except InvalidToken:
        return encrypt(decrypt(ciphertext))
    return ciphertext


@dataclass
class Survey:
    outdated: int  # rows that were found under a later key in the list
    unreadable: list[str]


def survey(*, re_encrypt: bool = False) -> Survey:
    found = Survey(0, [])
    for column in encrypted_columns():
        for batch in column.batches():
            changes = []
            for pk, old in batch:
                try:
                    if (new := column.rewritten(old, _with_first_key)) != old:
                        changes.append((pk, old, new))
                except (InvalidToken, ValueError):
                    found.unreadable.append(f"{column.model._meta.verbose_name} {pk}")
            found.outdated += len(changes)
            if re_encrypt and changes:
                with writing():
                    column.replace(changes)
    return found


def unreadable_problem(found: Survey) -> str | None:
    if not found.unreadable:
        return None
    return (
        f"None of the keys decrypts the secrets of {', '.join(found.unreadable[:5])} ({len(found.unreadable)} in all). "
        "Add the key that they were stored with to the end of the list, or restore a backup."
    )


def _refuse_other_writers() -> None:
    first = keyring.held_fingerprints()[0]
    if behind := [name for name, held in keyring.running_fingerprints().items() if held[0] != first]:
        raise CommandError(
            f"Secrets are still being stored with another key by {', '.join(behind)}. Restart that with the key "
            f"{first} first in its list, then run this again. {keyring.JUST_KILLED}"
        )


def rotate_encryption() -> int:
    """Stores everything with the first key, and frees the others. Gives the number of rows that needed it."""
    prepare_database()
    _refuse_other_writers()
    count = survey(re_encrypt=True).outdated
    # No process can start now, so once a pass finds nothing, nothing can bring an old key back.
    with one_at_a_time():
        _refuse_other_writers()
        while (found := survey(re_encrypt=True)).outdated:
            count += found.outdated
        if problem := unreadable_problem(found):
            raise CommandError(problem)
        Installation.objects.update(encryption_fingerprints=keyring.held_fingerprints()[:1])
    return count


def rotate_signing() -> bool:
    """Makes this process's signing key the installation's. Says whether that changed anything."""
    with one_at_a_time():
        signing, encryption = keyring.recorded_fingerprints()
        if problem := keyring.encryption_problem(encryption):
            raise CommandError(problem)
        if not keyring.signing_problem(signing):
            return False
        if running := keyring.running_fingerprints():
            raise CommandError(f"Stop {', '.join(running)} first: it signs with the old key. {keyring.JUST_KILLED}")
        SIGNING.store_if_new(settings.DATA_DIR, settings.SECRET_KEY)
        Installation.objects.update(signing_fingerprint=fingerprint(settings.SECRET_KEY))
    return True
