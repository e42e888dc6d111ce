"""The long-running task: steps each job when it is due, woken by commits and by finished work."""

import logging
import os
import selectors
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from django import db
from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from pulsvault.db import UNAVAILABLE, writes_first, writing
from pulsvault.outbound.deadline import DEFAULT_SECONDS
from pulsvault.worker import wake
from pulsvault.worker.jobs import Job, log_fault
from pulsvault.worker.models import Heartbeat

TICK_SECONDS = 1.0
HEARTBEAT_SECONDS = 5.0
logger = logging.getLogger(__name__)


class Loop:
    def __init__(self) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.jobs: list[Job] = [import_string(name)() for name in settings.WORKER_JOBS]
        self.due = dict.fromkeys(self.jobs, 0.0)
        self.rested = dict.fromkeys(self.jobs, 0.0)
        self.failing: set[Job] = set()
        self.heartbeat_due = 0.0
        self.selector = selectors.DefaultSelector()
        self.selector.register(wake.listen(), selectors.EVENT_READ, self.jobs)
        for job in self.jobs:
            reader, writer = os.pipe()
            os.set_blocking(writer, False)
            self.selector.register(reader, selectors.EVENT_READ, [job])
            job.nudge = partial(_nudge, writer)

    def run(self, keep_going: Callable[[], bool]) -> None:
        writes_first.set(True)
        while keep_going():
            for job in self.jobs:
                # Asked before each job, which tells the supervisor that a slow pass is not a stuck one.
                if self._ready_at(job) <= time.monotonic() and keep_going():
                    self._step(job)
            if not self.failing and self.heartbeat_due <= time.monotonic():
                _survives("Heartbeat", self._beat)
            self._wait(min(map(self._ready_at, self.jobs)) - time.monotonic())
        self._finish()

    def _ready_at(self, job: Job) -> float:
        return max(self.due[job], self.rested[job])

    def _step(self, job: Job) -> None:
        def step() -> None:
            if next_due := job.step():
                seconds = (next_due - timezone.now()).total_seconds()
                self.due[job] = min(self.due[job], time.monotonic() + seconds)

        self.due[job] = time.monotonic() + TICK_SECONDS
        if _survives(type(job).__name__, step):
            self.failing.discard(job)
        else:
            self.failing.add(job)
        self.rested[job] = time.monotonic() + job.breather

    def _wait(self, seconds: float) -> None:
        for key, _ in self.selector.select(max(seconds, 0)):
            with suppress(BlockingIOError):  # another worker on this machine took the wake-up
                topics = os.read(key.fd, 65536)
                self.due.update({job: 0.0 for job in key.data if job.topic in topics or wake.EVERY_JOB in topics})

    def _beat(self) -> None:
        now = timezone.now()
        self.heartbeat_due = time.monotonic() + HEARTBEAT_SECONDS
        with writing():
            if not Heartbeat.objects.filter(worker=self.name).update(beat_at=now, stopped=False):
                Heartbeat.objects.filter(beat_at__lt=now - timedelta(days=1)).delete()
                Heartbeat.objects.create(worker=self.name, beat_at=now)

    def _finish(self) -> None:
        """Lets what is in flight end and records it, so that a restart sends nothing twice."""
        gives_up = time.monotonic() + DEFAULT_SECONDS + 1
        while any(job.in_flight for job in self.jobs) and time.monotonic() < gives_up:
            self._wait(0.1)
            for job in self.jobs:
                _survives(type(job).__name__, job.collect)
        _survives("Heartbeat", partial(Heartbeat.objects.filter(worker=self.name).update, stopped=True))


def _nudge(descriptor: int) -> None:
    with suppress(BlockingIOError):  # it has plenty of nudges already
        os.write(descriptor, wake.EVERY_JOB)


def _survives(what: str, action: Callable[[], object]) -> bool:
    """One job's fault, or a database that is away, must not stop the other jobs or the next try."""
    try:
        action()
    except UNAVAILABLE as error:
        logger.error("%s cannot use the database: %s", what, error)
        db.connection.close()
    except Exception as error:
        log_fault(what, error)
    else:
        return True
    return False
