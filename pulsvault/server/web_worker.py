"""gunicorn's threaded worker, tuned for clients that send one small request after another."""

import multiprocessing
import select
import time
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

WORKERS = 2
LINGER_MILLISECONDS = 1
GIVE_WAY_SECONDS = 0.001

_connections = multiprocessing.RawArray("i", WORKERS)  # how many each worker has


class WebWorker(ThreadWorker):
    notified_at = 0.0

    def notify(self) -> None:
        """Called for every event. Touching a file each time would wait for the database's flushes."""
        _connections[self.age % WORKERS] = self.nr_conns
        if (now := time.monotonic()) - self.notified_at >= 1:
            self.notified_at = now
            super().notify()

    def accept(self, listener: Any) -> None:
        """The busy worker is awake first, and would take every lasting connection while the other core idles."""
        if self.nr_conns > min(_connections) + 1:
            time.sleep(GIVE_WAY_SECONDS)
        super().accept(listener)

    def handle(self, conn: Any) -> Any:
        """Stays with a client whose next request follows at once, as long as a thread is free for the others.

        That saves two changes of thread, and SQLite keeps its cache while the same connection does the writing.
        """
        while (kept_alive := super().handle(conn)) is True and self._has_a_free_thread() and _is_readable(conn.sock):
            pass
        return kept_alive

    def _has_a_free_thread(self) -> bool:
        return bool(self.alive and self.nr_conns - len(self.keepalived_conns) < self.cfg.threads)


def _is_readable(sock: Any) -> bool:
    poll = select.poll()
    poll.register(sock, select.POLLIN)
    return bool(poll.poll(LINGER_MILLISECONDS))
