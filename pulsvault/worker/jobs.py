"""What the worker's loop runs. Rows hold what is due, so a job keeps nothing that a crash could lose."""

import logging
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from django.utils import timezone

from pulsvault.db import UNAVAILABLE, write_turn
from pulsvault.worker.wake import EVERY_JOB

Work = TypeVar("Work")
Done = TypeVar("Done")
logger = logging.getLogger(__name__)

# Twice the deadline of a check or a send. What a crash cut off is taken up again after this long.
LEASE = timedelta(seconds=20)
# Outcomes that pour in are recorded at the first lull, or after this long.
GATHER_SECONDS, LULL_SECONDS = 0.03, 0.002


def log_fault(what: str, error: BaseException) -> None:
    """Logs where it happened but not the exception's text, which could quote a secret."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s failed with %s\n%s", what, type(error).__name__, frames)


class Job(ABC):
    """Every method runs on the loop's thread, which does all of the database work."""

    # Set by the loop. Any thread may call it to have the job stepped at once.
    nudge: Callable[[], None] = staticmethod(lambda: None)
    in_flight = 0
    # Seconds of rest after each step. A busy job then works in batches, and leaves the loop to the others.
    breather = 0.0
    topic = EVERY_JOB  # what wakes it, besides a wake-up for every job

    @abstractmethod
    def step(self) -> datetime | None:
        """Does what is due, and says when more will be. It is called at least once a second anyway."""

    def collect(self) -> None:  # noqa: B027 - only a job with a pool has anything to collect
        """Records finished work without starting more."""


class UnhurriedJob(Job):
    """Looks for work only so often. Every alert wakes every job, and must not pay for these."""

    every: timedelta
    _looked_at: datetime | None = None

    @abstractmethod
    def look(self, now: datetime) -> bool:
        """Does a little of what is due, and says whether to look again at once."""

    def step(self) -> datetime | None:
        now = timezone.now()
        if self._looked_at and self._looked_at <= now < self._looked_at + self.every:
            return None
        if self.look(now):
            return now
        self._looked_at = now
        return None


class PooledJob(Job, Generic[Work, Done]):
    """Claims due rows under a lease, does their network calls on threads, and records the outcomes in bulk."""

    threads: int

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(self.threads, thread_name_prefix=type(self).__name__)
        self._finished: deque[tuple[Work, Done]] = deque()
        self._nudged, self._all_answered = False, threading.Event()

    @abstractmethod
    def claim(self, free_threads: int) -> tuple[list[Work], datetime | None]:
        """Leases up to that much work, and says when more is due."""

    @abstractmethod
    def perform(self, work: Work) -> Done:
        """Runs on a thread of the pool and never touches the database."""

    @abstractmethod
    def after_fault(self) -> Done:
        """What to record when `perform` raised."""

    @abstractmethod
    def release(self, work: Work, done: Done) -> None:
        """Gives back what `claim` counted against a concurrency cap."""

    @abstractmethod
    def record(self, finished: list[tuple[Work, Done]]) -> None:
        """Saves the outcomes of the work whose lease is still ours."""

    def step(self) -> datetime | None:
        self._let_answers_gather()
        # One turn for both, or a storm of results would keep the pool waiting twice.
        with write_turn() if self._finished else nullcontext():
            self.collect()
            claimed, next_due = self.claim(self.threads - self.in_flight)
        self.in_flight += len(claimed)
        for work in claimed:
            self._pool.submit(self._run, work)
        return next_due

    def _let_answers_gather(self) -> None:
        """A transaction that vies with a busy pool for the interpreter holds its locks several times as long."""
        seen, gives_up = 0, time.monotonic() + GATHER_SECONDS
        while seen < len(self._finished) < self.in_flight and time.monotonic() < gives_up:
            seen = len(self._finished)
            self._all_answered.wait(LULL_SECONDS)

    def collect(self) -> None:
        self._nudged = False
        self._all_answered.clear()
        finished = [self._finished.popleft() for _ in range(len(self._finished))]
        try:
            if finished:
                self.record(finished)
        except UNAVAILABLE:
            # The database will be back, and forgetting these would send them twice.
            self._finished.extend(finished)
            finished = []
            raise
        finally:
            self.in_flight -= len(finished)
            for work, done in finished:
                self.release(work, done)

    def _run(self, work: Work) -> None:
        try:
            done = self.perform(work)
        except Exception as error:
            log_fault(type(self).__name__, error)
            done = self.after_fault()
        self._finished.append((work, done))
        if len(self._finished) == self.in_flight:
            self._all_answered.set()
        if not self._nudged:
            self._nudged = True
            self.nudge()
