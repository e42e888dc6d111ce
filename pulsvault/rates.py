"""Rate limits that hold across processes and machines. Signing in and subscribing have allauth's."""

import math
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from django.db import Error

from pulsvault.db import writing
from pulsvault.errors import TooMany
from pulsvault.monitoring.models import add_to_tally

PERIODS = {"a minute": 60, "an hour": 3600}


@dataclass
class Rate:
    """So many in each minute or hour of the clock."""

    most: int
    what: str  # as in "test messages on a route"
    per: str

    def take(self, key: int) -> None:
        """Call it last inside `writing()`, so that only what was done counts, and a refusal undoes it."""
        if self._add(key, 1, self._period()) > self.most:
            raise self._refusal()

    def _period(self) -> int:
        return int(time.time() // PERIODS[self.per])

    def _add(self, key: int, amount: int, period: int) -> int:
        return add_to_tally(f"{self.what}:{key}", amount, period)

    def _refusal(self) -> TooMany:
        seconds = math.ceil(PERIODS[self.per] - time.time() % PERIODS[self.per])
        return TooMany(f"The limit is {self.most:,} {self.what} {self.per}. Try again in {seconds:,} s.", seconds)


class Ceiling(Rate):
    """For requests too frequent to write each down. A process adds them to the shared count 1% at a time.

    So nothing is refused below the limit, each process may let a little more through, and light use writes nothing.
    """

    def __init__(self, what: str) -> None:
        super().__init__(300_000, what, "a minute")
        self._lock = threading.Lock()
        self._counted_period = 0
        self._counts: Counter[int] = Counter()
        self._over: set[int] = set()

    def take(self, key: int) -> None:
        """Call it before the work, outside any transaction."""
        period, step = self._period(), math.ceil(self.most / 100)
        with self._lock:
            if period != self._counted_period:
                self._counted_period, self._counts, self._over = period, Counter(), set()
            over = self._over
            count = self._counts[key] = self._counts[key] + 1
        if count % step == 0 and key not in over:
            with suppress(Error), writing():  # a count that cannot be saved is no reason to refuse
                if self._add(key, step, period) > self.most:
                    over.add(key)
        if key in over:
            raise self._refusal()
