"""How the commands of one installation know of each other."""

import fcntl
import os
import socket
import threading
import time
from contextlib import suppress
from typing import BinaryIO

from django import db
from django.conf import settings
from django.db.models.functions import Now

from pulsvault.db import writing
from pulsvault.models import GONE_AFTER, Process
from pulsvault.monitoring import listening
from pulsvault.server.keyring import held_fingerprints

BEAT_SECONDS = 5
WORKER = "worker"


def _lock_file() -> BinaryIO:
    return (settings.DATA_DIR / "running.lock").open("ab")


class Presence:
    """This command's `Process` row."""

    def __init__(self, role: str) -> None:
        self.machine, self.serves_requests = f" on {socket.gethostname()} (", role != WORKER
        self.process_name = f"{role}{self.machine}pid {os.getpid()})"
        self.lock = _lock_file()
        fcntl.flock(self.lock, fcntl.LOCK_SH)

    def arrive(self) -> None:
        self.announce()
        if self.serves_requests:
            # A row from this machine may be that of a command that has just been killed.
            others = Process.objects.running().exclude(name__contains=self.machine).exclude(name__startswith=WORKER)
            listening.beat(after_a_gap=not others.exists())

    def announce(self) -> None:
        facts = {"public_url": settings.PUBLIC_URL, "encryption_fingerprints": held_fingerprints(), "seen_at": Now()}
        with writing():
            if not Process.objects.filter(name=self.process_name).update(**facts):
                Process.objects.filter(seen_at__lt=Now() - GONE_AFTER).delete()
                Process.objects.create(name=self.process_name, **facts)

    def keep_fresh(self) -> None:
        """On a thread, so call it in a process that will not fork again."""

        def run() -> None:
            while True:
                gap = listening.turned_a_ping_away.is_set()
                listening.turned_a_ping_away.clear()
                try:
                    with writing():
                        self.announce()
                        if self.serves_requests:
                            listening.beat(after_a_gap=gap)
                except db.Error:  # which the services report
                    db.connection.close()
                    if gap:
                        listening.turned_a_ping_away.set()
                time.sleep(BEAT_SECONDS)

        threading.Thread(target=run, name="presence", daemon=True).start()

    def withdraw(self) -> None:
        with suppress(db.Error), writing():
            Process.objects.filter(name=self.process_name).delete()


def database_is_in_use() -> bool:
    """Whether another command is at work on it. This holds even when the tables have been dropped under it."""
    if db.connection.vendor == "postgresql":
        with db.connection.cursor() as cursor:
            cursor.execute(
                "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() "
                "AND application_name = current_setting('application_name')"
            )
            return bool(cursor.fetchone())
    with _lock_file() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
