"""The worker's real jobs, stepped by hand so that a test owns the clock."""

import threading
import time

from django.conf import settings
from django.db import connection
from django.utils import timezone
from django.utils.module_loading import import_string

from tests.support.database import Writes


class Worker:
    def __init__(self, clock):
        self.clock, self.finished = clock, threading.Event()
        self.jobs = [import_string(name)() for name in settings.WORKER_JOBS]
        for job in self.jobs:
            job.nudge = self.finished.set

    def job(self, name):
        return next(job for job in self.jobs if type(job).__name__ == name)

    def settle(self):
        """Does all that is due now, and all that follows from it."""
        gives_up, quiet_passes = time.monotonic() + 60, 0
        writes, writes_seen, due = Writes(), {}, {}

        def is_due(job):
            return due[job] and due[job] <= timezone.now()

        while quiet_passes < 2:
            assert time.monotonic() < gives_up, "the worker never came to rest"
            self.finished.clear()
            busy = any(job.in_flight for job in self.jobs)
            for job in self.jobs:
                # The clock stands still, so the same rows would give it the same answer.
                if writes_seen.get(job) != writes.count or job.in_flight or is_due(job):
                    writes_seen[job] = writes.count
                    with connection.execute_wrapper(writes):
                        due[job] = job.step()
            if any(job.in_flight for job in self.jobs):
                self.finished.wait(1)
                busy = True
            quiet_passes = 0 if busy or any(map(is_due, self.jobs)) else quiet_passes + 1

    def after(self, seconds):
        """Jumps ahead, as after downtime, and settles."""
        self.clock.shift(seconds)
        self.settle()

    def through(self, *waits):
        for seconds in waits:
            self.after(seconds)
