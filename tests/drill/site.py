"""What the drill breaks: PulsVault's processes, their database and a receiver."""

import sqlite3
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta

import psycopg
import requests

from tests.drill.traffic import identify
from tests.support.api import RemoteApi, result
from tests.support.http import Server, reply
from tests.support.installation import Installation
from tests.support.postgresql import Cluster

# Long enough for every fault to catch some sends on their way.
ANSWER_SECONDS = 0.1


class Receiver(Server):
    """Keeps the messages that it accepted. During an outage it accepts none."""

    def __init__(self):
        self.accepted, self.heard, self.outage = [], set(), None
        super().__init__(self.take)

    def take(self, handler):
        if outage := self.outage:
            outage(handler)
        else:
            self.accepted.append(handler.received)
            self.heard.add(identify(handler.received))
            time.sleep(ANSWER_SECONDS)
            reply()(handler)

    def has_all(self, notifications):
        return self.heard.issuperset(notifications)


class Site(ExitStack):
    """`serve` and a second worker on SQLite. On PostgreSQL, two of each half, with a data folder each."""

    def __init__(self, folder, database):
        super().__init__()
        self.folder, self.database, self.cluster = folder, database, None

    def open(self):
        self.receiver, self.endpoint = self.enter_context(Receiver()), self.enter_context(Server())
        # By default a failed send waits 30 s, which is all the time that the service has to resume.
        first = self.enter_context(Installation(self.folder, PULSVAULT_RETRY_DELAYS="15,120,600,1800,7200"))
        if self.database == "postgresql":
            self.cluster = self.enter_context(Cluster())
            first.environment["DATABASE_URL"] = self.cluster.url
        self.api = first.start_with_admin("web" if self.cluster else "serve")
        halves = ["web", "worker", "worker"] if self.cluster else ["worker"]
        others = [self.enter_context(first.beside(str(number))).start(half) for number, half in enumerate(halves)]
        self.machines = [first, *others]
        self.urls = [machine.url for machine in self.machines if machine.half != "worker"]
        self.api.route({"kind": "webhook", "config": {"url": self.receiver.url}})
        monitor = {"kind": "monitor", "provider": "http", "config": {"url": self.endpoint.url}, "threshold": 1}
        place = {"project": "shop", "environment": "production", "path": "healthy"}
        self.api.post("/sources", place | monitor | {"interval_seconds": 1})
        heartbeat = {"kind": "monitor", "provider": "heartbeat", "config": {"period_seconds": 5, "grace_seconds": 15}}
        self.ping_url = self.api.post("/sources", place | heartbeat | {"path": "cron"})["ping_url"]
        return self

    def is_whole(self, since):
        """Each on its own, since the others would cover for it: every web half stores, and every worker progresses."""
        roles = [machine.roles() for machine in self.machines]
        if not all(roles):
            return False
        body = {"results": [result("ok", "probe")]}
        with suppress(requests.RequestException, psycopg.Error):
            answers = [RemoteApi(url, self.api.token).request("POST", "/v1/results", body) for url in self.urls]
            loops = {str(each["loop"].pid) for each in roles if "loop" in each}
            return all(answer.ok for answer in answers) and loops <= self._progressing(since)
        return False

    def _progressing(self, since):
        moment = datetime.now(UTC) - timedelta(seconds=time.monotonic() - since)
        query = f"SELECT worker FROM worker_heartbeat WHERE beat_at >= '{moment}'"
        if self.cluster:
            rows = self.cluster.sql(query)
        else:
            with closing(self._sqlite()) as connection:
                rows = connection.execute(query).fetchall()
        return {name.rpartition(":")[2] for (name,) in rows}

    def _sqlite(self):
        return sqlite3.connect(self.machines[0].data / "pulsvault.sqlite3", timeout=30)

    @contextmanager
    def locked(self):
        """As a careless administrator or a long migration would."""
        if self.cluster:
            with psycopg.connect(self.cluster.url) as connection:
                connection.execute("LOCK TABLE routes_delivery IN EXCLUSIVE MODE")
                yield
        else:
            with closing(self._sqlite()) as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield

    def log(self):
        return "".join(machine.output for machine in self.machines)
