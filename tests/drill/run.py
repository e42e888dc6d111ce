"""One fault after another, each once the service has resumed from the last."""

import time
from contextlib import suppress
from random import Random
from threading import Event, Thread

from tests.drill import faults
from tests.drill.traffic import AT_ONCE, SOURCES, Traffic, ping_each_second
from tests.drill.verdict import RESUMES_WITHIN, Injected, Verdict
from tests.support.waiting import eventually


def shuffled(site, number, seed):
    """That many faults' names: every kind in a random order, again and again."""
    names, random = list(faults.for_site(site)), Random(seed)
    return [name for _ in range(number) for name in random.sample(names, len(names))][:number]


def drill(site, names, seed, tell=print):
    random, catalogue, traffic, injected = Random(seed), faults.for_site(site), Traffic(site), []
    all_arrived = site.receiver.has_all

    def wait_until_resumed(since):
        """Every source has been heard of since, nothing older is owed, checks run, and every process is back."""
        enough = len(traffic.raised) + AT_ONCE + SOURCES
        eventually(lambda: len(traffic.raised) >= enough, 2 * RESUMES_WITHIN, 0.1)
        owed = list(traffic.raised.copy())
        eventually(lambda: all_arrived(owed), 2 * RESUMES_WITHIN, 0.1)
        eventually(lambda: any(check.at > since for check in site.endpoint.requests[-1:]), 2 * RESUMES_WITHIN, 0.1)
        eventually(lambda: site.is_whole(since), 2 * RESUMES_WITHIN, 0.5)

    traffic.start()
    Thread(target=ping_each_second, args=[site.ping_url, done := Event()], daemon=True).start()
    try:
        wait_until_resumed(time.monotonic())
        for name in names:
            time.sleep(random.uniform(0.5, 1.5))
            began = time.monotonic()
            catalogue[name].inject(site, random)
            ended = time.monotonic()
            with suppress(AssertionError):  # the verdict says how long it was given
                wait_until_resumed(ended)
            injected.append(Injected(name, catalogue[name].interrupts_sends, began, ended, time.monotonic()))
            tell(f"{name}: resumed after {injected[-1].resumed - ended:.1f} s")
    finally:
        traffic.stop()
    with suppress(AssertionError):  # the verdict says what was lost
        eventually(lambda: all_arrived(traffic.raised), 2 * RESUMES_WITHIN, 0.1)
        # A repeat that is still to come must be seen too.
        eventually(lambda: site.api.get("/deliveries?status=delivered")["count"] >= len(traffic.raised), 60, 0.2)
    done.set()
    return Verdict(traffic.raised, site.receiver.accepted, injected, traffic.statuses)
