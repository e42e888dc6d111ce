"""Results that keep coming while things break. Each raises one notification."""

import itertools
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

import requests

from tests.support.api import RemoteApi, result

SOURCES, AT_ONCE, PAUSE_SECONDS = 60, 3, 0.1


class Traffic(threading.Thread):
    """Fails and recovers its sources in turn, and repeats a request until it is answered 200, as a script would."""

    def __init__(self, site):
        super().__init__(daemon=True)
        self.clients = itertools.cycle([RemoteApi(url, site.api.token) for url in site.urls])
        self.raised = set()  # the path and turn of each result that was answered 200
        self.statuses = set()
        self.stopping = threading.Event()

    def run(self):
        for first in itertools.count(0, AT_ONCE):
            if self.stopping.wait(PAUSE_SECONDS):
                return
            turn, paths = first // SOURCES, [f"job/{(first + each) % SOURCES}" for each in range(AT_ONCE)]
            told = {"message": str(turn), "threshold": 1, "observed_at": datetime.now(UTC).isoformat()}
            self.insist({"results": [result("ok" if turn % 2 else "failed", path, **told) for path in paths]})
            self.raised.update([(path, turn) for path in paths])

    def insist(self, body):
        while True:
            with suppress(requests.RequestException):
                self.statuses.add(status := next(self.clients).request("POST", "/v1/results", body).status_code)
                if status == 200:
                    return
            time.sleep(PAUSE_SECONDS)

    def stop(self):
        self.stopping.set()
        self.join(90)


def ping_each_second(url, done):
    """As a healthy job would, so an alert about it is a false page."""
    while not done.wait(1):
        with suppress(requests.RequestException):
            requests.get(url, timeout=10)


def identify(message):
    """The path and turn that raised it. A recovery quotes the failure of the turn before."""
    data = message.json["data"]
    error = data["alert"]["error"]
    return data["alert"]["path"], int(error) + (data["stage"] == "recovered") if error.isdecimal() else error
