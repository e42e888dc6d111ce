"""Wakes the workers when work has been committed: by NOTIFY on PostgreSQL, and on SQLite through a named pipe.

A wake-up only saves time. One that is lost is made up for by the next tick.
"""

import os
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, Error, connection, connections, transaction

# The byte that is written says which jobs to step. The others' queries would hold up the send.
EVERY_JOB, SENDING = b".", b"s"
RECONNECT_SECONDS = 1


def wake_worker(topic: bytes = EVERY_JOB) -> None:
    # After the commit: a NOTIFY inside the transaction would make PostgreSQL flush commits one at a time.
    transaction.on_commit(partial(_ring if connection.vendor == "sqlite" else _notify, topic))


def listen() -> int:
    """A descriptor from which the topics can be read."""
    if connection.vendor == "sqlite":
        with suppress(FileExistsError):
            os.mkfifo(_pipe(), 0o600)
        # Opened for writing too, so that it never reads as closed between two writers.
        return os.open(_pipe(), os.O_RDWR | os.O_NONBLOCK)
    reader, writer = os.pipe()
    threading.Thread(target=_relay, args=[writer], name="listener", daemon=True).start()
    return reader


def _pipe() -> Path:
    return settings.DATA_DIR / "worker.pipe"


def _ring(topic: bytes) -> None:
    with suppress(OSError):  # no worker is listening, or it has plenty of wake-ups already
        descriptor = os.open(_pipe(), os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(descriptor, topic)
        finally:
            os.close(descriptor)


def _notify(topic: bytes) -> None:
    with suppress(Error), connection.cursor() as cursor:
        cursor.execute("SELECT pg_notify('pulsvault', %s)", [topic.decode()])


def _relay(writer: int) -> None:
    database: Any = connections[DEFAULT_DB_ALIAS]  # this thread's own
    while True:
        with suppress(Error), database.wrap_database_errors, database.cursor() as cursor:
            cursor.execute("LISTEN pulsvault")
            os.write(writer, EVERY_JOB)  # for what was committed while nobody listened
            for notice in database.connection.notifies():
                os.write(writer, notice.payload.encode())
        database.close()
        time.sleep(RECONNECT_SECONDS)
