"""Runs a row: fresh systems around one sink, taking turns."""

import time
from collections import defaultdict, deque
from contextlib import ExitStack, closing
from functools import partial

from tests.benchmarks.peers.driving import Driver
from tests.benchmarks.peers.rows import RECEIVER_DELAYS
from tests.benchmarks.peers.sink import Sink
from tests.benchmarks.peers.systems.alerta import Alerta
from tests.benchmarks.peers.systems.alertmanager import Alertmanager
from tests.benchmarks.peers.systems.pulsvault import PulsVault

SYSTEMS = ["pulsvault", "alerta", "alertmanager"]
PAUSE = 0.3  # for the system before to finish its bookkeeping


def compare(row, names, repeats, database):
    starters = dict(zip(SYSTEMS, [partial(PulsVault, database=database), Alerta, Alertmanager], strict=True))
    samples, turns = defaultdict(lambda: defaultdict(list)), deque()
    with ExitStack() as stack:
        sink = stack.enter_context(closing(Sink(RECEIVER_DELAYS.get(row, 0))))
        drivers = [Driver(start(stack, sink.url), sink) for name, start in starters.items() if name in names]
        for driver in drivers:
            driver.warm_up()
            turns.append((driver.system.name, row(driver)))
        for _ in range(repeats):
            for name, measure in turns:
                time.sleep(PAUSE)
                for figure, value in measure():
                    samples[figure][name].append(value)
            turns.rotate(-1)  # so that none always goes first
        for driver in drivers:
            driver.verify()
    for figure, values in samples.items():
        yield from figure.lines(values)
