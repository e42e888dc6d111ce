"""A backup is a zip file: a line of JSON for each batch of each table's rows, and a manifest."""

import json
import os
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel

from pulsvault.keys import sync_folder
from pulsvault.operations import tables
from pulsvault.server import keyring, schema

MANIFEST = "manifest.json"
# A session's id is as good as a password, so a stolen backup must not hold it. The rest are made afresh.
LEFT_OUT = {"django_session", "django_migrations", "pulsvault_cache", "pulsvault_process"}


class Table(BaseModel):
    columns: list[str]
    rows: int
    last_id: int | None


class Manifest(BaseModel):
    made_at: AwareDatetime
    migrations: list[tuple[str, str]]
    signing_fingerprint: str
    encryption_fingerprints: list[str]
    tables: dict[str, Table]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())


def member_name(table: str) -> str:
    return f"tables/{table}.jsonl"


def _add_table(archive: ZipFile, table: str) -> Table:
    columns, count = list(tables.column_types(table)), 0
    with archive.open(member_name(table), "w", force_zip64=True) as member:
        for rows in tables.read(table, columns):
            member.write(json.dumps(rows, default=tables.as_in_sqlite, separators=(",", ":")).encode() + b"\n")
            count += len(rows)
    return Table(columns=columns, rows=count, last_id=tables.last_id(table))


def _fill(archive: ZipFile) -> Manifest:
    with tables.snapshot():
        signing, encryption = keyring.recorded_fingerprints()
        manifest = Manifest(
            made_at=timezone.now(),
            migrations=schema.applied_migrations(),
            signing_fingerprint=signing,
            encryption_fingerprints=encryption,
            tables={table: _add_table(archive, table) for table in tables.names() if table not in LEFT_OUT},
        )
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))  # last, so that only a whole backup has one
    return manifest


def back_up(path: Path) -> Manifest:
    if schema.is_missing() or not keyring.recorded_fingerprints()[1]:
        raise CommandError(
            f"There is no installation to back up. Give this command the service's PULSVAULT_DATA_DIR "
            f"(now {settings.DATA_DIR}) and DATABASE_URL."
        )
    if path.exists():
        raise CommandError(f"{path} exists already. Name a new file, or a folder.")
    # The draft has mode 600.
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".pulsvault-", suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                manifest = _fill(archive)
            file.flush()
            os.fsync(descriptor)
        Path(draft).rename(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(path.parent)
    return manifest
