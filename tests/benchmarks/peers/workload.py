"""The data. Every system gets the same results in the same order, in its own format."""

import random
from itertools import count, cycle
from typing import NamedTuple

SOURCE_NAME = r"source-[a-z]+-\d+"  # how the sink finds it in any system's message
CHANNELS = [f"service-{number}" for number in range(10)]


class Result(NamedTuple):
    source: str
    failed: bool
    channel: str = CHANNELS[0]

    @property
    def message(self):
        return "The upstream answered 401" if self.failed else "The upstream answered 200"


HEALTHY = [Result(f"source-healthy-{number}", failed=False) for number in range(950)]
BROKEN = [Result(f"source-broken-{number}", failed=True) for number in range(50)]


class Workload:
    def __init__(self):
        self.numbers, self.random = count(), random.Random(0)
        self.healthy, self.broken = cycle(HEALTHY), cycle(BROKEN)

    def new_failures(self, number, channels=1):
        """Each is the first result of its source, and opens an alert. The channels take turns."""
        return [Result(f"source-new-{next(self.numbers)}", True, CHANNELS[each % channels]) for each in range(number)]

    def mix(self, number):
        """In every hundred: 95 successes, 4 failures of sources that are failing already, and a new failure."""
        results = []
        for _ in range(number // 100):
            hundred = [next(self.healthy) for _ in range(95)] + [next(self.broken) for _ in range(4)]
            results += self.random.sample(hundred + self.new_failures(1), 100)
        return results


def opening_alerts(results):
    return [result for result in results if result.source.startswith("source-new-")]
