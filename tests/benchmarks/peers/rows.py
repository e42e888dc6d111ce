"""The rows of the comparison. Each prepares one system, and gives a function that measures it once."""

import json
import re
import time
from contextlib import closing
from statistics import median

from tests.benchmarks.measuring import timed
from tests.benchmarks.peers.client import Connection
from tests.benchmarks.peers.driving import CLIENTS
from tests.benchmarks.peers.figures import Against, AtMost, Figure
from tests.benchmarks.peers.workload import SOURCE_NAME

RATE_SECONDS, STORM, OPEN_ALERTS, REST_SECONDS = 2, 2000, 10_000, 10


def _rates(driver, batch, most, targets, aims=()):
    driver.add_known_sources()

    def measure():
        for clients in (1, CLIENTS):
            number, seconds = driver.load(driver.workload.mix(most), batch, clients, RATE_SECONDS)
            label = f"results/s from {clients} client{'s' * (clients > 1)}"
            yield Figure(label, targets, aims, is_rate=True), number / seconds

    return measure


def results_singly(driver):
    """One result per request over 1,000 sources: 95% successes, 4% repeated failures, 1% new alerts."""
    return _rates(driver, 1, 30_000, (Against("Alerta", 8),))


def results_in_batches(driver):
    """100 results per request over 1,000 sources: 95% successes, 4% repeated failures, 1% new alerts."""
    return _rates(driver, 100, 60_000, (Against("Alerta", 15),), (Against("Alerta", 30),))


def latency(driver):
    """From a failing result to its webhook, on an idle system."""
    figure = Figure("ms, median of 30", (Against("Alerta", 1),), (Against("Alerta", 2),))
    return lambda: [(figure, median(driver.latencies(30)) * 1000)]


def _storm(driver, channels, targets, aims=()):
    def measure():
        _, seconds = driver.load(driver.workload.new_failures(STORM, channels), driver.system.storm_batch)
        yield Figure("seconds until all are delivered", targets, aims), seconds

    return measure


def storm(driver):
    """2,000 new alerts on one channel, from 8 clients in batches of 100 (Alerta's singly)."""
    return _storm(driver, 1, (Against("Alerta", 10), Against("Alertmanager", 1 / 8)), (Against("Alertmanager", 1 / 2),))


def slow_storm(driver):
    """200 new alerts on each of 10 channels that answer in 100 ms, sent as in the storm."""
    return _storm(driver, 10, (Against("Alerta", 15), Against("Alertmanager", 1 / 10)))


def alert_list(driver):
    """The list with 10,000 alerts open. Alertmanager has no paging, and gives them all."""
    system = driver.system
    driver.load(driver.workload.new_failures(OPEN_ALERTS - driver.opened), 100)
    page, length = system.page_request(), system.list_length or OPEN_ALERTS

    def fetch(request, count_alerts):
        bodies = []
        with closing(Connection(system.port)) as connection:
            seconds = timed(lambda: bodies.append(connection.exchange(request)), 30 if system.list_length else 3)
        assert all(count_alerts(body) == length for body in bodies), f"{system.name} did not list {length} alerts"
        return median(seconds) * 1000

    def measure():
        as_json = fetch(system.request(system.list_path), lambda body: len(system.listed(json.loads(body))))
        yield Figure("ms for 50 as JSON", (Against("Alerta", 2),)), as_json
        as_html = fetch(page, lambda body: len(set(re.findall(SOURCE_NAME, body.decode())))) if page else as_json
        yield Figure("ms for the HTML page, beside the peers' JSON", (Against("Alerta", 1),)), as_html

    return measure


def at_rest(driver):
    """All processes, the database's included, doing nothing for 10 s after their first 40 alerts."""

    def reading():
        # With the time of children that have ended, so that short-lived ones count too.
        return time.monotonic(), sum(sum(process.cpu_times()[:4]) for process in driver.system.processes())

    time.sleep(1)
    readings = [reading()]

    def measure():
        since, busy_before = readings[-1]
        time.sleep(max(since + REST_SECONDS - time.monotonic(), 0))  # the systems rest at the same time
        now, busy = reading()
        memory = sum(process.memory_full_info().pss for process in driver.system.processes())
        yield Figure("MB (PSS)", (AtMost(200),)), memory / 1e6
        yield Figure("% of a core", (AtMost(3),)), (busy - busy_before) / (now - since) * 100
        readings.append((now, busy))

    return measure


ROWS = [results_singly, results_in_batches, latency, storm, slow_storm, alert_list, at_rest]
RECEIVER_DELAYS = {slow_storm: 0.1}
