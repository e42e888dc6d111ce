"""What must be in place before anything runs."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from multiprocessing import get_context
from typing import Any

from django import db
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

from pulsvault.db import file_lock
from pulsvault.server import keyring, schema
from pulsvault.server.presence import Presence

ADVISORY_LOCK = int.from_bytes(b"pulsvaul")
DATABASE_WAIT_SECONDS = 30
OLDEST_SQLITE = (3, 35)  # for RETURNING
logger = logging.getLogger(__name__)


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Excludes every other start, restore and change of keys, on this machine and on the others."""
    with file_lock("prepare"), ExitStack() as held:
        if db.connection.vendor == "postgresql":
            # Waiting inside a statement would hold a snapshot, which a migration's index may in turn wait for.
            while not _advisory("pg_try_advisory_lock"):
                time.sleep(0.1)
            held.callback(_unlock)
        keyring.reread_keys()
        yield


def _advisory(function: str) -> bool:
    with db.connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [ADVISORY_LOCK])
        return bool(cursor.fetchone()[0])


def _unlock() -> None:
    with suppress(db.Error):  # a lost connection has freed it already
        _advisory("pg_advisory_unlock")


def migrate() -> None:
    if schema.pending_migrations():
        call_command("migrate", verbosity=0, skip_checks=True)
    call_command("createcachetable", verbosity=0)


def _upgrade_problem() -> str | None:
    if not (running := keyring.running_fingerprints()) or not schema.pending_migrations():
        return None
    return (
        f"This release has to upgrade the database, which an older one is still using: {', '.join(running)}. "
        f"Stop that first. {keyring.JUST_KILLED}"
    )


def _prepare() -> None:
    if db.connection.vendor == "sqlite" and sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise ImproperlyConfigured(
            f"This Python has SQLite {sqlite3.sqlite_version}, and PulsVault needs 3.35 or later. "
            "Use a newer Python build, or PostgreSQL."
        )
    if problem := schema.newer_release_problem() or " ".join(keyring.key_problems()) or _upgrade_problem():
        raise ImproperlyConfigured(problem)
    migrate()
    keyring.record_keys()


def prepare_database() -> None:
    with one_at_a_time():
        _prepare()


def _wait_for_postgresql() -> None:
    """Machines come up in any order. A server that answers, if only to refuse the password, is not waited for."""
    database = db.connection.settings_dict
    psycopg: Any = import_module("psycopg")  # 9 MB that an installation on SQLite does without
    where = {"host": database["HOST"] or None, "port": database["PORT"] or None}
    pq, address = psycopg.pq, psycopg.conninfo.make_conninfo(**where, connect_timeout=5).encode()

    def is_away() -> bool:
        return pq.PGconn.ping(address) in (pq.Ping.NO_RESPONSE, pq.Ping.REJECT)

    gives_up = time.monotonic() + DATABASE_WAIT_SECONDS
    if is_away():
        logger.warning("The database in DATABASE_URL does not answer. Waiting up to %d s.", DATABASE_WAIT_SECONDS)
        while is_away() and time.monotonic() < gives_up:
            time.sleep(0.25)


def prepare_to_run(role: str) -> Presence:
    """For the commands that keep running. Gives what tells the others so."""
    if db.connection.vendor == "postgresql":
        _wait_for_postgresql()
    with one_at_a_time():
        _prepare()
        presence = Presence(role)
        presence.arrive()
    return presence


def collect_static_files() -> None:
    """In a process of its own, or the servers would keep the memory that it used."""
    db.connections.close_all()
    with file_lock("prepare"), ProcessPoolExecutor(1, get_context("fork")) as apart:
        apart.submit(call_command, "collectstatic", interactive=False, verbosity=0).result()
