"""Puts results through one system, and refuses to give a time unless all the work was done."""

import time
from contextlib import closing, suppress

from tests.benchmarks.peers.client import Connection, send
from tests.benchmarks.peers.workload import BROKEN, HEALTHY, Workload, opening_alerts
from tests.support.waiting import eventually

CLIENTS = 8  # enough to keep all of Alerta's workers busy
LONGEST_LOAD = 300


class Driver:
    def __init__(self, system, sink):
        self.system, self.sink, self.workload = system, sink, Workload()
        self.reported = self.opened = 0

    def load(self, results, batch, clients=CLIENTS, seconds=None, alerting=opening_alerts):
        """Sends them all, or as many as fit in `seconds`.

        Gives their number, and the time until the last was answered and the last of their alerts was delivered.
        """
        requests = self.system.reports(results, batch)
        started = time.monotonic()
        sent = send(self.system.port, requests, clients, seconds or LONGEST_LOAD)
        answered = time.monotonic()
        assert seconds or sent == len(requests), f"{self.system.name} took over {LONGEST_LOAD} s"
        results = results[: sent * batch]
        delivered = self._await(results, alerting(results))
        return len(results), max(answered, delivered) - started

    def latencies(self, number):
        """Of single new failures, from before the request to the webhook's arrival."""
        with closing(Connection(self.system.port)) as connection:
            for result in self.workload.new_failures(number):
                [request] = self.system.reports([result], 1)
                time.sleep(self.workload.random.uniform(0.04, 0.08))  # uneven, so as not to fall in step with a poll
                started = time.monotonic()
                connection.exchange(request)
                yield self._await([result], [result]) - started

    def warm_up(self):
        """Lets every worker load its code and connect."""
        self.load(self.workload.new_failures(40), 1)

    def add_known_sources(self):
        self.load(HEALTHY + BROKEN, 100, alerting=lambda results: BROKEN)

    def verify(self):
        system = self.system
        with suppress(AssertionError):
            eventually(lambda: system.results_taken() >= self.reported, 5)
        counts, expected = (system.results_taken(), system.open_alerts()), (self.reported, self.opened)
        assert counts == expected, f"{system.name} has {counts} results and open alerts, not {expected}"
        self.sink.delivered([])

    def _await(self, results, alerts):
        self.reported += len(results)
        self.opened += len(alerts)
        return self.sink.delivered(alerts)
