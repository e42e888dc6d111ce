"""Loads a backup into an empty database of either kind, and upgrades it if it is an older release's."""

import json
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django import db
from django.apps import apps
from django.core.management import CommandError
from django.db.migrations.executor import MigrationExecutor
from pydantic import ValidationError

from pulsvault.accounts.models import Team, User
from pulsvault.operations import tables
from pulsvault.operations.backup import LEFT_OUT, MANIFEST, Manifest, member_name
from pulsvault.server import keyring, schema
from pulsvault.server.prepare import migrate, one_at_a_time
from pulsvault.server.presence import database_is_in_use

# Everything else belongs to one of these, or is what a start fills before anybody has signed up.
OWNERS = {User._meta.db_table, Team._meta.db_table}


def _checked_manifest(path: Path) -> Manifest:
    try:
        with ZipFile(path) as archive:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            if archive.testzip() or not set(map(member_name, manifest.tables)) <= set(archive.namelist()):
                raise BadZipFile
    except (BadZipFile, KeyError, EOFError, zlib.error, ValidationError):
        raise CommandError(f"{path} is not a whole PulsVault backup. Use another copy of it.") from None
    if migration := schema.from_newer_release(manifest.migrations):
        raise CommandError(f"A newer release made this backup (migration {migration}). Install that release first.")
    return manifest


def _clear_unused_database() -> None:
    if database_is_in_use():
        raise CommandError("PulsVault is running on this database. Stop it on every machine, then restore.")
    ours = LEFT_OUT | {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    for table in tables.names():
        if table not in ours or (table in OWNERS and tables.has_rows(table)):
            fresh = (
                f"Move {db.connection.settings_dict['NAME']}* out of the way"
                if db.connection.vendor == "sqlite"
                else "Point DATABASE_URL at a new database"
            )
            raise CommandError(f"This database holds data (table {table}), which is never overwritten. {fresh}.")
    tables.drop(tables.names())


def _create_tables_as_of(manifest: Manifest) -> None:
    plan = [(each, False) for each in schema.pending_migrations() if (each.app_label, each.name) in manifest.migrations]
    MigrationExecutor(db.connection).migrate([], plan=plan)


def _load(path: Path, manifest: Manifest) -> None:
    made = tables.names()  # any other table in the backup was somebody's own addition
    ours = {name: table for name, table in manifest.tables.items() if name in made}
    with ZipFile(path) as archive, db.connection.constraint_checks_disabled(), db.transaction.atomic():
        tables.empty(list(ours))  # a migration may have added rows
        for name, table in ours.items():
            with archive.open(member_name(name)) as member:
                try:
                    tables.write(name, table.columns, map(json.loads, member))
                except (db.DataError, db.IntegrityError) as error:
                    cause = str(error).splitlines()[0]  # the further lines quote the row
                    raise CommandError(f"Nothing was restored: the table {name} refused a row: {cause}") from None
            if table.last_id:
                tables.set_last_id(name, table.last_id)
        db.connection.check_constraints()


def restore(path: Path) -> Manifest:
    manifest = _checked_manifest(path)
    with one_at_a_time():
        if problem := keyring.encryption_problem(manifest.encryption_fingerprints, "this backup"):
            raise CommandError(problem)
        _clear_unused_database()
        _create_tables_as_of(manifest)
        _load(path, manifest)
        migrate()
        tables.analyse()
    return manifest
