"""Pings an outside service while PulsVault works, so that the service can page when it does not."""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from pulsvault.monitoring import listening
from pulsvault.outbound import http
from pulsvault.outbound.failures import Unreachable
from pulsvault.outbound.guard import Refused
from pulsvault.worker.jobs import PooledJob
from pulsvault.worker.models import worker_is_running

EVERY = timedelta(seconds=60)
AFTER_FAILURE = timedelta(seconds=20)
LOOK_AGAIN = timedelta(seconds=2)
# Each says whether it has work that is due or under way, and has finished none since a given time. Whatever the
# other side does, a check or a send is finished within its deadline, so only our own failure lasts.
STALL_TESTS = ["routes.monitoring.sends_are_stalled", "sources.monitoring.checks_are_stalled"]
logger = logging.getLogger(__name__)


def makes_progress(now: datetime) -> bool:
    if not worker_is_running() or listening.is_away(longer_than=EVERY):
        return False
    return not any(import_string(name)(now, since=now - EVERY) for name in STALL_TESTS)


class OutboundHeartbeat(PooledJob[str, str | None]):
    """Its work is the address, and its outcome is what went wrong."""

    threads = 1
    due_at: datetime | None = None

    def claim(self, free_threads: int) -> tuple[list[str], datetime | None]:
        now = timezone.now()
        too_soon = self.due_at and now < self.due_at <= now + EVERY  # or else the clock was set back
        if not settings.HEARTBEAT_URL or not free_threads or too_soon:
            return [], None
        self.due_at = now + LOOK_AGAIN
        if not makes_progress(now):
            return [], None
        self.due_at = now + EVERY
        return [settings.HEARTBEAT_URL], None

    def perform(self, work: str) -> str | None:
        try:
            answer = http.request("GET", work)
        except (Refused, Unreachable) as error:
            return str(error)
        return None if 200 <= answer.status < 300 else answer.status_line

    def after_fault(self) -> str:
        return "PulsVault failed while sending it"

    def release(self, work: str, done: str | None) -> None:
        """It has no cap but its one thread."""

    def record(self, finished: list[tuple[str, str | None]]) -> None:
        for _, problem in finished:
            if problem:
                logger.warning("PULSVAULT_HEARTBEAT_URL was not pinged: %s", problem)
                self.due_at = timezone.now() + AFTER_FAILURE
