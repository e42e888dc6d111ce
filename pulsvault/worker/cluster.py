"""The django-q2 cluster, which runs the job loop as one long task."""

import ctypes
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from typing import Any

from django.utils import timezone
from django_q.brokers import Broker
from django_q.cluster import Cluster
from django_q.signing import SignedPackage

from pulsvault.worker.loop import Loop

# Longer than a wait for SQLite's write lock may take.
STUCK_AFTER_SECONDS = 25


class _Pulse(ctypes.Structure):
    """Shared by the supervisor and the cluster forked from it. It has no lock that a kill could leave held."""

    _fields_ = [
        ("handed_out", ctypes.c_bool),
        ("stopping", ctypes.c_bool),
        ("loop_pid", ctypes.c_int),
        ("beat", ctypes.c_double),
    ]


_pulse = multiprocessing.RawValue(_Pulse)


def run_loop() -> None:
    def keep_going() -> bool:
        _pulse.beat = time.monotonic()
        return not _pulse.stopping

    _pulse.loop_pid = os.getpid()
    Loop().run(keep_going)


class _LoopBroker(Broker):
    """Hands out the loop once per cluster. It needs no queue, since our own rows hold what is due."""

    def dequeue(self) -> Any:
        if _pulse.handed_out:
            time.sleep(1)
            return None
        _pulse.handed_out = True
        task = {
            "id": "loop",
            "name": "loop",
            "func": f"{__name__}.{run_loop.__name__}",
            "args": (),
            "kwargs": {},
            "started": timezone.now(),
            "timeout": -1,
        }
        return [(None, SignedPackage.dumps(task))]


class WorkerService:
    name = "worker"

    def __init__(self, once_started: Callable[[], None] = lambda: None) -> None:
        self.once_started = once_started

    def reset(self) -> None:
        _pulse.handed_out = _pulse.stopping = False
        _pulse.loop_pid, _pulse.beat = 0, time.monotonic()

    def run(self) -> None:
        cluster: Any = Cluster(_LoopBroker())

        def stop(*_: object) -> None:
            _pulse.stopping = True
            cluster.stop_event.set()

        cluster.start()
        signal.signal(signal.SIGTERM, stop)
        self.once_started()
        cluster.sentinel.join()

    def is_stuck(self) -> bool:
        """django-q2 replaces a killed process but not its task, and a kill can wedge its queue."""
        try:
            if _pulse.loop_pid:
                os.kill(_pulse.loop_pid, 0)
        except ProcessLookupError:
            return True
        return bool(time.monotonic() - _pulse.beat > STUCK_AFTER_SECONDS)
