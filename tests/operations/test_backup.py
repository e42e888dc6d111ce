import errno
import pickle
from contextlib import closing
from datetime import timedelta
from zipfile import ZipFile

import pytest
from django.core.management import CommandError
from django.db import connection

from pulsvault.accounts.models import Team
from pulsvault.operations import backup, tables
from sources.models import Source
from tests.operations.conftest import new_key, run
from tests.support.access import World
from tests.support.http import reply
from tests.support.postgresql import Cluster

pytestmark = pytest.mark.django_db(transaction=True)

# Through the models, which the backup does not use. It runs in the restored installation too.
CONTENTS = """
from django.apps import apps
models = [each for each in apps.get_models(include_auto_created=True) if each._meta.db_table != "django_session"]
contents = {each._meta.label: list(each._base_manager.order_by("pk").values()) for each in models}
"""
RESTORE_AND_REPORT = f"""
import pickle
from django.core.management import call_command
call_command("restore", "backup.zip")
{CONTENTS}
team = Team.objects.create(slug="next", name="Next")
open("contents", "wb").write(pickle.dumps((contents, team.pk)))
team.delete()
call_command("migrate", "django_q", "0017")  # so that the next restore is of an older release's backup
call_command("backup", "next.zip")
"""


def restored(installation, **settings):
    """The contents, and the id that a new team gets. The backup is replaced with one of that database."""
    finished = installation.run("shell", "-c", RESTORE_AND_REPORT, **settings)
    assert finished.stderr == ""
    (installation.folder / "next.zip").replace(installation.folder / "backup.zip")
    return pickle.loads((installation.folder / "contents").read_bytes())


@pytest.mark.sqlite
def test_every_table_survives_the_move_to_postgresql_and_back(key, member, worker, server, installation, settings):
    worker.clock.shift(0.123456)
    World(member, worker, server(reply(410)))
    text = "tab\t line\r\n back\\slash \\N \\. 'quote\" % ü 🔑"
    Source.objects.update(lifetime=timedelta(days=90, microseconds=7), last_error=text)
    deleted = Team.objects.create(slug="gone", name="Gone").pk
    Team.objects.filter(pk=deleted).delete()
    exec(CONTENTS, original := {})
    assert sum(map(bool, original["contents"].values())) > 30
    run("backup", installation.folder / "backup.zip")
    installation.environment |= {"PULSVAULT_ENCRYPTION_KEYS": key, "PULSVAULT_SECRET_KEY": settings.SECRET_KEY}

    with Cluster() as cluster:
        assert restored(installation, DATABASE_URL=cluster.url) == (original["contents"], deleted + 1)
    assert restored(installation) == (original["contents"], deleted + 2)


def test_restore_refuses_and_changes_nothing(key, use_keys, admin, tmp_path, monkeypatch):
    run("backup", whole := tmp_path / "whole.zip")
    content = whole.read_bytes()
    with ZipFile(whole) as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
        rows = archive.getinfo(backup.member_name("auth_permission")).header_offset + 200
        manifest = archive.read(backup.MANIFEST).decode()
    assert admin.email.encode() in stored
    assert admin.browser.session.session_key.encode() not in stored

    bad = tmp_path / "bad.zip"
    for damaged in (b"", content[:-100], content[:rows] + b"damage" + content[rows + 6 :]):
        bad.write_bytes(damaged)
        with pytest.raises(CommandError, match="not a whole PulsVault backup"):
            run("restore", bad)
    with ZipFile(whole) as archive, ZipFile(bad, "w") as newer:
        for name in archive.namelist():
            is_manifest = name == backup.MANIFEST
            newer.writestr(name, manifest.replace("0001_initial", "9999_later") if is_manifest else archive.read(name))
    with pytest.raises(CommandError, match="A newer release made this backup"):
        run("restore", bad)
    with pytest.raises(CommandError, match="holds data"):
        run("restore", whole)
    use_keys(new_key())
    with pytest.raises(CommandError, match="the secrets in this backup were stored with"):
        run("restore", whole)
    assert admin.get("/projects")["count"] == 1


def test_a_backup_that_fails_leaves_no_file_and_replaces_none(key, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (folder := tmp_path / "backups").mkdir()
    (folder / "earlier.zip").write_text("earlier")
    with pytest.raises(CommandError, match="exists already"):
        run("backup", folder / "earlier.zip")
    monkeypatch.setattr(backup.os, "fsync", full_disk)
    with pytest.raises(CommandError, match=r"No backup was made.*No space left"):
        run("backup", folder)
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]


def test_a_snapshot_neither_sees_nor_holds_up_a_writer(tmp_path, monkeypatch):
    # The tests' own SQLite database is in memory, where it has no write-ahead log.
    on_disk = {"NAME": tmp_path / "file.sqlite3"} if connection.vendor == "sqlite" else {}
    reader, writer = connection.copy(), connection.copy()
    for each in (reader, writer):
        each.settings_dict |= on_disk
    with closing(reader), closing(writer), writer.cursor() as cursor:
        if on_disk:
            monkeypatch.setattr(tables, "connection", reader)
        cursor.execute("CREATE TABLE numbers (number integer)")
        cursor.execute("INSERT INTO numbers VALUES (1)")
        with tables.snapshot():
            assert list(tables.read("numbers", ["number"])) == [[(1,)]]
            cursor.execute("INSERT INTO numbers VALUES (2)")
            assert list(tables.read("numbers", ["number"])) == [[(1,)]]
        assert list(tables.read("numbers", ["number"])) == [[(1,), (2,)]]
        cursor.execute("DROP TABLE numbers")
