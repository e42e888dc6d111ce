"""The faults. Each is over when its function returns."""

import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from tests.support.http import reply, reset
from tests.support.waiting import eventually

PAST_THE_LEASE = 22  # seconds


@dataclass(frozen=True)
class Fault:
    name: str
    inject: Callable
    interrupts_sends: bool  # only then may a message arrive twice


def _having(site, random, role, halves=("serve", "web", "worker")):
    return random.choice([each for each in site.machines if each.half in halves and role in eventually(each.roles)])


def _kill(role):
    def inject(site, random):
        victim = eventually(_having(site, random, role).roles)[role]
        victim.kill()
        eventually(lambda: not victim.is_running())

    return inject


def _kill_command(*halves):
    def inject(site, random):
        machine = _having(site, random, "command", halves)
        machine.process.kill()
        machine.process.wait()
        eventually(lambda: not machine.processes(), 5)
        machine.launch(machine.half)  # as systemd would

    return inject


def _freeze(processes):
    def inject(site, random):
        frozen = processes(_having(site, random, "loop", ["worker"]))
        for each in frozen:
            each.suspend()
        time.sleep(PAST_THE_LEASE)
        for each in frozen:
            with suppress(psutil.Error):
                each.resume()

    return inject


def _lock(seconds):
    def inject(site, random):
        with site.locked():
            time.sleep(seconds)

    return inject


def _restart_database(with_signal):
    def inject(site, random):
        site.cluster.stop(with_signal)
        time.sleep(random.uniform(0, 3))
        site.cluster.start()

    return inject


def _outage(site, random):
    site.receiver.outage = random.choice([reply(503), reset])
    time.sleep(random.uniform(1, 6))
    site.receiver.outage = None


def for_site(site):
    faults = [
        *(Fault(f"kill {role}", _kill(role), False) for role in ("gunicorn", "web worker")),
        *(Fault(f"kill {role}", _kill(role), False) for role in ("idle 1", "idle 2", "idle 3")),
        *(Fault(f"kill {role}", _kill(role), True) for role in ("cluster", "sentinel", "loop")),
        Fault("kill worker", _kill_command("worker"), True),
        Fault("freeze loop", _freeze(lambda machine: [eventually(machine.roles)["loop"]]), True),
        Fault("freeze machine", _freeze(lambda machine: machine.processes()), True),
        Fault("short lock", _lock(3), False),
        Fault("long lock", _lock(PAST_THE_LEASE + 5), True),
        Fault("receiver outage", _outage, False),
    ]
    if site.cluster:
        faults += [
            Fault("kill web", _kill_command("web"), False),
            Fault("restart database", _restart_database(signal.SIGINT), True),
            Fault("crash database", _restart_database(signal.SIGQUIT), True),
        ]
    else:
        faults.append(Fault("kill serve", _kill_command("serve"), True))
    return {fault.name: fault for fault in faults}
