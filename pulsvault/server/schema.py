"""How the database's tables compare with this release's."""

from collections.abc import Iterable
from pathlib import Path

from django.db import connection, models
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader


def is_missing() -> bool:
    """Connecting to SQLite would make the file."""
    is_open = connection.connection is not None
    return connection.vendor == "sqlite" and not is_open and not Path(connection.settings_dict["NAME"]).exists()


def has_table(model: type[models.Model]) -> bool:
    return model._meta.db_table in connection.introspection.table_names()


def applied_migrations() -> list[tuple[str, str]]:
    return sorted(MigrationExecutor(connection).recorder.applied_migrations())


def pending_migrations() -> list[Migration]:
    executor = MigrationExecutor(connection)
    return [migration for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def from_newer_release(applied: Iterable[tuple[str, str]]) -> str | None:
    """Names a migration that this release does not have."""
    ours = MigrationLoader(None).disk_migrations
    known = {*ours, *(replaced for migration in ours.values() for replaced in migration.replaces)}
    return next((f"{app}.{name}" for app, name in applied if (app, name) not in known), None)


def newer_release_problem() -> str | None:
    if not (migration := from_newer_release(applied_migrations())):
        return None
    return (
        f"A newer release has upgraded this database (migration {migration}). "
        "Install that release, or restore a backup from before the upgrade."
    )
